"""Sheaf's own page decoder against Arrow's reader. The comparison itself is in src/lake/table_test.cpp."""

import datetime
import decimal
import itertools
import os
import random
import subprocess
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = ROOT.parent / "shared" / "data" / "parquet"
PROGRAM = Path(os.environ.get("SHEAF_SHELL", ROOT / "build/release/bin/sheaf")).with_name("lake_test")
ROWS = 2500

NULLS = {
    "required": lambda rng, row: False,
    "none": lambda rng, row: False,
    "few": lambda rng, row: rng.random() < 0.05,
    "most": lambda rng, row: rng.random() < 0.9,
    "runs": lambda rng, row: row // 333 % 2 == 0,
    "all": lambda rng, row: True,
}


def between(least, most):
    return lambda rng: rng.choice([least, most]) if rng.random() < 0.01 else rng.randint(least, most)


def decimals(kind, precision, scale):
    units = between(1 - 10**precision, 10**precision - 1)
    return kind(precision, scale), lambda rng: decimal.Decimal(f"{units(rng)}e-{scale}")


def floats(rng):
    return rng.choice([float("nan"), float("inf"), -0.0]) if rng.random() < 0.01 else rng.randint(-999, 999) / 8


def texts(rng):
    return "shared prefix"[: rng.randint(0, 13)] + "".join(rng.choices("abcé€", k=rng.choice([0, 1, 3, 30, 150])))


INTEGERS = {
    "int8": (pa.int8(), between(-128, 127)),
    "uint16": (pa.uint16(), between(0, 65535)),
    "int32": (pa.int32(), between(-(2**31), 2**31 - 1)),
    "uint32": (pa.uint32(), between(0, 2**32 - 1)),
    "int64": (pa.int64(), between(-(2**63), 2**63 - 1)),
    "uint64": (pa.uint64(), between(0, 2**64 - 1)),
    "near": (pa.int64(), between(10**15, 10**15 + 200)),
    "same": (pa.int64(), between(7, 7)),
    "date": (pa.date32(), between(-20000, 20000)),
    "time": (pa.time32("ms"), between(0, 86_399_999)),
    "duration": (pa.duration("s"), between(-(10**9), 10**9)),
}
TIMESTAMPS = {
    "millis": (pa.timestamp("ms"), between(-(10**12), 10**12)),
    "nanos": (pa.timestamp("ns", "UTC"), lambda rng: rng.randint(-(10**15), 10**15) * 1000),
    "offset": (pa.timestamp("us", datetime.timezone(datetime.timedelta(hours=2))), between(0, 10**15)),
}
FIXED = {
    "d4": decimals(pa.decimal128, 4, 1),
    "d15": decimals(pa.decimal128, 15, 2),
    "d18": decimals(pa.decimal128, 18, 12),
    "d38": decimals(pa.decimal128, 38, 5),
    "d60": decimals(pa.decimal256, 60, 20),
    "fixed": (pa.binary(14), lambda rng: rng.randbytes(14)),
    "uuid": (pa.uuid(), lambda rng: uuid.UUID(int=rng.getrandbits(128)).bytes),
}
FLOATS = {"float": (pa.float32(), floats), "double": (pa.float64(), floats)}
STRINGS = {
    "text": (pa.string(), texts),
    "few": (pa.string(), lambda rng: rng.choice(["", "one", "a string that is not inline"])),
    "bytes": (pa.binary(), lambda rng: rng.randbytes(rng.randint(0, 20))),
}
BOOLS = {"bool": (pa.bool_(), lambda rng: rng.random() < 0.3)}
NESTED = {
    "list": (pa.list_(pa.int32()), lambda rng: [rng.choice([None, 1, 2]) for _ in range(rng.randint(0, 3))]),
    "record": (pa.struct([("text", pa.string())]), lambda rng: {"text": rng.choice([None, texts(rng)])}),
}
ALL = INTEGERS | TIMESTAMPS | FIXED | FLOATS | STRINGS | BOOLS | NESTED


def encoded(encoding):
    return {"use_dictionary": False, "column_encoding": encoding}


WRITERS = [
    (ALL, {"use_dictionary": False}),
    (ALL, {}),
    (ALL, {"dictionary_pagesize_limit": 400, "store_decimal_as_integer": True}),
    (TIMESTAMPS, {"use_deprecated_int96_timestamps": True}),
    (INTEGERS | TIMESTAMPS, encoded("DELTA_BINARY_PACKED")),
    (INTEGERS | FIXED | FLOATS, encoded("BYTE_STREAM_SPLIT")),
    (STRINGS, encoded("DELTA_LENGTH_BYTE_ARRAY")),
    (STRINGS | FIXED, encoded("DELTA_BYTE_ARRAY")),
    (BOOLS, encoded("RLE")),
]


def compare(folder):
    command = [PROGRAM, "--gtest_filter=TableTest.AgreesWithArrowsReader"]
    finished = subprocess.run(command, env=os.environ | {"SHEAF_PARQUET_FILES": str(folder)}, capture_output=True)
    output = finished.stdout.decode(errors="replace")
    assert finished.returncode == 0 and "PASSED  ] 1 test" in output, output[:6000]


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="../shared/data is missing")
def test_public_files():
    compare(PUBLIC)


@pytest.mark.parametrize("nulls", NULLS)
def test_every_encoding_and_page_size(tmp_path, nulls):
    rng = random.Random(nulls)
    columns = {
        name: pa.array([None if NULLS[nulls](rng, row) else make(rng) for row in range(ROWS)], kind)
        for name, (kind, make) in ALL.items()
    }
    for number, ((names, options), version) in enumerate(itertools.product(WRITERS, ["1.0", "2.0"])):
        schema = pa.schema([pa.field(name, ALL[name][0], nullable=nulls != "required") for name in names])
        pq.write_table(
            pa.table([columns[name] for name in names], schema=schema),
            tmp_path / f"{number}.parquet",
            data_page_version=version,
            data_page_size=rng.choice([1, 700, 2**20]),
            write_batch_size=rng.choice([7, 100, 1024]),
            row_group_size=rng.choice([ROWS, 1100]),
            compression=rng.choice(["none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
            write_page_index=rng.random() < 0.5,
            write_page_checksum=rng.random() < 0.5,
            **options,
        )
    compare(tmp_path)


def test_indexes_of_every_width(tmp_path):
    rng = random.Random(1)
    for bits in range(1, 19):
        rows = 2**bits if bits > 10 else 1500
        values = [rng.randrange(2**bits) for _ in range(rows)]
        names = ["a"] if bits > 10 else "abcdefghij"
        pq.write_table(
            pa.table(dict.fromkeys(names, values)), tmp_path / f"{bits}.parquet", dictionary_pagesize_limit=2**22
        )
    compare(tmp_path)
