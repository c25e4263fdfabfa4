"""DuckDB: loaded a table per file, then queried through the schema in duck.sql."""

import importlib
from datetime import date, datetime
from pathlib import Path

from bench.engines.engine import Engine, Parameters, Statement
from bench.schema import TABLES
from bench.workload import Query


def literal(value: int | str | date) -> str:
    if isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"


def arguments(parameters: Parameters) -> str:
    """EXECUTE takes no bound values."""
    named = ", ".join(f"{name} := {literal(value)}" for name, value in parameters.items())
    return f"({named})" if named else ""


class DuckDB(Engine):
    package = "duckdb"
    dialect = "sql"

    def __init__(self, path: Path, threads: int) -> None:
        self._connection = importlib.import_module(self.package).connect(str(path), config={"threads": threads})
        self._connection.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")

    @classmethod
    def call_styles(cls, query: Query) -> tuple[str, ...]:
        # A relation is planned on every call, but its rows reach Arrow with one copy less.
        if query.group == "rows" or query.name.startswith("list_"):
            return ("relation", "prepared")
        return ("prepared", "execute") if query.keys else ("prepared",)

    def load(self, file_format: str) -> None:
        self._connection.execute("CREATE SCHEMA loaded")
        for table in TABLES:
            columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
            self._connection.execute(f"CREATE TABLE loaded.{table.name} ({columns})")
            self._connection.execute(f"COPY loaded.{table.name} FROM '{table.name}.{file_format}'")

    def tune(self) -> None:
        self._connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))

    def prepare(self, text: str, call_style: str) -> Statement:
        execute = self._connection.execute
        if call_style == "relation":
            return lambda parameters: self._connection.sql(text, params=parameters or None).to_arrow_table()
        if call_style == "execute":
            return lambda parameters: execute(text, parameters).to_arrow_table()
        execute(f"PREPARE timed AS {text}")
        return lambda parameters: execute(f"EXECUTE timed{arguments(parameters)}").to_arrow_table()

    def close(self) -> None:
        self._connection.close()
