"""The known differences of exceptions.toml, and whether each is still needed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomllib

from conformance.model import Outcome

FILE = Path(__file__).with_name("exceptions.toml")


def _names(name: str, outcome: Outcome) -> bool:
    return name in (outcome.case.name, outcome.case.name.partition("#")[0])


@dataclass(frozen=True)
class Rule:
    reason: str
    difference: str
    """A regular expression that the report of the case must hold, so that no other fault hides behind the rule."""
    cases: Sequence[str] = ()
    """If empty, the rule is for any case with that difference."""

    def covers(self, outcome: Outcome) -> bool:
        named = not self.cases or any(_names(name, outcome) for name in self.cases)
        return outcome.differs and named and re.search(self.difference, outcome.detail, re.DOTALL) is not None


def load(file: Path = FILE) -> dict[str, list[Rule]]:
    return {suite: [Rule(**rule) for rule in rules] for suite, rules in tomllib.loads(file.read_text()).items()}


def unexplained(outcomes: Sequence[Outcome], rules: Sequence[Rule]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.differs and not any(rule.covers(outcome) for rule in rules)]


def unneeded(outcomes: Sequence[Outcome], rules: Sequence[Rule]) -> list[str]:
    """The rules and the named cases that explain nothing. A case that the data lacks is left alone."""
    found = []
    for rule in rules:
        covered = [outcome for outcome in outcomes if rule.covers(outcome)]
        if not rule.cases and not covered:
            found.append(f"the rule for /{rule.difference}/")
        for name in rule.cases:
            if any(_names(name, each) for each in outcomes) and not any(_names(name, each) for each in covered):
                found.append(name)
    return found
