"""The queries, read from queries/GROUP.toml. Each table there is one query, with these fields:

gql     Sheaf's text
sql     DuckDB's forms
cypher  the forms for Ladybug, Kuzu and NeuG
keys    a node table: the query runs once for each of many keys from it, passed as $id

A field named after a peer, such as `neug`, replaces its dialect's forms for that peer; an empty list skips it.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import tomllib

GROUPS = ("patterns", "aggregates", "topk", "scans", "rows", "points")
TRAVERSAL_GROUPS = ("patterns", "aggregates")


@dataclass(frozen=True)
class Query:
    group: str
    name: str
    forms: dict[str, list[str]]  # By dialect or peer, the likely fastest first.
    keys: str | None

    @property
    def title(self) -> str:
        return f"{self.group}/{self.name}"

    @property
    def version(self) -> str:
        """Changes with anything that the peers run."""
        peers = [forms for dialect, forms in self.forms.items() if dialect != "gql"]
        return hashlib.sha256(repr((peers, self.keys)).encode()).hexdigest()[:8]

    @property
    def is_ordered(self) -> bool:
        return "ORDER BY" in self.forms["gql"][0]


def read_queries(pattern: re.Pattern[str]) -> list[Query]:
    queries = []
    for group in GROUPS:
        document = tomllib.loads((Path(__file__).parent / "queries" / f"{group}.toml").read_text(encoding="utf-8"))
        for name, entry in document.items():
            keys = entry.pop("keys", None)
            queries.append(Query(group, name, entry | {"gql": [entry["gql"]]}, keys))
    return [query for query in queries if pattern.search(query.title)]
