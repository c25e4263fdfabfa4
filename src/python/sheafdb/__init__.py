"""Sheaf, an embedded graph database that answers GQL and SPARQL."""

from __future__ import annotations

import os

from sheafdb import _errors, _native
from sheafdb._elements import Edge, Node, Path
from sheafdb._errors import (
    CancelledError,
    DataError,
    Error,
    NotSupportedError,
    QueryError,
    StorageError,
    TransactionError,
)
from sheafdb._native import Connection, Result, Transaction
from sheafdb._values import Duration

__all__ = [
    "CancelledError",
    "Connection",
    "DataError",
    "Duration",
    "Edge",
    "Error",
    "Node",
    "NotSupportedError",
    "Path",
    "QueryError",
    "Result",
    "StorageError",
    "Transaction",
    "TransactionError",
    "connect",
]
__version__: str = _native.version


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    memory_limit: str | int | None = None,
    read_only: bool = False,
    write_timeout: float = 30.0,
) -> Connection:
    """Opens the database directory `path`, creating it if need be, or a database in memory.

    `threads` defaults to one for each core. `memory_limit` is a number of bytes or a size such as "4GB", and defaults
    to 80% of the machine's memory. A write waits at most `write_timeout` seconds for another transaction to end.
    """
    directory = b"" if path in (None, ":memory:") else os.fsencode(path or "")
    if b"\0" in directory:
        raise _errors.from_message("58000", "the path holds a null character")
    if threads is not None and not 0 <= threads < 2**32:
        raise _errors.from_message("22003", f"cannot run on {threads} threads")
    if not write_timeout >= 0:
        raise _errors.from_message("22003", f"cannot wait for {write_timeout} seconds")
    timeout_ms = round(min(write_timeout * 1000, 2**32 - 1))
    limit = "" if memory_limit is None else str(memory_limit)
    return _native.open_database(directory, threads or 0, limit, bool(read_only), timeout_ms)
