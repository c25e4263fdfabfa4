"""Nodes, edges and paths as rows hold them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class _Element:
    id: int
    """Tells the elements of one result apart. It is not the key, which is among the properties."""
    labels: tuple[str, ...]
    properties: dict[str, Any] = field(hash=False)
    """Those that are not null."""

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]


@dataclass(frozen=True, slots=True)
class Node(_Element):
    """A node. `node["name"]` reads a property."""


@dataclass(frozen=True, slots=True)
class Edge(_Element):
    """An edge from the node whose `id` is `source` to the one whose `id` is `destination`."""

    source: int
    destination: int
    directed: bool = True
    """If not, the two ends are alike."""


@dataclass(frozen=True, slots=True)
class Path:
    """A path. Edge i joins nodes i and i + 1, in either direction."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
