"""What a suite gives the runner, and the ways in which a case can end."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


class Verdict(enum.Enum):
    PASS = "pass"
    FAIL = "fail"
    UNSUPPORTED = "unsupported"
    NOT_APPLICABLE = "not applicable"
    NOT_TRANSLATABLE = "not translatable"


class NotPassed(Exception):
    """Ends a case. Its text says why."""

    verdict: ClassVar[Verdict]


class Failed(NotPassed):
    """Sheaf's answer is not the suite's."""

    verdict = Verdict.FAIL


class Unsupported(NotPassed):
    """Sheaf says that it lacks the feature."""

    verdict = Verdict.UNSUPPORTED


class NotApplicable(NotPassed):
    """The suite itself says that the case does not judge an implementation such as Sheaf."""

    verdict = Verdict.NOT_APPLICABLE


class NotTranslatable(NotPassed):
    """The case uses a construct of another language that GQL lacks. The text names it."""

    verdict = Verdict.NOT_TRANSLATABLE


@dataclass(frozen=True)
class Case:
    name: str
    """Unique in its suite. The examples of one scenario differ only after a `#`."""
    check: Callable[[], None]
    """Returns if the case passes. It is pickled, and called in another process."""
    group: str | None = None
    """A part of the suite that is also counted apart."""
    timeout: float = 30.0


Suite = Callable[[Path], Iterable[Case]]
"""Reads the cases from the suite's folder."""


@dataclass(frozen=True)
class Outcome:
    case: Case
    verdict: Verdict
    detail: str = ""

    @property
    def differs(self) -> bool:
        return self.verdict in (Verdict.FAIL, Verdict.UNSUPPORTED)
