"""Sheaf, an embedded graph database that answers GQL and SPARQL."""

from __future__ import annotations

import os

from sheafdb import _errors, _native
from sheafdb._elements import Edge, Node, Path
from sheafdb._errors import (
    AuthenticationError,
    CancelledError,
    DataError,
    Error,
    NetworkError,
    NotSupportedError,
    QueryError,
    StorageError,
    TransactionError,
)
from sheafdb._native import Connection, Result, Transaction
from sheafdb._values import Duration

__all__ = [
    "AuthenticationError",
    "CancelledError",
    "Connection",
    "DataError",
    "Duration",
    "Edge",
    "Error",
    "NetworkError",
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
    timeout: float | None = None,
    token: str | None = None,
    tls_roots: str | os.PathLike[str] | None = None,
    storage: str | None = None,
    cache_size: str | int | None = None,
) -> Connection:
    """Opens the database directory `path`, creating it if need be, a database in memory, or a server's.

    `threads` defaults to one for each core. `memory_limit` is a number of bytes or a size such as "4GB", and defaults
    to 80% of the machine's memory. A write waits at most `write_timeout` seconds for another transaction to end, and
    a call runs for at most `timeout` seconds.

    A server is "grpc://HOST:PORT" on loopback, or "grpc+tls://HOST:PORT". `token` defaults to the variable SHEAF_TOKEN,
    and `tls_roots`, a PEM file, to the system's certificates. With `storage`, the URL of a storage service, and no
    `path`, queries run in this process, which keeps up to `cache_size` of the service's data.
    """
    if threads is not None and not 0 <= threads < 2**32:
        raise _errors.from_message("22003", f"cannot run on {threads} threads")
    if timeout is not None and not timeout > 0:
        raise _errors.from_message("22003", f"cannot run for {timeout} seconds")
    return _native.open_database(
        b"" if path == ":memory:" else _encode_path(path),
        threads or 0,
        "" if memory_limit is None else str(memory_limit),
        bool(read_only),
        _milliseconds(write_timeout),
        0 if timeout is None else max(_milliseconds(timeout), 1),
        token or "",
        _encode_path(tls_roots),
        storage or "",
        "" if cache_size is None else str(cache_size),
    )


def _encode_path(path: str | os.PathLike[str] | None) -> bytes:
    encoded = os.fsencode(path or "")
    if b"\0" in encoded:
        raise _errors.from_message("58000", "the path holds a null character")
    return encoded


def _milliseconds(seconds: float) -> int:
    if not seconds >= 0:
        raise _errors.from_message("22003", f"cannot wait for {seconds} seconds")
    return round(min(seconds * 1000, 2**32 - 1))
