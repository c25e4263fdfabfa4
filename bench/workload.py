"""The queries, read from queries/GROUP.toml. Each table there is one query, with these fields:

gql      Sheaf's text; without it, that of examples/GROUP/NAME.gql
sql      DuckDB's forms
cypher   the forms for Ladybug, Kuzu and NeuG
calls    how many sets of parameters one timing covers; parameters.py draws them by their names
keys     the node table that $id is a key of
compare  a value of answer.Comparison; by default the order of rows counts if the text has ORDER BY

A field named after a peer, such as `neug`, replaces its dialect's forms for that peer; an empty list skips it.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib

from bench.answer import Comparison

GROUPS = ("patterns", "aggregates", "topk", "scans", "rows", "points", "snb", "paths")
EXAMPLES = Path(__file__).parent.parent / "examples"


@dataclass(frozen=True)
class Query:
    group: str
    name: str
    forms: dict[str, list[str]]  # By dialect or peer, the likely fastest first.
    calls: int
    keys: str | None
    comparison: Comparison

    @property
    def title(self) -> str:
        return f"{self.group}/{self.name}"

    @property
    def parameters(self) -> list[str]:
        return sorted(set(re.findall(r"\$(\w+)", self.forms["gql"][0])))

    @property
    def version(self) -> str:
        """Changes with anything that the peers run."""
        peers = [forms for dialect, forms in self.forms.items() if dialect != "gql"]
        draws = Path(__file__).with_name("parameters.py").read_text(encoding="utf-8")
        return hashlib.sha256(repr((peers, self.calls, self.keys, self.comparison, draws)).encode()).hexdigest()[:8]


def read_query(group: str, name: str, entry: dict[str, Any]) -> Query:
    gql = entry.pop("gql", None) or (EXAMPLES / group / f"{name}.gql").read_text(encoding="utf-8")
    comparison = Comparison(entry.pop("compare", "ordered" if "ORDER BY" in gql else "unordered"))
    calls, keys = entry.pop("calls", 1), entry.pop("keys", None)
    return Query(group, name, entry | {"gql": [gql]}, calls, keys, comparison)


def read_queries(pattern: re.Pattern[str]) -> list[Query]:
    queries = []
    for group in GROUPS:
        document = tomllib.loads((Path(__file__).parent / "queries" / f"{group}.toml").read_text(encoding="utf-8"))
        queries += [read_query(group, name, entry) for name, entry in document.items()]
    return [query for query in queries if pattern.search(query.title)]
