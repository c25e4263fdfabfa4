"""Kuzu and its descendants, Ladybug and NeuG.

Each file is its own table, so no scan has to tell labels apart. Tuning adds a Message table with its own edges
(PARENT is REPLY_OF within it, and IN_FORUM leaves its posts), and FRIEND, which is KNOWS in both directions.
"""

import importlib
import re
import warnings
from abc import abstractmethod
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.engines.engine import Engine, Parameters, Statement
from bench.schema import EDGES, MESSAGE, NODES, EdgeTable, NodeTable
from bench.workload import Query

ARROW_CHUNK_ROWS = 65_536


def redundant_tables() -> list[tuple[NodeTable | EdgeTable, pa.Table]]:
    def union(table: NodeTable | EdgeTable) -> tuple[NodeTable | EdgeTable, pa.Table]:
        files = (f"{table.name.replace('Message', label)}.parquet" for label in ("Post", "Comment"))
        rows = pa.concat_tables(map(pq.read_table, files), promote_options="default")
        return table, rows.select(list(table.columns))

    like = {edges.label: edges for edges in EDGES}
    knows = pq.read_table("Person_KNOWS_Person.parquet")
    known_by = knows.rename_columns({"src": "dst", "dst": "src"}).select(knows.column_names)
    replies = union(EdgeTable("Comment", "REPLY_OF", "Message", multiplicity="MANY_ONE"))
    contained = pq.read_table("Forum_CONTAINER_OF_Post.parquet")
    return [
        union(NodeTable("Message", MESSAGE | {"imageFile": "STRING"})),
        union(EdgeTable("Message", "HAS_CREATOR", "Person", multiplicity="MANY_ONE")),
        union(EdgeTable("Message", "HAS_TAG", "Tag")),
        union(EdgeTable("Message", "IS_LOCATED_IN", "Country", multiplicity="MANY_ONE")),
        replies,
        (EdgeTable("Message", "PARENT", "Message", multiplicity="MANY_ONE"), replies[1]),
        (EdgeTable("Message", "IN_FORUM", "Forum", multiplicity="MANY_ONE"), contained.select(["dst", "src"])),
        union(EdgeTable("Person", "LIKES", "Message", like["LIKES"].properties)),
        (EdgeTable("Person", "FRIEND", "Person", like["KNOWS"].properties), pa.concat_tables([knows, known_by])),
    ]


def table_name(table: NodeTable | EdgeTable) -> str:
    """An edge table goes by its label, plus the end that tells it from the label's other tables."""
    if isinstance(table, NodeTable):
        return table.name
    if table.label in ("HAS_CREATOR", "HAS_TAG", "IS_LOCATED_IN") and table.source != "Person":
        return f"{table.source.upper()}_{table.label}"
    if table.label in ("LIKES", "REPLY_OF"):
        return f"{table.label}_{table.destination.upper()}"
    return table.label


class CypherEngine(Engine):
    dialect = "cypher"
    csv_options = "(header=true)"

    @abstractmethod
    def _run(self, statement: str) -> None: ...

    def _definition(self, table: NodeTable | EdgeTable) -> str:
        properties = "".join(f", {name} {kind}" for name, kind in table.properties.items())
        if isinstance(table, NodeTable):
            return f"CREATE NODE TABLE {table.name} (id INT64{properties}, PRIMARY KEY (id))"
        ends = f"FROM {table.source} TO {table.destination}"
        return f"CREATE REL TABLE {table_name(table)} ({ends}{properties}, {table.multiplicity})"

    def _copy(self, table: NodeTable | EdgeTable, file: Path) -> None:
        literal = str(file).replace("\\", "\\\\").replace("'", "\\'")
        self._run(self._definition(table))
        self._run(f"COPY {table_name(table)} FROM '{literal}' {self.csv_options if file.suffix == '.csv' else ''}")

    def load(self, file_format: str) -> None:
        for table in (*NODES, *EDGES):
            self._copy(table, Path(f"{table.name}.{file_format}"))

    def tune(self) -> None:
        with TemporaryDirectory() as directory:
            for table, rows in redundant_tables():
                file = Path(directory, f"{table.name}.csv")
                pyarrow.csv.write_csv(rows, file)
                self._copy(table, file)


class Kuzu(CypherEngine):
    package = "kuzu"

    def __init__(self, path: Path, threads: int) -> None:
        library = importlib.import_module(self.package)
        self._database = library.Database(str(path), max_num_threads=threads)
        self._connection = library.Connection(self._database, num_threads=threads)

    @classmethod
    def call_styles(cls, query: Query) -> tuple[str, ...]:
        return ("prepared",)

    def _run(self, statement: str) -> None:
        self._connection.execute(statement).close()

    def prepare(self, text: str, call_style: str) -> Statement:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            statement = self._connection.prepare(text)
        return lambda parameters: self._connection.execute(statement, parameters).get_as_arrow(ARROW_CHUNK_ROWS)

    def close(self) -> None:
        self._connection.close()
        self._database.close()


class Ladybug(Kuzu):
    package = "ladybug"

    @classmethod
    def call_styles(cls, query: Query) -> tuple[str, ...]:
        return ("arrow", "prepared") if query.group == "rows" else ("prepared",)

    def prepare(self, text: str, call_style: str) -> Statement:
        if call_style == "arrow":
            return lambda _: self._connection.query_as_arrow(text, ARROW_CHUNK_ROWS).get_as_arrow()
        return super().prepare(text, call_style)


class NeuG(CypherEngine):
    package = "neug"
    csv_options = "(header=true, delim=',', escaping=false)"
    only_format = "csv"  # Its Parquet reader is not in the wheel.

    def __init__(self, path: Path, threads: int) -> None:
        self._database = importlib.import_module(self.package).Database(str(path), max_thread_num=threads)
        self._connection = self._database.connect()

    def _run(self, statement: str) -> None:
        self._connection.execute(statement)

    def _definition(self, table: NodeTable | EdgeTable) -> str:
        # A STRING is cut off at 256 bytes.
        definition = super()._definition(table).replace("content STRING", "content VARCHAR(1024)")
        return re.sub(r"(MANY|ONE)_(MANY|ONE)", r"\1_TO_\2", definition)

    def prepare(self, text: str, call_style: str) -> Statement:
        def run(parameters: Parameters) -> pa.Table:
            # It takes a timestamp only as text.
            values = {name: str(value) if isinstance(value, datetime) else value for name, value in parameters.items()}
            return self._connection.execute(text, "read", values).to_arrow()

        return run

    def close(self) -> None:
        self._connection.close()
        self._database.close()
