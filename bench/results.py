"""What a run measured, and its JSON form."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.answer import Answer

SHEAF = "sheaf"


@dataclass
class Attempt:
    """One form of one query on one engine. It has either times and an answer, or a failure."""

    form: str
    times: list[float] = field(default_factory=list)
    answer: Answer | None = None
    failure: str | None = None
    stopped_after: float | None = None
    warm_up: float | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Attempt":
        fields["answer"] = fields["answer"] and Answer(**fields["answer"])
        return Attempt(**fields)


def fastest(attempts: list[Attempt]) -> Attempt | None:
    return min((attempt for attempt in attempts if attempt.times), key=lambda attempt: attempt.seconds, default=None)


@dataclass
class Load:
    file_format: str
    seconds: float
    disk_bytes: int
    reused: bool = False


@dataclass
class EngineRun:
    version: str
    load: Load | None = None
    failure: str | None = None
    queries: dict[str, list[Attempt]] = field(default_factory=dict)
    baseline: str | None = None  # The date of the earlier run that these figures are from.


@dataclass
class WriteCase:
    rows: int
    goal: float
    expected: Answer
    attempts: dict[str, list[Attempt]]  # By engine.


@dataclass
class ChangedRead:
    clean: Attempt
    changed: Attempt


@dataclass
class Run:
    date: str
    machine: str
    dataset: str
    nodes: int
    edges: int
    threads: int
    query_versions: dict[str, str]
    engines: dict[str, EngineRun] = field(default_factory=dict)
    writes: dict[str, WriteCase] = field(default_factory=dict)
    changed_reads: dict[str, ChangedRead] = field(default_factory=dict)
    writes_failure: str | None = None

    def peer_times(self, title: str) -> dict[str, float]:
        best = {name: fastest(engine.queries.get(title, [])) for name, engine in self.engines.items() if name != SHEAF}
        return {name: attempt.seconds for name, attempt in best.items() if attempt}

    def adopt_peers(self, earlier: "Run", measured_now: list[str]) -> None:
        """Takes over the other peers' figures, for the queries that have not changed since."""
        if (earlier.dataset, earlier.threads) != (self.dataset, self.threads):
            raise ValueError(f"it ran on {earlier.dataset} with {earlier.threads} threads")
        unchanged = dict(self.query_versions.items() & earlier.query_versions.items())
        for name, engine in earlier.engines.items():
            if name not in (SHEAF, *measured_now):
                engine.queries = {title: attempts for title, attempts in engine.queries.items() if title in unchanged}
                engine.baseline = engine.baseline or earlier.date
                self.engines[name] = engine

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @staticmethod
    def read(file: Path) -> "Run":
        """Without the writes, which are no part of a baseline."""
        document = json.loads(file.read_text(encoding="utf-8"))
        for name, engine in document["engines"].items():
            engine["load"] = engine["load"] and Load(**engine["load"])
            for attempts in engine["queries"].values():
                attempts[:] = map(Attempt.from_json, attempts)
            document["engines"][name] = EngineRun(**engine)
        return Run(**document | {"writes": {}, "changed_reads": {}})
