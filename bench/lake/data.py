"""TPC-H from tpchgen-cli as Parquet files, and the same rows as Iceberg tables from pyiceberg."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

FORMATS = ("parquet", "iceberg")
TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")


@dataclass(frozen=True)
class Lake:
    format: str
    folder: Path
    files: dict[str, list[str]]
    """Each table's Parquet files. For Iceberg, those of the current snapshot."""


def _write_parquet(folder: Path, scale: float) -> dict[str, list[str]]:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", f"{scale:g}", "--output-dir", folder], check=True, capture_output=True)
    return {table: [str(folder / f"{table}.parquet")] for table in TABLES}


def _write_iceberg(folder: Path, source: Lake) -> dict[str, list[str]]:
    catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=str(folder))
    catalog.create_namespace("tpch")
    files = {}
    for name in TABLES:
        rows = pq.read_table(source.files[name])
        fields = [field.with_type(pa.string()) if field.type == pa.string_view() else field for field in rows.schema]
        rows = rows.cast(pa.schema(fields))
        table = catalog.create_table(f"tpch.{name}", rows.schema, location=str(folder / name))
        table.append(rows)
        files[name] = sorted(task.file.file_path for task in table.scan().plan_files())
    return files


def ensure_lake(directory: Path, scale: float, file_format: str) -> Lake:
    folder = directory / f"tpch-sf{scale:g}" / file_format
    listing = folder / "files.json"  # Written last, so it marks a complete folder.
    if not listing.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if file_format == "parquet":
            files = _write_parquet(folder, scale)
        else:
            files = _write_iceberg(folder, ensure_lake(directory, scale, "parquet"))
        listing.write_text(json.dumps(files))
    return Lake(file_format, folder, json.loads(listing.read_text()))
