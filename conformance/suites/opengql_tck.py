"""opengql-tck: LDBC's compatibility kit for GQL."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from conformance import limits, scenarios, tck
from conformance.engine import Engine
from conformance.model import Case, Failed, NotApplicable
from conformance.scenarios import Scenario, Step

_LIMITS = {"NodeLabels": "IL001/node", "EdgeLabels": "IL001/edge"}
_LIMITS |= {"NodeTypeKeyLabels": "IL003/node", "EdgeTypeKeyLabels": "IL003/edge"}


def _limit(bound: str, name: str) -> int:
    return (limits.MINIMUM if bound.lower() == "min" else limits.MAXIMUM)[_LIMITS[name]]


def _label_set(template: re.Match[str]) -> str:
    count = _limit(template[1], template[2]) + int(template[3] or 0)
    if count < 0:
        raise NotApplicable(f"no label set is smaller than Sheaf's minimum for {_LIMITS[template[2]]}")
    return ":" + "&".join(f"L{number}" for number in range(count)) if count else ""


def _require_tags(scenario: Scenario) -> None:
    """Tags such as MinNodeLabelsZero say for which implementations a scenario is."""
    for tag in scenario.tags:
        if match := re.fullmatch(r"(Min|Max)(\w+?)(Zero|GTOne)", tag):
            limit = _limit(match[1], match[2])
            if not (limit == 0 if match[3] == "Zero" else limit > 1):
                raise NotApplicable(f"the scenario is for implementations with {tag}")


class _Run(tck.Run):
    def gql(self, text: str) -> str:
        return re.sub(r"\$\(randomLabelSet\((min|max)(\w+)([-+]\d+)?\)\)", _label_set, text)

    def named_graph(self, name: str) -> list[str]:
        return [(self.folder / "data" / "graphs" / f"{name}.gql").read_text()]

    def handlers(self) -> Mapping[str, tck.Handler]:
        return {
            r"an empty catalog|a randomly generated label set.*": lambda step, match: None,
            r"(?:the )?(\S+) catalog": self._load_catalog,
            r"these graphs should have equivalent graph types:": self._require_same_types,
            r"these graphs should be equivalent:": self._require_same_contents,
            r"these graphs and their types should be equivalent:": self._require_same_graphs,
            **super().handlers(),
        }

    def _records(self, statement: str) -> list[dict[str, object]]:
        result = self.engine.run(statement)
        return [dict(zip(result.columns, row, strict=True)) for row in result]

    def _paths(self, kind: str) -> set[str]:
        return {str(record["path"]) for record in self._records(f"SHOW {kind}")}

    def census(self) -> tck.Census:
        schemas, types = self._paths("SCHEMAS"), self._paths("GRAPH TYPES")
        members = [(path, row) for path in types for row in self._records(f"DESCRIBE GRAPH TYPE {path}")]
        census = super().census()
        census |= {
            "schemas": {*schemas},
            "directories": {parent for path in schemas for parent in PurePosixPath(path).parents if parent.name},
            "graphs": {*self._paths("GRAPHS")},
            "graph-types": {*types},
        }
        for kind in ("node", "edge"):
            own = [(path, row) for path, row in members if row["kind"] == kind]
            census[f"{kind}-types"] = {(path, row["pattern"]) for path, row in own}
            census[f"{kind}-type-keys"] = {(path, row["pattern"]) for path, row in own if row["key_labels"] is not None}
        return census

    def _load_catalog(self, step: Step, match: re.Match[str]) -> None:
        self.engine.run((self.folder / "data" / "catalogs" / f"{match[1]}.gql").read_text())

    def _require_same(self, step: Step, statement: str) -> None:
        for graphs in step.table:
            answers = [sorted(map(repr, self.engine.run(statement.format(graph)))) for graph in graphs]
            if any(answer != answers[0] for answer in answers):
                raise Failed(f"{statement} differs between {graphs}: {answers}")

    def _require_same_types(self, step: Step, match: re.Match[str]) -> None:
        self._require_same(step, "DESCRIBE GRAPH {}")

    def _require_same_contents(self, step: Step, match: re.Match[str]) -> None:
        shown = ", ".join(f"labels({name}), properties({name})" for name in "aeb")
        self._require_same(step, f"USE {{}} MATCH (a) OPTIONAL MATCH (a)~[e]~>(b) RETURN {shown}")

    def _require_same_graphs(self, step: Step, match: re.Match[str]) -> None:
        self._require_same_types(step, match)
        self._require_same_contents(step, match)


def _check(folder: Path, scenario: Scenario) -> None:
    _require_tags(scenario)
    with Engine() as engine:
        _Run(engine, folder).play(scenario)


def cases(folder: Path) -> Iterator[Case]:
    for scenario in scenarios.read(folder):
        yield Case(scenario.name, functools.partial(_check, folder, scenario))
