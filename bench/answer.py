"""A digest of a result that is the same whichever Arrow types an engine picks for it."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

NULL_HASH = 0x5BD1E9955BD1E995
TOLERANCE = 1e-9


class Comparison(StrEnum):
    """What two results must share to agree."""

    ORDERED = "ordered"
    UNORDERED = "unordered"
    SETS = "sets"  # The rows in order, but the elements of their lists in any.
    COUNT = "count"  # Only the number of rows, where the query lets an engine choose them.


@dataclass(frozen=True)
class Answer:
    rows: int
    checksum: int
    # One per float column. A value is weighted by the hash of its row's other columns, which ties it to that row.
    float_sums: list[float]
    preview: str

    def agrees_with(self, other: "Answer") -> bool:
        if (self.rows, self.checksum, len(self.float_sums)) != (other.rows, other.checksum, len(other.float_sums)):
            return False
        pairs = zip(self.float_sums, other.float_sums, strict=True)
        return all(math.isclose(mine, theirs, rel_tol=TOLERANCE) for mine, theirs in pairs)


def mix(hashes: Hashes, values: Hashes) -> Hashes:
    mixed = (hashes ^ values) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return mixed ^ (mixed >> np.uint64(29))


def list_values(column: pa.ChunkedArray, as_sets: bool) -> Hashes:
    """A null list counts as empty, since that is what some engines collect from no rows."""
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    owners = np.repeat(np.arange(len(column)), lengths)
    positions = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    elements = mix(np.zeros(len(owners), np.uint64), exact_values(pc.list_flatten(column), as_sets))
    sums = np.zeros(len(column), np.uint64)
    np.add.at(sums, owners, elements if as_sets else mix(elements, positions.astype(np.uint64)))
    return sums


def exact_values(column: pa.ChunkedArray, lists_are_sets: bool) -> Hashes:
    if pa.types.is_struct(column.type):
        fields = (exact_values(field, lists_are_sets) for field in column.flatten())
        return functools.reduce(mix, fields, np.zeros(len(column), np.uint64))
    if pa.types.is_nested(column.type):
        return list_values(column, lists_are_sets)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
        codes = [zlib.crc32(text.encode()) for text in encoded.dictionary.to_pylist()]
        column = pa.array(codes, pa.int64()).take(encoded.indices)
    elif pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"))
    return np.asarray(column.cast(pa.int64()).fill_null(NULL_HASH)).astype(np.uint64)


def digest(results: Sequence[pa.Table], comparison: Comparison) -> Answer:
    """Digests the results of successive calls."""
    checksum = 0
    float_sums: dict[int, float] = {}
    preview = ""
    for call, table in enumerate(results):
        if len(table) == 0:
            continue
        preview = preview or str(list(zip(*(column[:3].to_pylist() for column in table.columns), strict=True)))
        hashes = np.full(len(table), call << 32, np.uint64)
        if comparison in (Comparison.ORDERED, Comparison.SETS):
            hashes += np.arange(len(table), dtype=np.uint64)
        floats = {}
        for position, column in enumerate(() if comparison == Comparison.COUNT else table.columns):
            if pa.types.is_floating(column.type) or (pa.types.is_decimal(column.type) and column.type.scale > 0):
                floats[position] = np.asarray(column.cast(pa.float64()).fill_null(0))
                hashes = mix(hashes, np.asarray(column.is_null()).astype(np.uint64))
            else:
                hashes = mix(hashes, exact_values(column, comparison == Comparison.SETS))
        checksum += int(hashes.sum())
        for position, values in floats.items():
            float_sums[position] = float_sums.get(position, 0) + float((values * (1 + hashes / 2.0**64)).sum())
    return Answer(sum(map(len, results)), checksum % 2**64, list(float_sums.values()), preview)
