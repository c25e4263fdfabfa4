"""What the benchmark needs from Sheaf and from each peer, and the state of the process that runs one."""

import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bench.analytics.graphs import Graph
from bench.analytics.workload import Case, Check, Group


@dataclass(frozen=True)
class Form:
    """One way to compute a case. Only `run` is timed; `read` turns its result into figures or communities."""

    run: Callable[[], Any]
    read: Callable[[Any], Sequence[float]]
    tolerance: float = 1e-6


class Contender(ABC):
    package: ClassVar[str]
    groups: ClassVar[tuple[Group, ...]] = (Group.MAIN, Group.OTHER)

    def __init__(self, graph: Graph, threads: int) -> None:
        self.graph = graph
        self.threads = threads

    @abstractmethod
    def forms(self, case: Case) -> dict[str, Form]:
        """By name; none if it has no such algorithm. Whatever graph they need is built on return."""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    figures: list[float]
    tolerance: float


class OutOfTimeError(Exception):
    pass


def _raise_out_of_time(*_: object) -> None:
    raise OutOfTimeError


@dataclass
class Session:
    """The state of a contender's process. Every time is taken here, so none includes messaging."""

    kind: type[Contender]
    graph: Graph
    threads: int
    _contender: Contender | None = None

    def _forms(self, case: Case) -> dict[str, Form]:
        self._contender = self._contender or self.kind(self.graph, self.threads)
        return self._contender.forms(case)

    def prepare(self, case: Case) -> list[str]:
        return list(self._forms(case))

    def run(self, case: Case, name: str, timeout: float) -> Outcome | None:
        """None after the timeout. A signal stops a library that heeds it, which keeps its graph for the next case."""
        form = self._forms(case)[name]
        signal.signal(signal.SIGALRM, _raise_out_of_time)
        start = time.perf_counter()
        try:
            signal.setitimer(signal.ITIMER_REAL, timeout)
            result = form.run()
            seconds = time.perf_counter() - start
            signal.setitimer(signal.ITIMER_REAL, 0)
        except Exception:  # Libraries wrap the handler's exception in their own.
            if signal.setitimer(signal.ITIMER_REAL, 0)[0] > 0:
                raise
            return None
        found = form.read(result)
        figures = found if case.check == Check.FIGURES else [self.graph.modularity(np.asarray(found, np.int64))]
        return Outcome(seconds, [float(figure) for figure in figures], form.tolerance)
