"""opengql-samples: programs that must parse. Most name graphs that do not exist, so they need not succeed."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path

import sheafdb
from conformance.engine import SYNTAX_ERROR, Engine, about, refusal, require_status
from conformance.model import Case


def _check(program: str) -> None:
    with Engine() as engine, about(program):
        answer = engine.attempt(program)
        if isinstance(answer, sheafdb.Error):
            if answer.gqlstatus == SYNTAX_ERROR:
                raise refusal(answer)
            require_status(answer, ())


def cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.rglob("*.gql")):
        yield Case(path.stem, functools.partial(_check, path.read_text()))
