"""gtfs-madrid: the row count of each query, over the feed as typed Parquet and as the CSV files themselves."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import duckdb

from conformance import mapped, tsv
from conformance.model import Case, Failed


def write_tables(suite: Path, folder: Path) -> None:
    types: dict[str, dict[str, str]] = defaultdict(dict)
    for column in tsv.records(suite / "columns.tsv"):
        # MySQL's integers carry a display width, and some distances have more digits than their type allows.
        declared = re.sub(r"(?<=int)\(\d+\)", "", column["type"])
        types[column["table"]][column["column"]] = re.sub(r"(?<=decimal\()\d+", "38", declared)
    with duckdb.connect(config={"threads": 1}) as sql:
        for table, columns in types.items():
            rows = sql.read_csv(str(suite / "csv" / f"{table}.csv"), header=True, dtype=columns)
            rows.write_parquet(str(folder / f"{table}.parquet"))


def _check(suite: Path, query: str, expected: int, typed: bool) -> None:
    with mapped.scratch() as folder, mapped.connection() as database:
        if typed:
            write_tables(suite, folder)
        mapped.use_mapping(database, suite / "gtfs-rdb.r2rml.ttl", folder if typed else suite / "csv")
        rows = len(database.sparql((suite / "queries" / f"{query}.rq").read_text(encoding="utf-8")).to_arrow())
    if rows != expected:
        raise Failed(f"expected {expected} rows, got {rows}")


def cases(folder: Path) -> Iterator[Case]:
    for form in ("parquet", "csv"):
        for count in tsv.records(folder / "expected-row-counts.tsv"):
            check = functools.partial(_check, folder, count["query"], int(count["rows"]), form == "parquet")
            yield Case(f"{count['query']}#{form}", check, form)
