"""A fresh database for one case, whose errors become verdicts."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping

import sheafdb
from conformance.model import Failed, NotPassed, Unsupported

SYNTAX_ERROR = "42001"
NOT_SUPPORTED = "51000"

Parameters = Mapping[str, object] | None


def brief(text: str, width: int = 700) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[:width] + "..."


def refusal(error: sheafdb.Error, context: str = "") -> NotPassed:
    kind = Unsupported if error.gqlstatus == NOT_SUPPORTED else Failed
    return kind(f"{context}got {brief(str(error).splitlines()[0])}")


def require_status(error: sheafdb.Error, statuses: Collection[str]) -> None:
    """A status may be given by its class alone. With none given, any of ISO's will do."""
    expected = error.gqlstatus.startswith(tuple(statuses)) if statuses else not error.gqlstatus.startswith("5")
    if not expected:
        raise refusal(error, f"expected error {' or '.join(statuses) or 'of ISO'}, ")


@contextlib.contextmanager
def about(statement: str) -> Iterator[None]:
    """Adds the statement to the report of a case that ends in the block."""
    try:
        yield
    except NotPassed as ending:
        ending.add_note(f"in: {brief(statement)}")
        raise


class Engine(contextlib.AbstractContextManager["Engine"]):
    def __init__(self) -> None:
        self._connection = sheafdb.connect(threads=2, memory_limit="2GB")

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def attempt(self, statement: str, parameters: Parameters = None) -> sheafdb.Result | sheafdb.Error:
        try:
            return self._connection.execute(statement, parameters)
        except sheafdb.Error as error:
            return error

    def run(self, statement: str, parameters: Parameters = None) -> sheafdb.Result:
        """Runs a statement that must succeed."""
        with about(statement):
            return succeeded(self.attempt(statement, parameters))


def succeeded(answer: sheafdb.Result | sheafdb.Error) -> sheafdb.Result:
    if isinstance(answer, sheafdb.Error):
        raise refusal(answer)
    return answer


def failed(answer: sheafdb.Result | sheafdb.Error, statuses: Collection[str]) -> sheafdb.Error:
    if not isinstance(answer, sheafdb.Error):
        expected = f"error {' or '.join(statuses)}" if statuses else "an error"
        raise Failed(f"expected {expected}, got the rows {brief(str(answer.fetchall()), 200)}")
    require_status(answer, statuses)
    return answer
