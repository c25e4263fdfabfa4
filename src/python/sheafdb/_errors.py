"""The exceptions, one class for each kind of GQLSTATUS that a caller may want to handle apart."""

from __future__ import annotations


class Error(Exception):
    """Any failure that Sheaf reports. Its text is the whole report: status, message, place and hint."""

    subject: str | None = None
    """The name that the error is about, as it was written."""
    subject_kind: str | None = None
    """What that names, such as "variable" or "label"."""
    schema: str | None = None
    """The session's current schema."""
    position: int | None = None
    """Where in the statement the error lies, in bytes of UTF-8."""

    def __init__(self, report: str, gqlstatus: str) -> None:
        super().__init__(report, gqlstatus)
        self.gqlstatus = gqlstatus

    def __str__(self) -> str:
        return str(self.args[0])


class QueryError(Error):
    """The statement is malformed or names something that does not exist."""


class DataError(Error):
    """A value is invalid, or a change breaks a key, an edge or the graph type."""


class NotSupportedError(Error):
    """The feature is not built."""


class StorageError(Error):
    """A file is locked, unreadable, unwritable or damaged."""


class TransactionError(Error):
    """The statement does not suit the state of the transaction, or another commit got in its way."""


class CancelledError(Error):
    """`interrupt()`, `close()` or a time limit stopped the statement."""


class NetworkError(Error):
    """A server or storage service cannot be reached, or was lost. With status 08007, a commit may have happened."""


class AuthenticationError(Error):
    """The token is missing or wrong."""


_BY_STATUS: dict[str, type[Error]] = {
    "08006": NetworkError,
    "08007": NetworkError,
    "08P01": NetworkError,
    "22": DataError,
    "25": TransactionError,
    "28": AuthenticationError,
    "2D": TransactionError,
    "40": TransactionError,
    "42": QueryError,
    "51": NotSupportedError,
    "52": DataError,
    "55": StorageError,
    "57": CancelledError,
    "58": StorageError,
    "G1": DataError,
    "G2": DataError,
}


def from_status(gqlstatus: str, report: str) -> Error:
    return (_BY_STATUS.get(gqlstatus) or _BY_STATUS.get(gqlstatus[:2], Error))(report, gqlstatus)


def from_message(gqlstatus: str, message: str) -> Error:
    """An error found on the Python side, worded like the engine's."""
    return from_status(gqlstatus, f"error[{gqlstatus}]: {message}")
