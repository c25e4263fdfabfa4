"""Checks that includes point down the layers. Each argument is LAYER=USED,USED..., lowest layer first."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([\w.]+)/')
# Third-party headers that are slow to compile, and the layers that may include each.
CONFINED = {"arrow": {"lake", "flight", "server"}, "parquet": {"lake"}}


def visible_layers(arguments: list[str]) -> dict[str, set[str]]:
    visible: dict[str, set[str]] = {}
    for argument in arguments:
        layer, _, used = argument.partition("=")
        visible[layer] = {layer}.union(*(visible[lower] for lower in used.split(",") if lower))
    return visible


def violations(root: Path, visible: dict[str, set[str]]) -> Iterator[str]:
    folders = {root / "src" / layer: layer for layer in visible} | {root / "include": "the public API"}
    for folder, layer in folders.items():
        forbidden = visible.keys() - visible.get(layer, set()) | {".."}
        forbidden |= {library for library, owners in CONFINED.items() if layer not in owners}
        for path in sorted([*folder.rglob("*.h"), *folder.rglob("*.cpp")]):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
                if (match := INCLUDE.match(line)) and match[1] in forbidden:
                    yield f"{path}:{number}: error: {layer} may not include {match[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT, visible_layers(sys.argv[1:]))) or 0)
