"""Compares the rows that Sheaf gives with those that a suite expects."""

from __future__ import annotations

import datetime
import decimal
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sheafdb
from conformance import temporal
from conformance.engine import brief
from conformance.model import Failed

Number = int | float | decimal.Decimal

# ISO fixes no precision for approximate arithmetic; this allows for the last few bits.
TOLERANCE = 1e-14


class Bag(list[Any]):
    """An expected list whose order does not count."""


@dataclass(frozen=True)
class Element:
    """An expected node or edge."""

    is_edge: bool
    labels: frozenset[str]
    properties: dict[str, Any]


@dataclass(frozen=True)
class Walk:
    """An expected path."""

    nodes: list[Element]
    edges: list[Element] = field(default_factory=list)
    forward: list[bool] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    integers_are_apart: bool = True
    """Whether 1 differs from 1.0."""
    lists_are_ordered: bool = True

    def same(self, expected: Any, got: Any) -> bool:
        match expected:
            case None | bool():
                return got is expected
            case int() | float() | decimal.Decimal():
                return isinstance(got, Number) and not isinstance(got, bool) and self._same_number(expected, got)
            case str():
                return got == expected if isinstance(got, str) else temporal.is_spelled(got, expected)
            case list():
                ordered = self.lists_are_ordered and not isinstance(expected, Bag)
                return isinstance(got, list) and (self._same_sequence if ordered else self._same_bag)(expected, got)
            case tuple():
                return self._same_sequence(expected, got)
            case dict():
                same_names = isinstance(got, dict) and expected.keys() == got.keys()
                return same_names and all(self.same(value, got[name]) for name, value in expected.items())
            case Element():
                same_kind = isinstance(got, sheafdb.Edge if expected.is_edge else sheafdb.Node)
                return (
                    same_kind and expected.labels == set(got.labels) and self.same(expected.properties, got.properties)
                )
            case Walk():
                return isinstance(got, sheafdb.Path) and self._same_path(expected, got)
            case bytes() | datetime.date() | datetime.time():
                return type(got) is type(expected) and got == expected
        raise TypeError(f"cannot compare {expected!r}")

    def _same_number(self, expected: Number, got: Number) -> bool:
        if self.integers_are_apart and isinstance(expected, int) != isinstance(got, int):
            return False
        if isinstance(expected, int) and not isinstance(got, float):
            return expected == got
        return math.isclose(expected, got, rel_tol=TOLERANCE) or (math.isnan(expected) and math.isnan(got))

    def _same_path(self, expected: Walk, got: sheafdb.Path) -> bool:
        if not (self._same_sequence(expected.nodes, got.nodes) and self._same_sequence(expected.edges, got.edges)):
            return False
        steps = zip(got.nodes, got.edges, expected.forward, strict=False)
        return all(node.id == (edge.source if forward else edge.destination) for node, edge, forward in steps)

    def _same_sequence(self, expected: Sequence[Any], got: Sequence[Any]) -> bool:
        return len(expected) == len(got) and all(map(self.same, expected, got))

    def _same_bag(self, expected: Sequence[Any], got: Sequence[Any]) -> bool:
        return self._unmatched(expected, got) == ([], [])

    def _unmatched(self, expected: Sequence[Any], got: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        missing, extra = [], list(got)
        for wanted in expected:
            index = next((index for index, found in enumerate(extra) if self.same(wanted, found)), None)
            if index is None:
                missing.append(wanted)
            else:
                del extra[index]
        return missing, extra

    def require_rows(self, expected: Iterable[Sequence[Any]], got: Iterable[Sequence[Any]], *, ordered: bool) -> None:
        wanted, found = [tuple(row) for row in expected], [tuple(row) for row in got]
        missing, extra = self._unmatched(wanted, found)
        if missing or extra:
            raise Failed(
                f"expected {len(wanted)} rows, got {len(found)}\n"
                f"missing: {brief(str(missing), 400)}\nextra: {brief(str(extra), 400)}"
            )
        if ordered and not self._same_sequence(wanted, found):
            raise Failed(f"the rows are in another order\nexpected: {brief(str(wanted))}\ngot: {brief(str(found))}")


def require_columns(expected: Sequence[str], got: Sequence[str]) -> None:
    if list(expected) != list(got):
        raise Failed(f"expected the columns {list(expected)}, got {list(got)}")
