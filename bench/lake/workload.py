"""The queries of examples/tpch."""

import re
from dataclasses import dataclass
from pathlib import Path

import tomllib

from bench.answer import Comparison

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "tpch"
LIMITS = "limits"


@dataclass(frozen=True)
class Query:
    group: str
    name: str
    texts: dict[str, str]
    """By language."""
    comparison: Comparison

    @property
    def title(self) -> str:
        return f"{self.group}/{self.name}"


def _read() -> tuple[str, dict[str, dict[str, dict[str, str]]]]:
    groups = tomllib.loads((EXAMPLE / "queries.toml").read_text(encoding="utf-8"))
    return groups.pop("prefixes"), groups


def with_prefixes(sparql: str) -> str:
    return f"{_read()[0]}\n{sparql}"


def read_queries(pattern: re.Pattern[str]) -> list[Query]:
    queries = []
    for group, entries in _read()[1].items():
        for name, entry in entries.items():
            texts = {"sparql": with_prefixes(entry["sparql"]), "gql": entry["gql"], "sql": entry["sql"]}
            comparison = Comparison.ORDERED if entry.get("ordered") else Comparison.UNORDERED
            queries.append(Query(group, name, texts, Comparison.COUNT if group == LIMITS else comparison))
    return [query for query in queries if pattern.search(query.title)]
