"""A join of over 50 million rows under a small memory limit: streamed, and sorted."""

import multiprocessing
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.lake.data import Lake
from bench.lake.engines import DuckDB, Sheaf
from bench.lake.workload import with_prefixes

MEMORY_LIMIT = "512MB"

# Pairs of order lines for the same small part.
GQL = """MATCH (a:Line)-[:OF_PART]->(p:Part)<-[:OF_PART]-(b:Line) WHERE p.p_size <= 14
RETURN a.l_shipdate AS shipped, b.l_linenumber AS line"""
SPARQL = """SELECT ?shipped ?line { ?a :part ?p ; :shipdate ?shipped . ?b :part ?p ; :linenumber ?line . ?p :size ?size
FILTER (?size <= 14) }"""
TOTALS = """SELECT count(*), sum((a.l_shipdate - DATE '1970-01-01') * b.l_linenumber)
FROM {lineitem} a JOIN {part} ON p_partkey = a.l_partkey JOIN {lineitem} b ON b.l_partkey = p_partkey
WHERE p_size <= 14"""


@dataclass
class BoundedRun:
    language: str
    sorted: bool
    rows: int = 0
    checksum: int = 0
    seconds: float = 0
    idle_bytes: int = 0
    """The process's peak before it connects: Python, pyarrow and the engine's code."""
    peak_bytes: int = 0
    problem: str = ""


def _peak_bytes() -> int:
    """Unlike getrusage, this does not start from the peak of the parent process."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _consume(run: BoundedRun, lake: Lake, threads: int) -> BoundedRun:
    text = with_prefixes(SPARQL) if run.language == "sparql" else GQL
    if run.sorted:
        text += " ORDER BY ?shipped ?line" if run.language == "sparql" else " ORDER BY shipped, line"
    with Sheaf(lake, threads, run.language, MEMORY_LIMIT) as session:
        run.idle_bytes, start, last = _peak_bytes(), time.perf_counter(), 0
        session.define()
        for batch in pa.RecordBatchReader.from_stream(session.start(text)):
            days, lines = (np.asarray(column).astype(np.int64) for column in batch.columns)
            run.rows += len(batch)
            run.checksum += int(days @ lines)
            if run.sorted and len(batch):
                keys = days * 8 + lines
                if keys[0] < last or (keys[1:] < keys[:-1]).any():
                    run.problem = "the rows are out of order"
                last = keys[-1]
        run.seconds, run.peak_bytes = time.perf_counter() - start, _peak_bytes()
    return run


def measure_bounded(
    lake: Lake, languages: Sequence[str], threads: int, progress: Callable[[str], None]
) -> list[BoundedRun]:
    with DuckDB(lake, threads) as peer:
        expected = peer.start(TOTALS).fetchall()[0]
    runs = []
    # The languages share the sort, so one of them runs it.
    for run in [*(BoundedRun(language, False) for language in languages), BoundedRun(languages[-1], True)]:
        progress(f"under {MEMORY_LIMIT}: {run.language}, {'sorted' if run.sorted else 'streamed'}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                run = process.submit(_consume, run, lake, threads).result()
            except Exception as error:  # Sheaf's, pyarrow's, or the death of the process.
                run.problem = str(error).partition("\n")[0] or repr(error)
        if not run.problem and (run.rows, run.checksum) != expected:
            run.problem = f"the count and checksum are {(run.rows, run.checksum)}, not {expected}"
        runs.append(run)
    return runs
