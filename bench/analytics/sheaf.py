"""Sheaf: a stored database as COPY leaves it."""

import importlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench.analytics.contender import Contender, Form
from bench.analytics.graphs import Graph
from bench.analytics.workload import Case, Check, Group

PROCEDURES = Path(__file__).with_name("procedures.gql")


def connect(graph: Graph, **options: object) -> Any:
    return importlib.import_module(Sheaf.package).connect(str(graph.folder / "database.sheaf"), **options)


def load(graph: Graph, keep: bool, procedures: bool) -> None:
    complete = graph.folder / "loaded"
    if not (keep and complete.exists()):
        complete.unlink(missing_ok=True)
        shutil.rmtree(graph.folder / "database.sheaf", ignore_errors=True)
        with connect(graph) as database:
            database.execute("COPY NODES V FROM $file KEY id", {"file": str(graph.folder / "nodes.parquet")})
            copy = "COPY EDGES E FROM $file SOURCE V(src) DESTINATION V(dst)"
            database.execute(copy, {"file": str(graph.folder / "edges.parquet")})
        complete.touch()
    if procedures:
        with connect(graph) as database:
            for statement in PROCEDURES.read_text().strip().split(";\n\n"):
                database.execute(statement)


def figures(table: pa.Table) -> Sequence[float]:
    return [column[0].as_py() for column in table.columns]


def communities(table: pa.Table) -> Any:
    ids, labels = map(np.asarray, table.columns)
    return labels[np.argsort(ids)]


class Sheaf(Contender):
    package = "sheafdb"
    groups = tuple(Group)

    def __init__(self, graph: Graph, threads: int) -> None:
        super().__init__(graph, threads)
        self._database = connect(graph, threads=threads, read_only=True)

    def forms(self, case: Case) -> dict[str, Form]:
        parameters = {"source": self.graph.source} if "$source" in case.statement else {}

        def run() -> pa.Table:
            return self._database.execute(case.statement, parameters).to_arrow()

        return {"call": Form(run, figures if case.check == Check.FIGURES else communities)}
