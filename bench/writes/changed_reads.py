"""Sheaf's read benchmark on a graph of which 1% has changed since its last checkpoint."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.dataset import ROW_GROUP_ROWS, Dataset
from bench.engines.sheaf import Sheaf, node_labels
from bench.measure import Contender, Limits
from bench.parameters import draw_calls
from bench.results import ChangedRead
from bench.schema import EDGES, NODES, EdgeTable
from bench.workload import Query

SHARE = 0.01

Statements = list[tuple[str, dict[str, str]]]


def pick(rows: pa.Table, random: np.random.Generator) -> pa.Array:
    return pa.array(random.choice(len(rows), int(np.ceil(SHARE * len(rows))), replace=False))


def change_nodes(rows: pa.Table, random: np.random.Generator) -> tuple[pa.Table, pa.Table]:
    """The whole table afterwards, in its order, and the changed rows: each takes all the properties of another."""
    chosen = pick(rows, random)
    donors = np.arange(len(rows))
    donors[chosen] = random.integers(0, len(rows), len(chosen))
    after = rows.take(donors).set_column(0, "id", rows["id"])
    return after, after.take(chosen)


def change_edges(table: EdgeTable, rows: pa.Table, random: np.random.Generator) -> tuple[pa.Table, pa.Table, pa.Table]:
    """The whole table afterwards, the deleted edges, and the new ones, which keep a to-one table to-one."""
    deleted = rows.take(pick(rows, random))
    end = "src" if table.multiplicity == "ONE_MANY" else "dst"
    others = rows[end].take(random.integers(0, len(rows), len(deleted)))
    inserted = deleted.set_column(deleted.column_names.index(end), end, others)
    kept = rows.join(deleted.select(["src", "dst"]), ["src", "dst"], join_type="left anti")
    return pa.concat_tables([kept, inserted]), deleted, inserted


def write_changes(dataset: Dataset, directory: Path) -> Statements:
    """Writes the files of the changed graph, and returns the statements that make it out of the original."""
    shutil.rmtree(directory, ignore_errors=True)
    (directory / "changes").mkdir(parents=True)
    random = np.random.default_rng(dataset.seed)
    statements: Statements = []

    def add(text: str, rows: pa.Table) -> None:
        file = directory / "changes" / f"{len(statements)}.parquet"
        pq.write_table(rows, file)
        statements.append((text, {"file": str(file)}))

    for nodes in NODES:
        after, changed = change_nodes(pq.read_table(dataset.directory / f"{nodes.name}.parquet"), random)
        pq.write_table(after, directory / f"{nodes.name}.parquet", row_group_size=ROW_GROUP_ROWS)
        add(f"COPY NODES {node_labels(nodes)} FROM $file ON CONFLICT UPDATE", changed)
    for edges in EDGES:
        after, deleted, inserted = change_edges(
            edges, pq.read_table(dataset.directory / f"{edges.name}.parquet"), random
        )
        pq.write_table(after, directory / f"{edges.name}.parquet", row_group_size=ROW_GROUP_ROWS)
        source, destination = f"(a:{edges.source} {{id: r.src}})", f"(b:{edges.destination} {{id: r.dst}})"
        add(f"FOR r IN read($file) MATCH {source}-[e:{edges.label}]->{destination} DELETE e", deleted)
        properties = ", ".join(f"{name}: r.{name}" for name in edges.properties)
        edge = f"[:{edges.label} {{{properties}}}]" if properties else f"[:{edges.label}]"
        add(f"FOR r IN read($file) MATCH {source}, {destination} INSERT (a)-{edge}->(b)", inserted)
    return statements


def measure_changed_reads(
    dataset: Dataset,
    queries: list[Query],
    directory: Path,
    threads: int,
    limits: Limits,
    progress: Callable[[str], None],
) -> dict[str, ChangedRead]:
    statements = write_changes(dataset, directory / "graph")
    clean = Contender(Sheaf, Dataset(directory / "graph", dataset.seed), directory / "clean", threads, limits)
    changed = Contender(Sheaf, dataset, directory / "changed", threads, limits)
    try:
        for contender in (clean, changed):
            contender.load("parquet", "", keep=False)
        # It stays open, which keeps checkpoints away from the changes.
        changed.execute("START TRANSACTION", {})
        for text, parameters in statements:
            changed.execute(text, parameters)
        reads = {}
        for query in queries:
            progress(f"after changes: {query.title}")
            calls = draw_calls(dataset, query)
            reads[query.title] = ChangedRead(*(side.measure(query, calls, None)[0] for side in (clean, changed)))
        return reads
    finally:
        clean.stop()
        changed.stop()
