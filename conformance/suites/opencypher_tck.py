"""opencypher-tck: the openCypher compatibility kit, translated to GQL."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import sheafdb
from conformance import scenarios, tck
from conformance.compare import require_columns
from conformance.cypher.clauses import translate
from conformance.engine import Engine
from conformance.expression import variable
from conformance.model import Case, NotTranslatable
from conformance.scenarios import Scenario, Step


def _refuse_procedure(step: Step, match: re.Match[str]) -> None:
    raise NotTranslatable("procedures that the kit defines")


class _Run(tck.Run):
    def gql(self, text: str) -> str:
        return translate(text)

    def named_graph(self, name: str) -> list[str]:
        folder = self.folder / "graphs" / name
        scripts = json.loads((folder / f"{name}.json").read_text())["scripts"]
        return [(folder / f"{script}.cypher").read_text() for script in scripts]

    def rows(self, columns: list[str], result: sheafdb.Result) -> list[tuple[object, ...]]:
        # The kit finds columns by name, and RETURN * orders them differently in the two languages.
        names = [variable(column) for column in columns]
        require_columns(sorted(names), sorted(result.columns))
        places = [result.columns.index(name) for name in names]
        return [tuple(row[place] for place in places) for row in result]

    def handlers(self) -> Mapping[str, tck.Handler]:
        return {r"there exists a procedure .*": _refuse_procedure, **super().handlers()}


def _check(folder: Path, scenario: Scenario) -> None:
    # Whether a case translates must not depend on how far Sheaf gets with it.
    for step in scenario.steps:
        if step.block:
            translate(step.block)
    with Engine() as engine:
        _Run(engine, folder).play(scenario)


def cases(folder: Path) -> Iterator[Case]:
    for scenario in scenarios.read(folder):
        yield Case(scenario.name, functools.partial(_check, folder, scenario))
