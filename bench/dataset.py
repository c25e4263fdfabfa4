"""The generated graph as Parquet and CSV files, cached on disk."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.generate import Network
from bench.schema import EDGES, NODES, TABLES, EdgeTable, NodeTable

# Small enough that every engine can read one file on several threads.
ROW_GROUP_ROWS = 122_880


@dataclass(frozen=True)
class Dataset:
    directory: Path
    seed: int

    def _rows(self, table: NodeTable | EdgeTable) -> int:
        return int(pq.read_metadata(self.directory / f"{table.name}.parquet").num_rows)

    def node_count(self) -> int:
        return sum(map(self._rows, NODES))

    def edge_count(self) -> int:
        return sum(map(self._rows, EDGES))

    def column(self, table: str, name: str) -> pa.ChunkedArray:
        return pq.read_table(self.directory / f"{table}.parquet", columns=[name])[name]

    def warm(self, file_format: str) -> None:
        """Reads the files, so that the first engine to load them does not pay for the disk."""
        for file in self.directory.glob(f"*.{file_format}"):
            file.read_bytes()


def generator_version() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("draw.py", "generate.py", "schema.py"))
    return hashlib.sha256(b"".join(sources) + np.__version__.encode()).hexdigest()[:8]


def ensure_dataset(cache: Path, scale: float, seed: int) -> Dataset:
    directory = cache / f"scale{scale:g}-seed{seed}-{generator_version()}"
    if not directory.exists():
        unfinished = cache / f"{directory.name}.partial"
        unfinished.mkdir(parents=True, exist_ok=True)
        tables = Network(scale, seed).tables
        for table in TABLES:
            rows = tables[table.name].select(list(table.columns))
            pq.write_table(rows, unfinished / f"{table.name}.parquet", row_group_size=ROW_GROUP_ROWS)
            pyarrow.csv.write_csv(rows, unfinished / f"{table.name}.csv")
        unfinished.rename(directory)
    return Dataset(directory, seed)
