"""Loads one engine and times its queries."""

import hashlib
import json
import math
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.dataset import Dataset
from bench.engines.engine import Engine, Parameters
from bench.results import Attempt, Load, fastest
from bench.worker import EngineError, EngineTimeoutError, Session, Worker
from bench.workload import Query

FEWEST_RUNS = 3
SETUP_TIMEOUT = 1800.0

# A peer's form is outclassed once it takes this many times as long as the best peer so far, plus an allowance in
# seconds. It cannot affect a ratio, so it is not repeated, and after the longest allowance it is stopped.
OUTCLASSED_FACTOR = 3
COLD_ALLOWANCE = 0.5
NOISE_ALLOWANCE = 0.05
STOP_ALLOWANCE = 1.5


@dataclass(frozen=True)
class Limits:
    runs: int
    time_cap: float
    timeout: float


def adapters_version() -> str:
    files = sorted(file for file in (Path(__file__).parent / "engines").iterdir() if file.is_file())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Contender:
    def __init__(self, kind: type[Engine], dataset: Dataset, directory: Path, threads: int, limits: Limits) -> None:
        self._kind = kind
        self._dataset = dataset
        self._directory = directory
        self._threads = threads
        self._limits = limits
        session = Session(kind, directory / "database", threads)
        self._worker = Worker(session, dataset.directory, directory.with_suffix(".log"))

    def stop(self) -> None:
        self._worker.stop()

    def load(self, file_format: str, version: str, keep: bool) -> Load:
        file_format = self._kind.only_format or file_format
        record = self._directory.with_suffix(".json")
        recipe = [version, file_format, self._threads, adapters_version()]
        if keep and record.exists() and self._directory.exists():
            kept = json.loads(record.read_text())
            if kept["recipe"] == recipe:
                return Load(**kept["load"] | {"reused": True})

        record.unlink(missing_ok=True)
        self._directory.with_suffix(".log").unlink(missing_ok=True)
        shutil.rmtree(self._directory, ignore_errors=True)
        self._directory.mkdir(parents=True)
        self._dataset.warm(file_format)
        seconds = self._worker.call(SETUP_TIMEOUT, Session.load, file_format)
        load = Load(file_format, seconds, self._disk_bytes())
        self._worker.call(SETUP_TIMEOUT, Session.tune)
        self.stop()
        record.write_text(json.dumps({"recipe": recipe, "load": asdict(load)}))
        return load

    def _disk_bytes(self) -> int:
        """Allocated blocks, so that holes are free and a hard-linked file counts once."""
        files = (file.stat() for file in self._directory.rglob("*") if file.is_file())
        return 512 * sum({file.st_ino: file.st_blocks for file in files}.values())

    def execute(self, text: str, parameters: Parameters) -> None:
        self._worker.call(SETUP_TIMEOUT, Session.text_of, text, parameters)

    def profile(self, query: Query, parameters: Parameters) -> str:
        text = f"PROFILE {self._kind.forms(query)[0]}"
        try:
            return self._worker.call(self._limits.timeout, Session.text_of, text, parameters)
        except EngineError as error:
            return str(error)

    def measure(self, query: Query, calls: list[Parameters], best_peer: float | None) -> list[Attempt]:
        """Tries every form. With `best_peer` None, none is cut short for being outclassed."""
        attempts: list[Attempt] = []
        for number, text in enumerate(self._kind.forms(query), 1):
            for call_style in self._kind.call_styles(query):
                own = fastest(attempts)
                to_beat = math.inf if best_peer is None else min(best_peer, own.seconds if own else math.inf)
                form = f"{number}, {call_style}"
                timeout = min(self._limits.timeout, OUTCLASSED_FACTOR * to_beat + STOP_ALLOWANCE)
                try:
                    self._worker.call(SETUP_TIMEOUT, Session.prepare, text, call_style)
                    if best_peer is not None and len(calls) > 1:
                        # NeuG compiles on the first call, which can take a second and must not outclass the form.
                        self._worker.call(self._limits.timeout, Session.run, calls[:1])
                    warm_up = self._worker.call(timeout, Session.run, calls)
                    outclassed = warm_up > OUTCLASSED_FACTOR * to_beat + COLD_ALLOWANCE
                    times = [warm_up] if outclassed else self._repeat(calls, to_beat)
                    answer = self._worker.call(SETUP_TIMEOUT, Session.answer, query.comparison)
                    attempts.append(Attempt(form, times, answer, warm_up=warm_up))
                except EngineTimeoutError as error:
                    attempts.append(Attempt(form, failure=str(error), stopped_after=timeout))
                except EngineError as error:
                    attempts.append(Attempt(form, failure=str(error)))
        return attempts

    def _repeat(self, calls: list[Parameters], to_beat: float) -> list[float]:
        times: list[float] = []
        while len(times) < self._limits.runs and (len(times) < FEWEST_RUNS or sum(times) < self._limits.time_cap):
            times.append(self._worker.call(self._limits.timeout, Session.run, calls))
            if min(times) > OUTCLASSED_FACTOR * to_beat + NOISE_ALLOWANCE:
                break
        return times
