"""Times first and later runs, and checks each answer against DuckDB's."""

import functools
import math
import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from bench.answer import Answer, Comparison, digest
from bench.lake.data import Lake
from bench.lake.engines import DuckDB, Session, Sheaf
from bench.lake.workload import Query

PEER = "sql"
LANGUAGES = ("sparql", "gql")


@dataclass(frozen=True)
class Limits:
    threads: int
    runs: int
    time_cap: float
    timeout: float


@dataclass
class Timing:
    """One query in one language on one lake, in seconds."""

    first: float = math.inf
    later: float = math.inf
    rows: int = 0
    problem: str = ""


@dataclass
class Judge:
    """The first answer that it sees for a query is the right one, so DuckDB runs first."""

    lake: Lake
    threads: int
    _expected: dict[str, Answer] = field(default_factory=dict)
    _chosen: dict[str, list[tuple[Timing, pa.Table]]] = field(default_factory=dict)

    def check(self, query: Query, timing: Timing, table: pa.Table) -> None:
        answer = digest([table], query.comparison)
        expected = self._expected.setdefault(query.title, answer)
        timing.rows = answer.rows
        if not answer.agrees_with(expected):
            timing.problem = f"{answer.rows} rows {answer.preview}, not {expected.rows} rows {expected.preview}"
        elif query.comparison == Comparison.COUNT:
            self._chosen.setdefault(query.texts[PEER], []).append((timing, table))

    def check_chosen_rows(self) -> None:
        """Under a LIMIT without an order, an engine may choose any rows of the whole answer, each once."""
        with DuckDB(self.lake, self.threads) as peer:
            for sql, results in self._chosen.items():
                whole = re.sub(r"LIMIT \d+\s*$", "", sql)
                lines = [line for _, table in results for line in table.column(0).to_pylist()]
                peer.connection.register("chosen", pa.table({"line": pa.array(lines, pa.string())}))
                allowed = set(_rows(peer.fetch(f"FROM ({whole}) whole(line) SEMI JOIN chosen USING (line)")))
                for timing, table in results:
                    if len(allowed.intersection(_rows(table))) != len(table):
                        timing.problem = "some rows are repeated, or are not in the whole answer"


def _rows(table: pa.Table) -> list[tuple[object, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _timed(session: Session, text: str, timeout: float, define: bool) -> tuple[float, pa.Table]:
    with session.deadline(timeout):
        start = time.perf_counter()
        if define:
            session.define()
        table = session.fetch(text)
        return time.perf_counter() - start, table


def _first_run(connect: Callable[[], Session], text: str, timeout: float) -> tuple[float, pa.Table]:
    with connect() as session:
        return _timed(session, text, timeout, define=True)


def _median(run: Callable[[], tuple[float, pa.Table]], limits: Limits) -> tuple[float, pa.Table]:
    times: list[float] = []
    while len(times) < limits.runs and sum(times) < limits.time_cap:
        table = None  # The last result's memory is given back before the clock starts.
        seconds, table = run()
        times.append(seconds)
    return statistics.median(times), table


def _measure_language(language: str, queries: Sequence[Query], judge: Judge, limits: Limits) -> dict[str, Timing]:
    def connect(caches: bool = False) -> Session:
        if language == PEER:
            return DuckDB(judge.lake, limits.threads, caches)
        return Sheaf(judge.lake, limits.threads, language)

    timings = {query.title: Timing() for query in queries}

    def attempt(query: Query, run: Callable[[], tuple[float, pa.Table]]) -> float:
        timing = timings[query.title]
        if timing.problem:
            return math.inf
        try:
            seconds, table = _median(run, limits)
            judge.check(query, timing, table)
        except Exception as error:  # Each engine has errors of its own.
            timing.problem = str(error).partition("\n")[0] or repr(error)
            return math.inf
        return seconds

    for query in queries:
        first_run = functools.partial(_first_run, connect, query.texts[language], limits.timeout)
        timings[query.title].first = attempt(query, first_run)
    working = [query for query in queries if not timings[query.title].problem]
    if working:
        with connect(caches=True) as session:
            session.define()
            runs = [
                functools.partial(_timed, session, query.texts[language], limits.timeout, False) for query in working
            ]
            for run in runs:
                run()
            for query, run in zip(working, runs, strict=True):
                timings[query.title].later = attempt(query, run)
    return timings


def measure(
    lake: Lake, languages: Sequence[str], queries: Sequence[Query], limits: Limits, progress: Callable[[str], None]
) -> dict[str, dict[str, Timing]]:
    """By language, then by title."""
    judge = Judge(lake, limits.threads)
    timings = {}
    for language in (PEER, *languages):
        progress(f"{lake.format}: {language}")
        timings[language] = _measure_language(language, queries, judge, limits)
    judge.check_chosen_rows()
    return timings
