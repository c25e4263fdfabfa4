"""Compiles and calls loops.cpp."""

import ctypes
import os
import subprocess
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from bench.analytics.contender import Contender, Form
from bench.analytics.graphs import Graph, Ids, Weights
from bench.analytics.workload import ITERATIONS, Case, Group

SOURCE = Path(__file__).with_name("loops.cpp")
FLAGS = ("-std=c++23", "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC")


def library_in(root: Path) -> Path:
    return root / f"loops-{zlib.crc32(SOURCE.read_bytes() + repr(FLAGS).encode()):08x}.so"


def compile_loops(root: Path) -> None:
    """With the compiler that ./dev names, unless that has been done for this source."""
    if not library_in(root).exists():
        subprocess.run([os.environ["CXX"], *FLAGS, SOURCE, "-o", library_in(root)], check=True)


def adjacency(nodes: int, owners: Ids, neighbours: Ids, weights: Weights) -> list[Any]:
    order = np.argsort(owners * nodes + neighbours)
    offsets = np.append(0, np.bincount(owners, minlength=nodes).cumsum())
    return [offsets.astype(np.uint32), neighbours[order].astype(np.uint32), weights[order]]


class CGraph(ctypes.Structure):
    _fields_ = (("nodes", ctypes.c_uint32), ("arrays", ctypes.c_void_p * 6))


class Loops(Contender):
    groups = (Group.WRITTEN,)

    def __init__(self, graph: Graph, threads: int) -> None:
        super().__init__(graph, threads)
        self._library = ctypes.CDLL(str(library_in(graph.root)))
        self._library.omp_set_num_threads(threads)
        edges, nodes = graph.edges(), graph.node_count
        self._arrays = [
            *adjacency(nodes, edges.sources, edges.targets, edges.weights),
            *adjacency(nodes, edges.targets, edges.sources, edges.weights),
        ]
        self._graph = CGraph(nodes, tuple(array.ctypes.data for array in self._arrays))

    def forms(self, case: Case) -> dict[str, Form]:
        loop = getattr(self._library, case.name)
        argument = ITERATIONS if case.name == "pagerank" else self.graph.source
        answer = (ctypes.c_double * 2)()
        return {"loop": Form(lambda: loop(ctypes.byref(self._graph), argument, answer), lambda _: list(answer))}
