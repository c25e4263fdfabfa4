"""Times the cases of one graph on one contender."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bench.analytics.contender import Contender, Outcome, Session
from bench.analytics.graphs import Graph
from bench.analytics.loops import Loops
from bench.analytics.peers import IGraph, NetworKit
from bench.analytics.sheaf import Sheaf
from bench.analytics.workload import Case
from bench.measure import SETUP_TIMEOUT, Limits
from bench.report import time_cell
from bench.results import SHEAF, Attempt, fastest
from bench.worker import EngineError, EngineTimeoutError, Worker

# In running order. The peer that is faster most often goes first, so that the other can be stopped early.
CONTENDERS: dict[str, type[Contender]] = {SHEAF: Sheaf, "networkit": NetworKit, "igraph": IGraph, "c++": Loops}

# A peer that has taken this many seconds longer than the best peer so far cannot affect a ratio, and is interrupted.
OUTCLASSED_ALLOWANCE = 0.3
KILL_ALLOWANCE = 5.0  # For one that does not heed the interruption.


@dataclass
class Measurement:
    """One case on one graph."""

    case: Case
    graph: Graph
    attempts: dict[str, list[Attempt]] = field(default_factory=dict)  # By contender.
    outcomes: dict[tuple[str, str], Outcome] = field(default_factory=dict)  # By contender and form.
    again: Attempt | None = None  # Sheaf's second call in a process.

    @property
    def title(self) -> str:
        return f"{self.graph.kind}/{self.case.title}"

    def best_peer(self) -> tuple[str, Attempt] | None:
        found = [(name, best) for name, tried in self.attempts.items() if name != SHEAF and (best := fastest(tried))]
        return min(found, key=lambda entry: entry[1].seconds, default=None)


def _attempt(worker: Worker[Session], name: str, form: str, measurement: Measurement, limits: Limits) -> Attempt:
    """Each of Sheaf's runs is the first call of a new process."""
    case, attempt, timeout = measurement.case, Attempt(form), limits.timeout
    if name != SHEAF and (best := measurement.best_peer()):
        timeout = min(timeout, best[1].seconds + OUTCLASSED_ALLOWANCE)

    def run() -> Outcome:
        worker.call(SETUP_TIMEOUT, Session.prepare, case)
        start = time.monotonic()
        try:
            if outcome := worker.call(timeout + KILL_ALLOWANCE, Session.run, case, form, timeout):
                return outcome
        except EngineError:
            # Being interrupted can crash igraph.
            if time.monotonic() - start < timeout:
                raise
        raise EngineTimeoutError(f"no answer in {timeout:.1f} s")

    try:
        while len(attempt.times) < limits.runs and sum(attempt.times) < limits.time_cap:
            if name == SHEAF and attempt.times:
                worker.stop()
            outcome = measurement.outcomes[name, form] = run()
            attempt.times.append(outcome.seconds)
        if name == SHEAF and attempt.seconds < limits.time_cap:
            measurement.again = Attempt(form, [run().seconds])
    except EngineTimeoutError as error:
        if not attempt.times:
            attempt.failure, attempt.stopped_after = str(error), timeout
    return attempt


def measure(
    name: str, measurements: Sequence[Measurement], threads: int, limits: Limits, progress: Callable[[str], None]
) -> None:
    """The measurements are all of one graph."""
    graph, kind = measurements[0].graph, CONTENDERS[name]
    worker = Worker(Session(kind, graph, threads), graph.folder, graph.folder / f"{name}.log")
    try:
        for measurement in (each for each in measurements if each.case.group in kind.groups):
            attempts = measurement.attempts[name] = []
            try:
                for form in worker.call(SETUP_TIMEOUT, Session.prepare, measurement.case):
                    attempts.append(_attempt(worker, name, form, measurement, limits))
            except EngineError as error:
                attempts.append(Attempt("", failure=str(error)))
            if name == SHEAF:
                worker.stop()
            progress(f"{name}: {measurement.title}: {time_cell(attempts)} ms")
    finally:
        worker.stop()
