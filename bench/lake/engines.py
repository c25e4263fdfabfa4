"""A connection of each engine to a lake. Making one reads no file: `define` does what the first query needs."""

import contextlib
import importlib
import threading
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from bench.lake.data import Lake
from bench.lake.workload import EXAMPLE


class Session(contextlib.AbstractContextManager["Session"]):
    connection: Any

    def __exit__(self, *exception: object) -> None:
        self.connection.close()

    @abstractmethod
    def define(self) -> None: ...

    @abstractmethod
    def start(self, text: str) -> Any:
        """Gives an Arrow stream."""

    @abstractmethod
    def fetch(self, text: str) -> pa.Table: ...

    @contextlib.contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        timer = threading.Timer(seconds, self.connection.interrupt)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


class DuckDB(Session):
    def __init__(self, lake: Lake, threads: int, caches: bool = False) -> None:
        self.connection = importlib.import_module("duckdb").connect(config={"threads": threads})
        self.connection.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
        if caches:
            self.connection.execute("SET parquet_metadata_cache = true; SET cache_local_files = true")
        self._tables = {name: f"read_parquet({files})" for name, files in lake.files.items()}

    def define(self) -> None:
        """The queries name the files, which spares DuckDB the views of tables that it does not read."""

    def start(self, text: str) -> Any:
        return self.connection.sql(text.format_map(self._tables))

    def fetch(self, text: str) -> pa.Table:
        return self.start(text).to_arrow_table()


class Sheaf(Session):
    def __init__(self, lake: Lake, threads: int, language: str, memory_limit: str | None = None) -> None:
        self.connection = importlib.import_module("sheafdb").connect(threads=threads, memory_limit=memory_limit)
        self._folder = lake.folder
        self._run = self.connection.sparql if language == "sparql" else self.connection.execute
        if language == "sparql":
            mapping = str(EXAMPLE / "mapping.ttl").replace("'", "''")
            self._definition = f"CREATE VIRTUAL GRAPH tpch FROM R2RML @'{mapping}' TABLES '.'; SESSION SET GRAPH tpch"
        else:
            script = (EXAMPLE / "graph.gql").read_text(encoding="utf-8")
            self._definition = script if lake.format == "parquet" else script.replace(".parquet'", "'")

    def define(self) -> None:
        with contextlib.chdir(self._folder):
            self.connection.execute(self._definition)

    def start(self, text: str) -> Any:
        return self._run(text)

    def fetch(self, text: str) -> pa.Table:
        return self.start(text).to_arrow()
