import os
from collections.abc import Mapping
from typing import Any, Literal, final, overload

import networkx
import pandas
import polars
import pyarrow
from typing_extensions import Self

version: str

@final
class Result:
    """The complete answer of a statement. It stays readable after its database closes.

    The fetch methods and iteration share one position and give each row once. The `to_` methods give every row.
    """

    @property
    def columns(self) -> list[str]: ...
    @property
    def types(self) -> list[str]:
        """The columns' GQL types."""

    @property
    def row_count(self) -> int: ...
    @property
    def changes(self) -> int | None:
        """How many changes the statement made to nodes and edges, or None if it did not write."""

    def fetchall(self) -> list[tuple[Any, ...]]: ...
    def fetchmany(self, size: int) -> list[tuple[Any, ...]]: ...
    def fetchone(self) -> tuple[Any, ...] | None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[Any, ...]: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...
    def to_arrow(self) -> pyarrow.Table: ...
    def to_pandas(self) -> pandas.DataFrame: ...
    def to_polars(self) -> polars.DataFrame: ...
    def to_networkx(self) -> networkx.MultiDiGraph:
        """The nodes and edges found anywhere in the rows, with their properties and `_labels` as attributes."""

    def show(self, *, max_rows: int = 2000, height: int = 480) -> object:
        """In a notebook, draws the nodes and edges found in the rows."""

    def _repr_html_(self) -> str: ...

@final
class Transaction:
    """Commits when its block ends, or rolls back if the block raises."""

    def __enter__(self) -> None: ...
    def __exit__(self, exception_type: object, *rest: object) -> None: ...

@final
class Connection:
    """A session on an open database. Any thread may call it; its statements run one at a time."""

    def execute(self, statement: str, parameters: Mapping[str, object] | None = None) -> Result:
        """Runs a statement, or several separated by semicolons, and returns the last one's result."""

    @overload
    def sparql(self, query: str, *, format: None = None) -> Result:
        """Answers a SPARQL query on the session's graph, with IRIs as strings and literals as typed values."""

    @overload
    def sparql(self, query: str, *, format: Literal["json", "xml", "csv", "tsv", "ntriples", "rdfxml"]) -> str:
        """Gives the answer as a document in one of the W3C formats."""

    def transaction(self, *, read_only: bool = False) -> Transaction:
        """For `with`: the block's statements on this session happen as one. Entering waits for other writers."""

    @property
    def in_transaction(self) -> bool: ...
    def check(self) -> None:
        """Reads all of the latest commit from its files, and raises StorageError at the first damage."""

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Makes a database of the latest commit in a missing or empty directory. Writers go on meanwhile."""

    def cursor(self) -> Connection:
        """Another session on the same database, to run statements beside this one's."""

    def interrupt(self) -> None:
        """Cancels the running statement, from another thread."""

    def close(self) -> None:
        """Closes the database, or only this session if it came from `cursor()`. Open transactions roll back."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

def open_database(
    path: bytes,
    threads: int,
    memory_limit: str,
    read_only: bool,
    write_timeout_ms: int,
    timeout_ms: int,
    token: str,
    tls_roots: bytes,
    storage: str,
    cache_size: str,
    /,
) -> Connection: ...
