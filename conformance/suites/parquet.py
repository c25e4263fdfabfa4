"""parquet: files from many writers. Each is read in sequence, as a virtual graph, and through filters that prune."""

from __future__ import annotations

import csv
import datetime
import decimal
import functools
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import sheafdb
from conformance import mapped, tsv
from conformance.engine import about, brief
from conformance.model import Case, Failed

_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}
_COMPARABLE = (int, float, str, bytes, decimal.Decimal, datetime.date)


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Timestamps become numbers, as Python has no year past 9999."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz)).cast(pa.int64())
    values: list[Any] = column.to_pylist()
    return values


def _rows(table: pa.Table) -> list[str]:
    """As text, in which NaN equals itself and the two zeros differ."""
    return list(map(repr, zip(*map(_values, table.columns), strict=True)))


def _require_rows(expected: Sequence[str], got: Sequence[str]) -> None:
    wanted, found = Counter(expected), Counter(got)
    if wanted != found:
        missing, extra = (brief(" ".join(rows), 400) for rows in (wanted - found, found - wanted))
        raise Failed(f"expected {len(expected)} rows, got {len(got)}\nmissing: {missing}\nextra: {extra}")


def _require_published(path: Path, got: pa.Table) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    texts = [["" if value is None else str(value) for value in _values(column)] for column in got.columns]
    _require_rows([repr(tuple(row)) for row in rows], list(map(repr, zip(*texts, strict=True))))


def _property(name: str) -> str:
    return "r.`" + name.replace("`", "``") + "`"


def _check_filters(database: sheafdb.Connection, table: pa.Table) -> None:
    """Statistics may be truncated, sorted in an old way or blind to NaN, and must lose no row."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = [value for value in _values(column) if value is not None]
        if pa.types.is_timestamp(column.type) or not all(isinstance(value, _COMPARABLE) for value in values):
            continue
        ordered = sorted(value for value in values if value == value)
        for bound in ordered[:1] + ordered[len(ordered) // 2 :][:1] + ordered[-1:]:
            for symbol, holds in _COMPARISONS.items():
                if symbol == ">=" and len(ordered) < len(values):
                    continue  # Where NaN sorts is no matter of the format.
                query = f"MATCH (r) WHERE {_property(name)} {symbol} $bound RETURN count(*)"
                expected = sum(holds(value, bound) for value in values)
                if (got := database.execute(query, {"bound": bound}).fetchall()) != [(expected,)]:
                    raise Failed(f"expected {expected} rows with {name} {symbol} {bound!r}, got {got}")


def _check(path: Path, row_count: int | None) -> None:
    expected = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    if row_count not in (None, len(expected)):
        raise Failed(f"the suite lists {row_count} rows, but pyarrow reads {len(expected)}")
    rows, published = _rows(expected), path.with_name(f"{path.stem}_expect.csv")
    columns = ", ".join(f"{_property(name)} AS c{place}" for place, name in enumerate(expected.column_names))
    with mapped.connection() as database:
        database.execute(f"CREATE VIRTUAL GRAPH g {{ NODES T FROM {mapped.quoted(path)} }}")
        database.execute("SESSION SET GRAPH g")
        for source in (f"FOR r IN read({mapped.quoted(path)})", "MATCH (r)"):
            with about(source):
                got = database.execute(f"{source} RETURN {columns}").to_arrow()
                _require_rows(rows, _rows(got))
                if published.exists():
                    _require_published(published, got)
        _check_filters(database, expected)


def cases(folder: Path) -> Iterator[Case]:
    counts = {each["file"]: int(each["rows"]) for each in tsv.records(folder / "rows.tsv") if each["rows"].isdigit()}
    for path in sorted(folder.glob("*.parquet")):
        yield Case(path.stem, functools.partial(_check, path, counts.get(path.name)))
