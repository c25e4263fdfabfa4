"""gql-compat: YAML cases that cite the subclauses, features and statuses of ISO GQL."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import sheafdb
from conformance import limits
from conformance.compare import Comparison, require_columns
from conformance.engine import Engine, about, failed, succeeded
from conformance.literals import literal
from conformance.model import Case, Failed, NotApplicable
from conformance.suites import compat_fixtures

Fields = Mapping[str, Any]

# The suite takes 1 and 1.0 as the same answer.
_COMPARISON = Comparison(integers_are_apart=False)


def _statement(case: Fields) -> str:
    """The query; for a case about a maximum, grown to just past the one that Sheaf declares."""
    query: str = case["query"]
    if not (scale := case.get("scale")):
        return query
    item = "/".join(filter(None, [case["limit"], scale.get("kind")]))
    if item not in limits.MAXIMUM:
        raise NotApplicable(f"Sheaf declares no maximum for {item}")
    numbers = range(1, limits.MAXIMUM[item] + scale.get("over", 1) + 1)
    units = (scale["each"].replace("<<n>>", str(number)) for number in numbers)
    return query.replace("<<scale>>", scale.get("between", "").join(units))


def _bind(engine: Engine, parameters: Fields) -> dict[str, object]:
    """Graphs and binding tables become session parameters. Returns the other parameters."""
    values = {}
    for name, value in parameters.items():
        match value:
            case {"$graph": graph}:
                engine.run(f"SESSION SET GRAPH ${name} = {graph}")
            case {"$table": {"columns": columns, "rows": rows}}:
                records = literal([dict(zip(columns, row, strict=True)) for row in rows])
                items = ", ".join(f"r.`{column}` AS `{column}`" for column in columns)
                engine.run(f"SESSION SET BINDING TABLE ${name} = {{ FOR r IN {records} RETURN {items} }}")
            case _:
                values[name] = value
    return values


def _require_diagnostic(expected: Fields, error: sheafdb.Error) -> None:
    for name, value in expected.items():
        got = getattr(error, name)
        if (got is not None if name == "position" else got) != value:
            raise Failed(f"expected {name} {value!r} in the diagnostic record, got {got!r}")


def _require_error(case: Fields, answer: sheafdb.Result | sheafdb.Error) -> None:
    expect = case["expect"]
    if not isinstance(answer, sheafdb.Error):
        if "unless" in case:
            raise NotApplicable(f"the condition is for implementations that lack feature {case['unless']}")
        if "limit" in case and "scale" not in case:
            raise NotApplicable(f"the statement is within Sheaf's choice for {case['limit']}")
    statuses = [expect["gqlstatus"], *expect.get("also_gqlstatus", ())] if "gqlstatus" in expect else []
    error = failed(answer, statuses)
    if not statuses and expect.get("error_contains", "").lower() not in str(error).lower():
        raise Failed(f"expected a message with {expect['error_contains']!r}, got {error}")
    _require_diagnostic(expect.get("diagnostic", {}), error)


def _judge(case: Fields, answer: sheafdb.Result | sheafdb.Error) -> None:
    expect = case["expect"]
    match expect["kind"]:
        case "rows":
            result = succeeded(answer)
            require_columns(expect["columns"], result.columns)
            _COMPARISON.require_rows(expect.get("rows") or (), result, ordered=not expect.get("unordered"))
        case "empty":
            _COMPARISON.require_rows((), succeeded(answer), ordered=False)
        case "accept":
            succeeded(answer)
        case "reject":
            failed(answer, ["42"])
        case "error":
            _require_error(case, answer)
        case kind:
            raise ValueError(f"unknown kind of expectation: {kind}")


def _check(case: Fields, fixture: Fields) -> None:
    if "unprovokable" in case or "fault" in case:
        raise NotApplicable(case.get("unprovokable") or "an embedded database has no connection to cut")
    statement = _statement(case)
    with Engine() as engine:
        compat_fixtures.load(engine, fixture)
        parameters = _bind(engine, case.get("params") or {})
        for setup in case.get("setup") or ():
            engine.run(setup, parameters)
        with about(statement):
            _judge(case, engine.attempt(statement, parameters))


def cases(folder: Path) -> Iterator[Case]:
    yaml = YAML(typ="safe", pure=True)  # The pure reader follows YAML 1.2, in which `yes` is a string.
    files = [yaml.load(path) for path in sorted(folder.rglob("*")) if path.suffix in (".yaml", ".yml")]
    fixtures = {fixture["name"]: fixture for file in files for fixture in file.get("fixtures") or ()}
    for file in files:
        for own in file.get("cases") or ():
            case = file.get("defaults", {}) | own
            yield Case(
                case["id"],
                functools.partial(_check, case, fixtures[case["fixture"]] if case.get("fixture") else {}),
                group="mandatory" if case["kind"] == "mandatory" else None,
                timeout=max(Case.timeout, case.get("timeout_ms", 0) / 1000),
            )
