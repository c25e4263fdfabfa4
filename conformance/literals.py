"""Writes values and small graphs as GQL."""

from __future__ import annotations

import datetime
import decimal
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})


class Gql(str):
    """Text that is GQL already."""


def quoted(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "``") + "`"


def approximate(digits: str) -> str:
    """In GQL a number without an exponent is exact."""
    return digits if "e" in digits.lower() else digits + "e0"


def literal(value: object) -> str:
    match value:
        case Gql():
            return value
        case None:
            return "NULL"
        case bool() | int():
            return str(value).upper()
        case float():
            return approximate(repr(value)) if math.isfinite(value) else f"CAST('{value}' AS FLOAT64)"
        case decimal.Decimal():
            return f"{value:f}M"
        case str():
            return f"'{value.translate(_ESCAPES)}'"
        case bytes():
            return f"X'{value.hex()}'"
        case datetime.datetime():
            return f"DATETIME '{value.isoformat()}'"
        case datetime.date():
            return f"DATE '{value.isoformat()}'"
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            return "{" + ", ".join(f"{quoted(name)}: {literal(field)}" for name, field in value.items()) + "}"
    raise TypeError(f"no GQL literal for {value!r}")


@dataclass(frozen=True)
class NewNode:
    labels: Sequence[str]
    properties: Mapping[str, object]


@dataclass(frozen=True)
class NewEdge(NewNode):
    source: int
    """An index into the nodes."""
    destination: int
    undirected: bool = False


def _filler(element: NewNode) -> str:
    labels = ":" + "&".join(map(quoted, element.labels)) if element.labels else ""
    return f"{labels} {literal(dict(element.properties))}" if element.properties else labels


def insert_statement(nodes: Sequence[NewNode], edges: Iterable[NewEdge]) -> str:
    paths = [f"(n{index}{_filler(node)})" for index, node in enumerate(nodes)]
    for edge in edges:
        arc = f"~[{_filler(edge)}]~" if edge.undirected else f"-[{_filler(edge)}]->"
        paths.append(f"(n{edge.source}){arc}(n{edge.destination})")
    return f"INSERT {', '.join(paths)}"
