"""iceberg: tables from Spark and other writers, with the answers that DuckDB's tests expect.

Sheaf reads each table that a query scans, and DuckDB runs the rest of the SQL over those rows. Each table is also read
as a virtual graph, whole and through filters that prune, and the two readings must agree.
"""

from __future__ import annotations

import functools
import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from conformance import mapped
from conformance.engine import brief
from conformance.model import Case, Failed, NotApplicable

_SCAN = re.compile(r"iceberg_scan\('([^']*)'([^)]*)\)", re.IGNORECASE)
_DUCKDB_ONLY = re.compile(r"duckdb_logs|iceberg_metadata|iceberg_snapshots|filename|TEST_DIR|overlap_|jitter_", re.I)
_SETUP = re.compile(r"set (timezone|calendar)|attach ':memory:'|create (schema|view|table)", re.IGNORECASE)
_QUOTED_BYTES = re.compile(r"'((?:\\\\x[0-9A-F]{2})+)'")
_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}

_SIXTH_QUERY = """
    MATCH (r) WHERE r.l_shipdate >= DATE '1994-01-01' AND r.l_shipdate < DATE '1995-01-01'
      AND r.l_discount >= 0.05 AND r.l_discount <= 0.07 AND r.l_quantity < 24
    RETURN sum(r.l_extendedprice * r.l_discount)"""


def _require_rows(expected: Sequence[Any], got: Sequence[Any]) -> None:
    wanted, found = Counter(map(repr, expected)), Counter(map(repr, got))
    if wanted != found:
        missing, extra = (brief(" ".join(rows), 900) for rows in (wanted - found, found - wanted))
        raise Failed(f"expected {len(expected)} rows, got {len(got)}\nmissing: {missing}\nextra: {extra}")


def _read(location: Path) -> pa.Table:
    with mapped.connection() as database:
        records = database.execute(f"FOR r IN read({mapped.quoted(location)}) RETURN r").to_arrow().column(0)
    return pa.Table.from_arrays(records.flatten(), names=[field.name for field in records.type])


def _query_graph(location: Path, queries: Sequence[tuple[str, dict[str, object]]]) -> list[pa.Table]:
    with mapped.connection() as database:
        database.execute(f"CREATE VIRTUAL GRAPH g {{ NODES T FROM {mapped.quoted(location)} }}")
        database.execute("SESSION SET GRAPH g")
        return [database.execute(query, parameters).to_arrow() for query, parameters in queries]


def _check_graph(location: Path) -> None:
    table = _read(location)
    counts: list[tuple[str, dict[str, object], int]] = [("TRUE", {}, len(table))]
    for name, column in zip(table.column_names, table.columns, strict=True):
        counts.append((f"r.`{name}` IS NULL", {}, column.null_count))
        if pa.types.is_nested(column.type):
            continue
        values = sorted(column.drop_null().to_pylist())
        for bound in values[:1] + values[len(values) // 2 :][:1] + values[-1:]:
            for symbol, holds in _COMPARISONS.items():
                counts.append((f"r.`{name}` {symbol} $x", {"x": bound}, sum(holds(each, bound) for each in values)))
    columns = ", ".join(f"r.`{name}` AS `{name}`" for name in table.column_names)
    queries = [(f"MATCH (r) WHERE {condition} RETURN count(*)", bound) for condition, bound, _ in counts]
    whole, *answers = _query_graph(location, [(f"MATCH (r) RETURN {columns}", {}), *queries])
    _require_rows(table.to_pylist(), whole.to_pylist())
    for (condition, parameters, expected), answer in zip(counts, answers, strict=True):
        if (got := answer[0][0].as_py()) != expected:
            raise Failed(f"expected {expected} rows with {condition} for {parameters}, got {got}")


def _check_query(folder: Path, setup: Sequence[str], query: str, expected: Sequence[str]) -> None:
    if found := _DUCKDB_ONLY.search(query):
        raise NotApplicable(f"it checks DuckDB's {found[0]}")
    sql = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})

    def scan(call: re.Match[str]) -> str:
        location = folder / call[1][call[1].index("data/") :]
        if version := re.search(r"version\s*=\s*'([^']*)'", call[2]):
            location /= f"metadata/{version[1]}.metadata.json"
        name = f"scan{abs(hash(location))}"
        sql.register(name, _read(location))
        return name

    for statement in setup:
        sql.execute(_SCAN.sub(scan, statement))
    answer = sql.sql(_SCAN.sub(scan, query))
    types = [str(kind) for kind in answer.types]
    rows = answer.project("coalesce(CAST(COLUMNS(*) AS VARCHAR), 'NULL')").fetchall()
    _require_rows([_cells(row.split("\t"), types) for row in expected], [_cells(row, types) for row in rows])


def _cells(texts: Sequence[str], types: Sequence[str]) -> list[object]:
    """DuckDB's runner compares floats as values of the column's type, and not every version quotes nested bytes."""
    cells: list[object] = []
    for text, kind in zip(texts, types, strict=True):
        if kind in ("FLOAT", "DOUBLE") and text != "NULL":
            cells.append(pa.scalar(float(text), kind.lower()).as_py())
        else:
            cells.append(_QUOTED_BYTES.sub(lambda found: found[1].replace("\\\\", "\\"), text))
    return cells


def _queries(folder: Path, script: Path) -> Iterator[Case]:
    setup: list[str] = []
    number = 0
    for block in re.split(r"\n\s*\n", script.read_text(encoding="utf-8")):
        kind, *lines = [line for line in block.splitlines() if line and not line.startswith(("#", "onlyif"))] or [""]
        text, _, rows = "\n".join(lines).partition("\n----")
        if kind == "statement ok" and _SETUP.match(text) and not _DUCKDB_ONLY.search(text):
            setup.append(text)
        elif kind.startswith("query"):
            number += 1
            check = functools.partial(_check_query, folder, tuple(setup), text, rows.splitlines()[1:])
            yield Case(f"{script.stem}#{number}", check)


def _check_published_rows(table: Path, results: Path) -> None:
    expected = pq.read_table(results, coerce_int96_timestamp_unit="us")
    got = _read(table)
    _require_rows(expected.cast(got.schema).to_pylist(), got.to_pylist())


def _check_revenue(table: Path) -> None:
    (published,) = re.findall(r"revenue=Decimal\('([\d.]+)'\)", (table / "README.md").read_text())
    (answer,) = _query_graph(table, [(_SIXTH_QUERY, {})])
    _require_rows([Decimal(published)], answer[0].to_pylist())


def cases(folder: Path) -> Iterator[Case]:
    for script in sorted(folder.glob("expected/*.test")):
        yield from _queries(folder, script)
    for table in sorted({file.parents[1] for file in folder.glob("data/**/metadata/*.metadata.json")}):
        yield Case(f"graph/{table.relative_to(folder / 'data')}", functools.partial(_check_graph, table))
        if (results := table.parent / "expected_results" / "last" / "data").is_dir():
            yield Case(f"rows/{table.parent.name}", functools.partial(_check_published_rows, table, results))
        if table.name == "lineitem_iceberg":
            yield Case("revenue/lineitem_iceberg", functools.partial(_check_revenue, table))
