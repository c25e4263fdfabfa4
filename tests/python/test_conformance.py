"""The public suites, and that their runner can tell a wrong answer."""

import datetime
import functools
import os
import time

import pytest

from conformance import exceptions, runner, tck_values
from conformance.__main__ import DATA, SUITES, main
from conformance.compare import Bag, Comparison
from conformance.model import Case, Failed, Outcome, Verdict


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite):
    if not (DATA / suite).is_dir():
        pytest.skip(f"../shared/data/{suite} is missing")
    assert main([suite]) == 0


def test_a_crash_or_a_hang_costs_one_case():
    cases = [
        Case("crash", functools.partial(os._exit, 3)),
        Case("hang", functools.partial(time.sleep, 60), timeout=0.3),
        Case("fine", functools.partial(time.sleep, 0)),
    ]
    assert [(outcome.verdict, outcome.detail) for outcome in runner.run(cases)] == [
        (Verdict.FAIL, "the process died with status 3"),
        (Verdict.FAIL, "no answer in 0.3 seconds"),
        (Verdict.PASS, ""),
    ]


def test_an_exception_explains_only_its_own_difference_and_must_be_needed():
    outcomes = [
        Outcome(Case("a#1", print), Verdict.FAIL, "got error[22012]"),
        Outcome(Case("a#2", print), Verdict.FAIL, "got error[50000]"),
        Outcome(Case("b", print), Verdict.PASS),
    ]
    rules = [exceptions.Rule("why", "22012", ["a", "b", "absent"]), exceptions.Rule("why", "22003")]
    assert exceptions.unexplained(outcomes, rules) == [outcomes[1]]
    assert exceptions.unneeded(outcomes, rules) == ["b", "the rule for /22003/"]


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        (1, 1.0),
        (1, True),
        (False, 0),
        (None, []),
        (2**53 + 1, 2**53),
        (0.1, 0.1000001),
        ("1", 1),
        ([1, 2], [2, 1]),
        (Bag([1, 1, 2]), [1, 2, 2]),
        ({"a": None}, {}),
        ("12:00:00.000000001", datetime.time(12)),
        ("2020-01-01T13:00+01:00", datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.timezone.utc)),
        ("2020-01-01", datetime.datetime(2020, 1, 1)),
        ("P1M", datetime.timedelta(days=30)),
    ],
)
def test_near_misses_differ(expected, got):
    assert not Comparison().same(expected, got)


def test_rows_are_a_bag_unless_ordered():
    Comparison().require_rows([[1], [2]], [[2], [1]], ordered=False)
    with pytest.raises(Failed, match="another order"):
        Comparison().require_rows([[1], [2]], [[2], [1]], ordered=True)
    with pytest.raises(Failed, match="expected 2 rows, got 3"):
        Comparison().require_rows([[1], [2]], [[1], [2], [2]], ordered=False)


def test_paths_compare_by_labels_properties_and_direction(db):
    db.execute("INSERT (:A {x: 1})-[:T]->(:B)")
    (path,) = db.execute("MATCH p = (:A)-[]->() RETURN p").fetchone()
    assert Comparison().same(tck_values.parse("<(:A {x: 1})-[:T]->(:B)>"), path)
    for other in ("<(:A {x: 1})<-[:T]-(:B)>", "<(:A)-[:T]->(:B)>", "<(:A {x: 1})-[:U]->(:B)>", "<(:A {x: 1})>"):
        assert not Comparison().same(tck_values.parse(other), path)


@pytest.mark.parametrize(
    ("expectation", "status"),
    [
        ("{kind: error, gqlstatus: '22012'}", 0),
        ("{kind: error, gqlstatus: '22003'}", 1),
        ("{kind: reject}", 1),
        ("{kind: accept}", 1),
    ],
)
def test_the_exit_status_follows_the_cases(tmp_path, expectation, status):
    (tmp_path / "gql-compat").mkdir()
    case = f"cases: [{{id: divide, kind: condition, query: RETURN 1 / 0 AS v, expect: {expectation}}}]"
    (tmp_path / "gql-compat" / "cases.yaml").write_text(case)
    assert main(["gql-compat", "--data", str(tmp_path), "--cases", "divide"]) == status
