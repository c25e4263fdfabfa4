"""Reads Gherkin features, with each example of an outline as a scenario of its own."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gherkin import Compiler, Parser


@dataclass(frozen=True)
class Step:
    text: str
    block: str
    table: list[list[str]]


@dataclass(frozen=True)
class Scenario:
    name: str
    tags: frozenset[str]
    steps: list[Step]


def _step(step: Any) -> Step:
    argument = step.get("argument", {})
    table = [[cell["value"] for cell in row["cells"]] for row in argument.get("dataTable", {}).get("rows", ())]
    return Step(step["text"].strip(), argument.get("docString", {}).get("content", ""), table)


def read(folder: Path) -> Iterator[Scenario]:
    """Names such as `match/Match1[7]#3fa2`, which stay the same when other scenarios or examples come and go."""
    for path in sorted(folder.rglob("*.feature")):
        document: Any = Parser().parse(path.read_text(encoding="utf-8"))
        for pickle in Compiler().compile(document | {"uri": str(path)}):
            steps = [_step(step) for step in pickle["steps"]]
            number = re.match(r"\[\d+\]", pickle["name"])
            name = f"{path.parent.name}/{path.stem}{number[0] if number else '[' + pickle['name'] + ']'}"
            if len(pickle["astNodeIds"]) > 1:
                name += f"#{zlib.crc32(repr(steps).encode()):08x}"
            yield Scenario(name, frozenset(tag["name"].strip("@,") for tag in pickle["tags"]), steps)
