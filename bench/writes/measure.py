"""Times every form of every change, each time on a fresh copy of the loaded database."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from bench.answer import Comparison, digest
from bench.engines.sheaf import Sheaf
from bench.measure import FEWEST_RUNS, OUTCLASSED_FACTOR, SETUP_TIMEOUT, Limits
from bench.results import SHEAF, Attempt, WriteCase, fastest
from bench.worker import EngineError, EngineTimeoutError, Session, Worker
from bench.writes import engines
from bench.writes.workload import CASES, Case, Workload

WRITERS: dict[str, type[engines.Writer]] = {SHEAF: engines.SheafWriter, "ladybug": engines.LadybugWriter}


class Contender:
    def __init__(self, kind: type[engines.Writer], directory: Path, threads: int, limits: Limits) -> None:
        self._kind = kind
        self._loaded = directory / kind.package
        self._copy = directory / "copy"
        self._limits = limits
        self._worker = Worker(Session(Sheaf, directory, threads), directory, self._loaded.with_suffix(".log"))

    def load(self) -> None:
        self._loaded.mkdir()
        try:
            self._worker.call(SETUP_TIMEOUT, engines.load, self._kind, self._loaded / "database")
        finally:
            self._worker.stop()

    def measure(self, case: Case, tables: list[pa.Table]) -> list[Attempt]:
        attempts: list[Attempt] = []
        for name, form in self._kind.forms_of(case).items():
            best = fastest(attempts)
            try:
                attempts.append(self._repeat(Attempt(name), case, form, tables, best.seconds if best else math.inf))
            except EngineTimeoutError as error:
                attempts.append(Attempt(name, failure=str(error), stopped_after=self._limits.timeout))
            except EngineError as error:
                attempts.append(Attempt(name, failure=str(error)))
            finally:
                self._worker.stop()
                shutil.rmtree(self._copy, ignore_errors=True)
        return attempts

    def _repeat(self, attempt: Attempt, case: Case, form: engines.Form, tables: list[pa.Table], best: float) -> Attempt:
        target = (self._kind, self._copy / "database", case)
        while len(attempt.times) < min(FEWEST_RUNS, self._limits.runs):
            shutil.rmtree(self._copy, ignore_errors=True)
            shutil.copytree(self._loaded, self._copy)
            self._worker.call(SETUP_TIMEOUT, engines.open_database, *target)
            attempt.times.append(self._worker.call(self._limits.timeout, engines.change, case, form, tables))
            self._worker.stop()
            if min(attempt.times) > OUTCLASSED_FACTOR * best:
                break
        attempt.answer = self._worker.call(SETUP_TIMEOUT, engines.open_database, *target)
        return attempt


def measure_writes(
    workload: Workload, names: list[str], directory: Path, threads: int, limits: Limits, progress: Callable[[str], None]
) -> dict[str, WriteCase]:
    shutil.rmtree(directory, ignore_errors=True)
    workload.write_files(directory)
    contenders = {name: Contender(kind, directory, threads, limits) for name, kind in WRITERS.items() if name in names}
    for contender in contenders.values():
        contender.load()
    results = {}
    for case in CASES:
        progress(f"writes: {case.name}")
        tables = workload.changes(case)
        attempts = {name: contender.measure(case, tables) for name, contender in contenders.items()}
        expected = digest([workload.outcome(case)], Comparison.UNORDERED)
        results[case.name] = WriteCase(sum(map(len, tables)), case.goal, expected, attempts)
    return results
