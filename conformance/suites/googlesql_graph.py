"""googlesql-graph: the graph cases of GoogleSQL's compliance tests, translated to GQL."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from conformance.compare import Comparison
from conformance.engine import Engine, about, failed, succeeded
from conformance.googlesql import graphs, queries, results
from conformance.googlesql.expressions import Spellings
from conformance.model import Case, NotTranslatable

_OPTION = re.compile(r"^\[(?:default )?(?!(?:un)?known order)([a-z_]+)(?:=(.*?))?\][ \t]*$", re.MULTILINE | re.DOTALL)


@dataclass
class _Database:
    """What a file's prepare blocks make."""

    tables: dict[str, str] = field(default_factory=dict)
    """The rows as the file prints them."""
    graphs: dict[str, str] = field(default_factory=dict)


def _check(database: _Database, query: str, parameters: str, expected: str) -> None:
    _, used = queries.translate(query, parameters, Spellings())
    if len(used) != 1:
        raise NotTranslatable("queries over several graphs, or none")
    # Labels and properties are spelled as the graph declares them, so the query is translated again after it.
    spellings = Spellings()
    insert = graphs.to_insert(database.graphs[used.pop()], database.tables, spellings)
    statement, _ = queries.translate(query, parameters, spellings)
    if not expected.startswith(("ARRAY", "ERROR")):
        raise NotTranslatable("answers that depend on a dialect's features")
    table = None if expected.startswith("ERROR") else results.table(expected)
    note = " (one of several answers)" if "non-determinism" in expected else ""
    with Engine() as engine:
        engine.run(insert)
        with about(statement + note):
            answer = engine.attempt(statement)
            if table:
                # A set of labels or of property names has no order in GQL.
                comparison = Comparison(lists_are_ordered=not re.search(r"\b(labels|keys)\(", statement))
                comparison.require_rows(table.rows, succeeded(answer), ordered=table.is_ordered)
            else:
                failed(answer, ["22"] if "out_of_range" in expected else ["22", "42"])


def cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.rglob("*.test")):
        database = _Database()
        for block in re.split(r"(?m)^==[ \t]*$", path.read_text(encoding="utf-8")):
            head, *answers = re.split(r"(?m)^--[ \t]*$", re.sub(r"(?m)^#.*$", "", block))
            options, text = dict(_OPTION.findall(head)), _OPTION.sub("", head).strip()
            if "prepare_database" in options:
                if made := re.match(r"(?i)CREATE\s+(?:OR\s+REPLACE\s+)?(TABLE|PROPERTY\s+GRAPH)\s+(\w+)", text):
                    is_table = made[1].upper() == "TABLE"
                    (database.tables if is_table else database.graphs)[made[2].lower()] = (
                        answers[0] if is_table else text
                    )
            elif "name" in options:
                check = functools.partial(_check, database, text, options.get("parameters", ""), answers[0].strip())
                yield Case(f"{path.stem}/{options['name']}", check)
