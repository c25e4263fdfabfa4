"""Sheaf: an open graph, with no DDL and no tuning."""

import importlib
from pathlib import Path

from bench.engines.engine import Engine, Statement
from bench.schema import EDGES, NODES, NodeTable


def node_labels(nodes: NodeTable) -> str:
    return f"{nodes.name}&Message" if nodes.is_message else nodes.name


class Sheaf(Engine):
    package = "sheafdb"
    dialect = "gql"

    def __init__(self, path: Path, threads: int) -> None:
        self._database = importlib.import_module(self.package).connect(str(path), threads=threads)

    def load(self, file_format: str) -> None:
        for nodes in NODES:
            self._database.execute(f"COPY NODES {node_labels(nodes)} FROM '{nodes.name}.{file_format}' KEY id")
        for edges in EDGES:
            self._database.execute(
                f"COPY EDGES {edges.label} FROM '{edges.name}.{file_format}'"
                f" SOURCE {edges.source}(src) DESTINATION {edges.destination}(dst)"
            )

    def tune(self) -> None:
        """Sheaf answers from the database as loaded."""

    def prepare(self, text: str, call_style: str) -> Statement:
        return lambda parameters: self._database.execute(text, parameters).to_arrow()

    def close(self) -> None:
        self._database.close()
