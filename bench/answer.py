"""A digest of a result that is the same whichever Arrow types an engine picks for it."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

NULL_HASH = 0x5BD1E9955BD1E995
TOLERANCE = 1e-9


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


def exact_values(column: pa.ChunkedArray) -> Hashes:
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
        codes = [zlib.crc32(text.encode()) for text in encoded.dictionary.to_pylist()]
        column = pa.array(codes, pa.int64()).take(encoded.indices)
    elif pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"))
    return np.asarray(column.cast(pa.int64()).fill_null(NULL_HASH)).astype(np.uint64)


def digest(results: Sequence[pa.Table], ordered: bool) -> Answer:
    """Digests the results of successive calls. The order of rows within one counts only if `ordered`."""
    checksum = 0
    float_sums: dict[int, float] = {}
    preview = ""
    for call, table in enumerate(results):
        if len(table) == 0:
            continue
        preview = preview or str(list(zip(*(column[:3].to_pylist() for column in table.columns), strict=True)))
        hashes = np.full(len(table), call << 32, np.uint64)
        if ordered:
            hashes += np.arange(len(table), dtype=np.uint64)
        floats = {}
        for position, column in enumerate(table.columns):
            if pa.types.is_floating(column.type):
                floats[position] = np.asarray(column.fill_null(0))
                hashes = mix(hashes, np.asarray(column.is_null()).astype(np.uint64))
            else:
                hashes = mix(hashes, exact_values(column))
        checksum += int(hashes.sum())
        for position, values in floats.items():
            float_sums[position] = float_sums.get(position, 0) + float((values * (1 + hashes / 2.0**64)).sum())
    return Answer(sum(map(len, results)), checksum % 2**64, list(float_sums.values()), preview)
