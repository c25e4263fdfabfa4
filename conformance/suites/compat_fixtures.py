"""Loads the graphs of gql-compat: those that are written out, and those given by a shape and a size."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from conformance.engine import Engine
from conformance.literals import Gql, NewEdge, NewNode, insert_statement, literal, quoted

Fixture = Mapping[str, Any]
Pair = tuple[int, int]

_TEMPORAL_KEYWORDS = {
    "date": "DATE",
    "time": "TIME",
    "localtime": "TIME",
    "datetime": "DATETIME",
    "localdatetime": "DATETIME",
    "duration": "DURATION",
}


def _typed(value: Any) -> Any:
    """A map whose one key names a temporal type is a value of that type."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict) and len(value) == 1 and (tag := next(iter(value))) in _TEMPORAL_KEYWORDS:
        return Gql(f"{_TEMPORAL_KEYWORDS[tag]} {literal(value[tag])}")
    return value


def _properties(element: Fixture) -> dict[str, Any]:
    return {name: _typed(value) for name, value in (element.get("props") or {}).items()}


def _grid(count: int) -> Iterator[Pair]:
    side = math.ceil(math.sqrt(count))
    yield from ((node, node + 1) for node in range(count - 1) if (node + 1) % side)
    yield from ((node, node + side) for node in range(count - side))


def _diamonds(count: int) -> Iterator[Pair]:
    for start in range(0, count - 3, 3):
        yield from ((start, start + 1), (start, start + 2), (start + 1, start + 3), (start + 2, start + 3))


def _uniform(count: int, degree: int, draw: random.Random) -> Iterator[Pair]:
    pairs = ((draw.randrange(count), draw.randrange(count)) for _ in range(count * degree))
    return (pair for pair in pairs if pair[0] != pair[1])


def _preferential(count: int, degree: int, draw: random.Random) -> list[Pair]:
    pairs = [(a, b) for a, b in itertools.permutations(range(min(count, degree + 1)), 2)]
    for node in range(degree + 1, count):
        targets: set[int] = set()
        while len(targets) < degree:
            targets.add(draw.choice(draw.choice(pairs)))
        pairs += [(node, target) for target in sorted(targets)]
    return pairs


def _pairs(recipe: Fixture) -> list[Pair]:
    # The random shapes draw from another stream than upstream's, so a case cannot count on their exact edges.
    count, draw = recipe["nodes"], random.Random(recipe.get("seed", 0))
    shapes: dict[str, Callable[[], Iterable[Any]]] = {
        "path": lambda: itertools.pairwise(range(count)),
        "cycle": lambda: itertools.pairwise([*range(count), 0]),
        "star": lambda: ((0, leaf) for leaf in range(1, count)),
        "grid": lambda: _grid(count),
        "clique": lambda: itertools.permutations(range(count), 2),
        "diamonds": lambda: _diamonds(count),
        "erdos-renyi": lambda: _uniform(count, recipe.get("degree") or 8, draw),
        "power-law": lambda: _preferential(count, recipe.get("degree") or 4, draw),
    }
    return list(shapes[recipe["shape"]]())


def _generate(engine: Engine, recipe: Fixture) -> None:
    ids = range(recipe["nodes"])
    columns = {f"p{index}": [id % 10 ** (index + 1) for id in ids] for index in range(recipe.get("properties", 0))}
    label, edge_label = quoted(recipe.get("label", "N")), quoted(recipe.get("edge_type", "E"))
    engine.run(f"COPY NODES {label} FROM $t KEY id", {"t": pa.table({"id": ids, **columns})})
    if pairs := _pairs(recipe):
        ends = pa.table({"a": [pair[0] for pair in pairs], "b": [pair[1] for pair in pairs]})
        engine.run(f"COPY EDGES {edge_label} FROM $t SOURCE {label}(a) DESTINATION {label}(b)", {"t": ends})


def load(engine: Engine, fixture: Fixture) -> None:
    if "generated" in fixture:
        _generate(engine, fixture["generated"])
    elif nodes := fixture.get("nodes"):
        place = {node["key"]: index for index, node in enumerate(nodes)}
        edges = [
            NewEdge(
                [edge["type"]] if edge.get("type") else [],
                _properties(edge),
                place[edge["from"]],
                place[edge["to"]],
                edge.get("undirected", False),
            )
            for edge in fixture.get("edges") or ()
        ]
        engine.run(insert_statement([NewNode(node.get("labels") or (), _properties(node)) for node in nodes], edges))
