"""r2rml: the W3C test cases. DuckDB runs each case's SQL script, and its tables become Parquet files."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pyoxigraph as ox

import sheafdb
from conformance import mapped, rdf, tsv
from conformance.engine import about, require_status
from conformance.model import Case, Failed

OPTIONS = "WITH {base: 'http://example.com/base/'}"

# Standard SQL that DuckDB lacks or reads otherwise. Its FLOAT has single precision, and its CHAR is not padded.
_DIALECT = re.compile(
    r"""\bX'(?P<hex>[0-9a-f]*)' | '[^']*' | "[^"]*" | (?P<float>\bFLOAT\b) | (?P<binary>\b(?:VAR)?BINARY\s*\(\d+\))""",
    re.IGNORECASE | re.VERBOSE,
)
_TABLE = re.compile(r"""CREATE\s+TABLE\s+("[^"]*"|\w+)([^;]*)""", re.IGNORECASE)
_PADDED = re.compile(r"""("[^"]*"|\w+)\s+CHAR(?:ACTER)?\s*\((\d+)\)""", re.IGNORECASE)


def _for_duckdb(token: re.Match[str]) -> str:
    if token["hex"] is not None:
        return f"from_hex('{token['hex']}')"
    return "DOUBLE" if token["float"] else "BLOB" if token["binary"] else token[0]


def write_tables(script: str, folder: Path) -> None:
    with duckdb.connect(config={"threads": 1}) as sql:
        sql.execute(_DIALECT.sub(_for_duckdb, script))
        for table, columns in _TABLE.findall(script):
            padded = ", ".join(f"rpad({name}, {width}, ' ') AS {name}" for name, width in _PADDED.findall(columns))
            rows = sql.sql(f"SELECT * {f'REPLACE ({padded})' if padded else ''} FROM {table}").to_arrow_table()
            pq.write_table(rows, folder / (table.strip('"') + ".parquet"))


def _check(script: Path, mapping: Path, output: Path | None) -> None:
    with mapped.scratch() as tables, mapped.connection() as database:
        write_tables(script.read_text(encoding="utf-8"), tables)
        if output is None:
            try:
                mapped.use_mapping(database, mapping, tables, OPTIONS)
                quads = mapped.written_quads(database)
            except sheafdb.Error as error:
                require_status(error, ())
                return
            raise Failed(f"expected an error, got {len(quads.rows)} quads")
        expected = rdf.dataset(ox.parse(path=output))
        mapped.use_mapping(database, mapping, tables, OPTIONS)
        with about("COPY GRAPH"):
            rdf.require_same(expected, mapped.written_quads(database))
        with about("SPARQL"):
            rdf.require_same(expected, mapped.queried_quads(database))


def cases(folder: Path) -> Iterator[Case]:
    for case in tsv.records(folder / "cases.tsv"):
        output = None if case["expected"] == "ERROR" else folder / case["expected"]
        yield Case(case["id"], functools.partial(_check, folder / case["database"], folder / case["mapping"], output))
