"""The generated graphs: R-MAT, whose degrees are skewed, and a road-like grid, whose paths are long."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Weights = NDArray[np.float64]

KINDS = ("rmat", "road")
EDGES_PER_NODE = 16
QUADRANTS = (0.57, 0.19, 0.19, 0.05)  # Graph500's.
MISSING_ROADS = 0.1
DIAGONAL_ROADS = 0.05
SHUFFLE_WINDOW = 256


@dataclass(frozen=True)
class Edges:
    sources: Ids
    targets: Ids
    weights: Weights

    def where(self, kept: NDArray[np.bool_]) -> "Edges":
        return Edges(self.sources[kept], self.targets[kept], self.weights[kept])


def rmat(scale: int, random: np.random.Generator) -> Edges:
    """Two nodes have at most one edge between them, so that every engine sees the same undirected graph."""
    wanted = min(EDGES_PER_NODE << scale, 4**scale // 16)
    a, b, c, _ = np.cumsum(QUADRANTS)
    sources = targets = np.empty(0, np.int64)
    while len(sources) < wanted:
        rows, columns = np.zeros((2, (wanted - len(sources)) * 5 // 4 + 1000), np.int32)
        for _ in range(scale):
            draw = random.random(len(rows), np.float32)
            rows = rows * 2 + (draw >= b)
            columns = columns * 2 + (((draw >= a) & (draw < b)) | (draw >= c))
        sources, targets = np.append(sources, rows[rows != columns]), np.append(targets, columns[rows != columns])
        pairs = np.minimum(sources, targets) << scale | np.maximum(sources, targets)
        firsts = np.sort(np.unique(pairs, return_index=True)[1])[:wanted]
        sources, targets = sources[firsts], targets[firsts]
    names = random.permutation(1 << scale)
    return Edges(names[sources], names[targets], random.uniform(1, 256, wanted))


def road(scale: int, random: np.random.Generator) -> Edges:
    """Each road is an edge either way. Nodes are numbered roughly row by row, as a map's are roughly by place."""
    side = math.isqrt(1 << scale)
    names = np.argsort(np.arange(side * side) + random.uniform(0, SHUFFLE_WINDOW, side * side)).reshape(side, side)
    roads = [
        (names[:, :-1], names[:, 1:], 1 - MISSING_ROADS),
        (names[:-1], names[1:], 1 - MISSING_ROADS),
        (names[:-1, :-1], names[1:, 1:], DIAGONAL_ROADS),
    ]
    ends = [np.stack([one, other])[:, random.random(one.shape) < share] for one, other, share in roads]
    ones, others = np.concatenate(ends, axis=1)
    lengths = random.lognormal(4, 0.6, len(ones))
    return Edges(np.append(ones, others), np.append(others, ones), np.tile(lengths, 2))


@dataclass(frozen=True)
class Graph:
    """Nodes V, whose ids count from 0, and edges E with a weight w."""

    root: Path
    kind: str
    scale: int
    acyclic: bool = False

    @property
    def folder(self) -> Path:
        return self.root / f"{self.kind}-{self.scale}{'-acyclic' if self.acyclic else ''}"

    @property
    def node_count(self) -> int:
        return 1 << self.scale if self.kind == "rmat" else math.isqrt(1 << self.scale) ** 2

    @property
    def edge_count(self) -> int:
        return int(pq.read_metadata(self.folder / "edges.parquet").num_rows)

    def generate(self) -> None:
        """Does nothing if the files are there."""
        if (self.folder / "edges.parquet").exists():
            return
        edges = (rmat if self.kind == "rmat" else road)(self.scale, np.random.default_rng(self.scale))
        if self.acyclic:
            edges = edges.where(edges.sources < edges.targets)
        self.folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": np.arange(self.node_count)}), self.folder / "nodes.parquet")
        middle = self.node_count // 2
        degrees = np.bincount(edges.sources, minlength=self.node_count)
        (self.folder / "source").write_text(str(middle + np.argmax(degrees[middle:] >= 4)))
        # In order, because libraries keep neighbours as they come, and some of their algorithms gain from it.
        order = np.argsort(edges.sources << self.scale | edges.targets)
        table = pa.table({"src": edges.sources, "dst": edges.targets, "w": edges.weights}).take(order)
        pq.write_table(table, self.folder / "partial.parquet", use_dictionary=False)
        (self.folder / "partial.parquet").rename(self.folder / "edges.parquet")

    def edges(self) -> Edges:
        return Edges(*(np.array(column) for column in pq.read_table(self.folder / "edges.parquet").columns))

    def undirected_edges(self) -> Edges:
        """Each pair of neighbours once."""
        edges = self.edges()
        return edges.where(edges.sources < edges.targets) if self.kind == "road" else edges

    @property
    def source(self) -> int:
        """Where searches start: the first node from the middle on that has at least four edges out."""
        return int((self.folder / "source").read_text())

    def modularity(self, communities: Ids) -> float:
        edges = self.undirected_edges()
        _, dense = np.unique(communities, return_inverse=True)
        ones, others = dense[edges.sources], dense[edges.targets]
        shares = np.bincount(np.append(ones, others)) / (2 * len(ones))
        return float(np.mean(ones == others) - shares @ shares)
