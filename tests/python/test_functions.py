"""docs/functions.md is made from SHOW FUNCTIONS. To rewrite it: SHEAF_REWRITE_DOCS=1 ./dev test -k function_list."""

import os
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sheafdb

PAGE = Path(__file__).resolve().parents[2] / "docs" / "functions.md"
HEAD = """# Functions

This page is made from `SHOW FUNCTIONS`; [Expressions](expressions.md) has the rules, the operators and examples.
Names ignore case. Unless its description says otherwise, a function gives null for a null argument, and an aggregate
skips nulls. A result of type `ANY` or `LIST<ANY>` is narrower where the types of the arguments allow.
"""


def cell(text):
    return text.replace("|", "\\|")


def function_list(db):
    topics = defaultdict(lambda: defaultdict(list))
    for name, signature, description, topic, aliases in db.execute("SHOW FUNCTIONS").fetchall():
        topics[topic][name, description, aliases].append(signature)
    lines = [HEAD]
    for topic, functions in sorted(topics.items()):
        lines += [f"## {topic}", "", "| Function | Gives | Also called |", "| --- | --- | --- |"]
        for (_, description, aliases), signatures in functions.items():
            forms = "<br>".join(f"`{cell(signature)}`" for signature in signatures)
            others = ", ".join(f"`{alias}`" for alias in aliases.split(", ") if alias)
            lines.append(f"| {forms} | {cell(description)} | {others} |")
        lines.append("")
    return "\n".join(lines)


def test_function_list_is_current(db):
    expected = function_list(db)
    if os.environ.get("SHEAF_REWRITE_DOCS"):
        PAGE.write_text(expected)
    assert PAGE.read_text() == expected, __doc__


def test_every_alias_names_a_function(db):
    for name, _, _, _, aliases in db.execute("SHOW FUNCTIONS").fetchall():
        for spelling in filter(None, [name, *aliases.split(", ")]):
            try:
                db.execute(f"RETURN {spelling}(NULL)")
            except sheafdb.Error as error:
                assert "unknown function" not in str(error)


def test_a_cached_plan_keeps_no_time_zone(db):
    query = "RETURN zoned_datetime('2024-01-01T00:00').offset, CURRENT_TIME.offset"
    for zone in ["+05:30", "-08:00"]:
        db.execute(f"SESSION SET TIME ZONE '{zone}'")
        assert db.execute(query).fetchall() == [(zone, zone)]


def test_a_long_lambda_can_be_interrupted(db):
    query = "LET l = range(1, 1000000) RETURN any(x IN l WHERE any(y IN l WHERE x + y = 0))"
    timer = threading.Timer(0.1, db.interrupt)
    timer.start()
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(query).fetchall()
    timer.join()
    assert raised.value.gqlstatus == "57000"


@pytest.mark.parametrize(
    "call",
    [
        "regexp_extract_all(repeat('a', 900000), 'a*b|a')",
        "repeat('a', 900000) LIKE '%' || repeat('a', 50000) || 'b%_'",
    ],
)
def test_a_slow_pattern_can_be_interrupted(db, call):
    timer = threading.Timer(0.1, db.interrupt)
    timer.start()
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(f"RETURN {call}").fetchall()
    timer.join()
    assert raised.value.gqlstatus == "57000"


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("GRAPH g MATCH (n) RETURN n", "USE g"),
        ("FOR x IN [1] RETURN collect(x ORDER BY x)", "ORDER BY before RETURN"),
        ("FOR x IN [1] RETURN count(*) FILTER (WHERE x > 1)", "count_if"),
        ("MATCH (n) RETURN collect(n) AS l NEXT DELETE l", "FOR x IN list"),
        ("MATCH (n) RETURN collect(n) AS l NEXT SET l.x = 1", "FOR x IN list"),
    ],
)
def test_a_habit_from_another_language_gets_a_hint(db, query, hint):
    with pytest.raises(sheafdb.Error, match=hint):
        db.execute(query)


def test_a_stored_map_equals_the_dict_that_wrote_it(db):
    given = {"m": {"a": 1, "b": 2}}
    db.execute("INSERT (:T {m: CAST($m AS MAP<STRING, INT>)})", given)
    assert db.execute("MATCH (t:T) WHERE t.m = $m RETURN count(*)", given).fetchall() == [(1,)]


NANOS = "2020-01-02T03:04:05.000000001"


@pytest.mark.parametrize(
    "value",
    [pd.Timestamp(NANOS), pd.Timestamp(NANOS, tz="UTC"), np.datetime64(NANOS), np.array([np.datetime64(NANOS)])],
)
def test_nanoseconds_of_a_parameter_are_not_dropped(db, value):
    with pytest.raises(sheafdb.Error, match="whole number of microseconds"):
        db.execute("RETURN $t", {"t": value})


def test_zero_months_stay_months_through_arrow(db):
    table = pa.table(db.execute("RETURN 1 AS id, DURATION 'P0M' AS d"))
    db.execute("COPY NODES T FROM $table KEY id", {"table": table})
    assert db.execute("MATCH (t:T) RETURN t.d = DURATION 'P0M'").fetchall() == [(True,)]
