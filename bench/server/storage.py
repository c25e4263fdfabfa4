"""Times the read benchmark through a storage service, and counts its round trips without a cache."""

import os
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import sheafdb
from bench.dataset import Dataset
from bench.engines.sheaf import Sheaf
from bench.measure import Contender, Limits
from bench.parameters import draw_calls
from bench.report import table, time_cell
from bench.results import Attempt
from bench.server.process import Server, query_process
from bench.server.transport import ensure_items
from bench.workload import Query

# Workers are other processes, which find the servers in their environment.
STORAGE_URL, QUERY_URL = "SHEAF_BENCH_STORAGE", "SHEAF_BENCH_QUERY"


class ThroughStorage(Sheaf):
    """The benchmark's own process is the query process, so the storage boundary is all that differs."""

    def __init__(self, path: Path, threads: int) -> None:
        self._database = sheafdb.connect(storage=os.environ[STORAGE_URL], threads=threads)


class ThroughBoth(Sheaf):
    """A client of a query process."""

    def __init__(self, path: Path, threads: int) -> None:
        self._database = sheafdb.connect(os.environ[QUERY_URL])


def measure_reads(
    dataset: Dataset, queries: list[Query], directory: Path, limits: Limits, progress: Callable[[str], None]
) -> Iterator[str]:
    threads = len(os.sched_getaffinity(0))

    def run(kind: type[Sheaf]) -> list[Attempt]:
        progress(f"reads: {kind.__name__}")
        contender = Contender(kind, dataset, directory, threads, limits)
        try:
            if kind is Sheaf:
                contender.load("parquet", sheafdb.__version__, keep=False)
            return [contender.measure(query, draw_calls(dataset, query), None)[0] for query in queries]
        finally:
            contender.stop()

    embedded = run(Sheaf)
    with Server(directory / "database", "--role", "storage") as storage:
        os.environ.update({"SHEAF_TOKEN": storage.token, STORAGE_URL: storage.url})
        direct = run(ThroughStorage)
        with query_process(storage) as server:
            os.environ[QUERY_URL] = server.url
            both = run(ThroughBoth)

    rows = []
    for query, local, *others in zip(queries, embedded, direct, both, strict=True):
        for attempt in (local, *others):
            if not (attempt.answer and local.answer and attempt.answer.agrees_with(local.answer)):
                raise SystemExit(f"bench: {query.title}: {attempt.failure or 'the answers differ'}")
        rows.append([query.title, *(time_cell([attempt]) for attempt in (local, *others))])
    yield table(["ms", "embedded", "through storage", "through query and storage"], rows)
    rows = []
    for name, attempts in (("through storage (goal 2x)", direct), ("through query and storage", both)):
        ratios = [attempt.seconds / local.seconds for attempt, local in zip(attempts, embedded, strict=True)]
        totals = sum(attempt.seconds for attempt in attempts) / sum(local.seconds for local in embedded)
        rows.append([name, *(f"{ratio:.2f}x" for ratio in (statistics.geometric_mean(ratios), totals, max(ratios)))])
    yield table(["Warm time over embedded", "geometric mean", "total", "worst"], rows)


def count_round_trips(directory: Path, count: int) -> str:
    look_ups = "PROFILE FOR k IN range(1, $n) MATCH (r:Item {id: k}) RETURN sum(r.score)"
    with (
        Server(ensure_items(directory, count), "--role", "storage") as storage,
        sheafdb.connect(storage=storage.url, token=storage.token, cache_size=0) as database,
    ):
        rows = []
        for keys in (1, 1000, 100_000, 1_000_000):
            found = re.search(r"(\d+) round trips?", str(database.execute(look_ups, {"n": keys}).fetchall()))
            assert found
            rows.append([f"{keys:,}", found[1]])
    return table(["Keys looked up without a cache", "round trips"], rows)
