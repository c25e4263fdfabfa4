"""graphalytics and gnutella31: each node's value from six algorithms, on a stored and on a virtual graph."""

from __future__ import annotations

import functools
import gzip
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from conformance.engine import Engine
from conformance.model import Case, Failed

TOLERANCE = 1e-4
UNREACHED = ("9223372036854775807", "infinity")
CALLS = {
    "bfs": "MATCH (s:V {id: $source}) CALL algo.bfs(s, {direction: $direction}) YIELD node, depth AS found",
    "sssp": "MATCH (s:V {id: $source}) CALL algo.shortest_paths(s, {direction: $direction, weight: 'weight'})"
    " YIELD node, distance AS found",
    "pr": "CALL algo.pagerank({direction: $direction, damping: $damping, iterations: $iterations, tolerance: 0})"
    " YIELD node, score AS found",
    "cdlp": "CALL algo.label_propagation({iterations: $iterations, initial: 'id'}) YIELD node, community AS found",
    "lcc": "CALL algo.clustering_coefficient({directed: $directed}) YIELD node, coefficient AS found",
    "wcc": "CALL algo.wcc() YIELD node, component AS found",
}
PARAMETERS = {
    "source-vertex": "source",
    "damping-factor": "damping",
    "num-iterations": "iterations",
    "max-iterations": "iterations",
}


def fields(file: Path) -> list[list[str]]:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return [line.split() for line in content.decode().splitlines() if line.strip()]


@dataclass(frozen=True)
class Graph:
    """Lists of neighbours, or else a file of vertices and one of weighted edges."""

    files: tuple[Path, ...]
    directed: bool

    def tables(self) -> dict[str, pa.Table]:
        lines = fields(self.files[0])
        if len(self.files) == 2:
            ids = [int(line[0]) for line in lines]
            edges = [(int(one), int(other), float(weight)) for one, other, weight in fields(self.files[1])]
        else:
            ids = sorted({int(vertex) for line in lines for vertex in line})
            edges = [(int(line[0]), int(other), 1.0) for line in lines for other in line[1:]]
            if not self.directed:
                edges = sorted({(min(one, other), max(one, other), 1.0) for one, other, _ in edges})
        columns = dict(zip(("src", "dst", "weight"), map(list, zip(*edges, strict=True)), strict=True))
        return {"nodes": pa.table({"id": ids}), "edges": pa.table(columns)}


@dataclass(frozen=True)
class Run:
    graph: Graph
    algorithm: str
    parameters: Mapping[str, float]
    output: Path


def named_by_least_member(labels: Mapping[int, float]) -> dict[int, float]:
    least: dict[float, int] = {}
    return {vertex: least.setdefault(labels[vertex], vertex) for vertex in sorted(labels)}


def compare(algorithm: str, expected: Mapping[int, float], rows: list[tuple[int, float]]) -> None:
    got = dict(rows)
    if len(rows) != len(expected) or got.keys() != expected.keys():
        raise Failed(f"expected a row for each of {len(expected)} vertices, got {len(rows)} for {len(got)}")
    if algorithm == "wcc":
        expected, got = named_by_least_member(expected), named_by_least_member(got)
    tolerance = TOLERANCE if algorithm in ("pr", "lcc", "sssp") else 0
    if wrong := [vertex for vertex in got if not math.isclose(got[vertex], expected[vertex], rel_tol=tolerance)]:
        raise Failed(
            f"{len(wrong)} vertices differ; for {wrong[0]}, expected {expected[wrong[0]]}, got {got[wrong[0]]}"
        )


def _check(run: Run, virtual: bool) -> None:
    """Without direction, the stored graph has undirected edges, and the virtual one is followed both ways."""
    directed, tables = run.graph.directed, run.graph.tables()
    nodes, edges = "NODES V FROM $nodes KEY id", "EDGES E FROM $edges SOURCE V(src) DESTINATION V(dst)"
    with Engine() as engine:
        if virtual:
            engine.run(f"CREATE VIRTUAL GRAPH g {{ {nodes}, {edges} }}; SESSION SET GRAPH g", tables)
        else:
            engine.run(f"COPY {nodes}; COPY {'' if directed else 'UNDIRECTED '}{edges}", tables)
        parameters = {
            **run.parameters,
            "directed": directed,
            "direction": "both" if virtual and not directed else "out",
        }
        rows = engine.run(f"{CALLS[run.algorithm]} RETURN node.id, found", parameters).fetchall()
    expected = {int(vertex): float(value) for vertex, value in fields(run.output) if value.lower() not in UNREACHED}
    compare(run.algorithm, expected, rows)


def _both_forms(name: str, run: Run) -> Iterator[Case]:
    for form in ("stored", "virtual"):
        yield Case(f"{name}#{form}", functools.partial(_check, run, form == "virtual"))


def cases(folder: Path) -> Iterator[Case]:
    for file in sorted(folder.glob("parameters/*.properties")):
        name = file.stem
        settings = dict(re.findall(rf"(?m)^graph\.{name}\.(\S+) = (.*)$", file.read_text()))
        directed = settings["directed"] == "true"
        for algorithm in settings["algorithms"].split(", "):
            if name.startswith("example"):
                stem, output = f"example/{name}", f"example/{name}-{algorithm.upper()}"
            else:
                stem, output = (f"{algorithm}/{'dir' if directed else 'undir'}-{end}" for end in ("input", "output"))
            files = (folder / stem,) if (folder / stem).exists() else (folder / f"{stem}.v", folder / f"{stem}.e")
            parameters = {
                ours: float(text) if "." in text else int(text)
                for theirs, ours in PARAMETERS.items()
                if (text := settings.get(f"{algorithm}.{theirs}"))
            }
            yield from _both_forms(output, Run(Graph(files, directed), algorithm, parameters, folder / output))


def gnutella_cases(folder: Path) -> Iterator[Case]:
    files, parameters = (
        (folder / "p2p-31.v.gz", folder / "p2p-31.e.gz"),
        {"source": 6, "damping": 0.85, "iterations": 10},
    )
    for output in sorted(folder.glob("p2p-31-*.gz")):
        name = output.stem.removeprefix("p2p-31-")
        algorithm, _, directed = name.lower().partition("-")
        yield from _both_forms(name, Run(Graph(files, bool(directed)), algorithm, parameters, output))
