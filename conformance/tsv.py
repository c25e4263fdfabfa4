"""The tab-separated lists that come with the suites."""

from __future__ import annotations

import csv
from pathlib import Path


def records(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
