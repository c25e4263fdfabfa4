"""The results as Markdown."""

import math
import statistics
from collections.abc import Iterator, Sequence

from bench.lake.bounded import MEMORY_LIMIT, BoundedRun
from bench.lake.measure import PEER, Timing
from bench.lake.workload import LIMITS

Timings = dict[str, dict[str, dict[str, Timing]]]
"""By format, language and title."""

NAMES = {"sql": "DuckDB", "sparql": "SPARQL", "gql": "GQL", "parquet": "Parquet", "iceberg": "Iceberg"}

# What is measured: its run, whether it is of the unordered LIMIT queries, and the least mean and lowest speed-up.
TARGETS = {
    "First run": ("first", False, 1.5, 1.0),
    "First run, unordered LIMIT": ("first", True, 5.0, 0.0),
    "Later runs": ("later", False, 5.0, 0.0),
    "Later runs, unordered LIMIT": ("later", True, 5.0, 0.0),
}


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    rule = ["---" if place < text_columns else "---:" for place in range(len(header))]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _speed_up(peer: Timing, ours: Timing, run: str) -> float | None:
    return None if peer.problem or ours.problem else float(getattr(peer, run) / getattr(ours, run))


def _summary(timings: Timings) -> Iterator[list[str]]:
    for measure, (run, limits, least_mean, least) in TARGETS.items():
        target = f"{least_mean:g}x" + (", none slower" if least else "")
        for file_format, by_language in timings.items():
            peers = {title: t for title, t in by_language[PEER].items() if title.startswith(LIMITS) == limits}
            for language in (each for each in by_language if each != PEER):
                found = {title: _speed_up(peer, by_language[language][title], run) for title, peer in peers.items()}
                if ratios := {title: ratio for title, ratio in found.items() if ratio}:
                    mean, lowest = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
                    met = len(ratios) == len(found) and mean >= least_mean and ratios[lowest] >= least
                    row = [measure, NAMES[file_format], NAMES[language], f"{target}: {'met' if met else 'missed'}"]
                    yield [*row, f"{len(ratios)} of {len(found)}", f"{mean:.2f}x", f"{ratios[lowest]:.2f}x"]


def _cell(peer: Timing, timing: Timing, run: str) -> str:
    if timing.problem or math.isinf(getattr(timing, run)):
        return "failed"
    ratio = None if timing is peer else _speed_up(peer, timing, run)
    return f"{getattr(timing, run) * 1000:.1f}" + (f" ({ratio:.1f}x)" if ratio else "")


def _details(by_language: dict[str, dict[str, Timing]]) -> str:
    columns = [(language, run) for run in ("first", "later") for language in by_language]
    rows = [
        [title, f"{peer.rows:,}", *(_cell(peer, by_language[language][title], run) for language, run in columns)]
        for title, peer in by_language[PEER].items()
    ]
    return _table(["query", "rows", *(f"{NAMES[language]}, {run}" for language, run in columns)], rows, 1)


def _bounded_title(run: BoundedRun) -> str:
    return f"{NAMES[run.language]}, {'sorted' if run.sorted else 'streamed'}"


def _bounded(runs: Sequence[BoundedRun]) -> str:
    rows = [
        [_bounded_title(run), f"{run.rows:,}", f"{run.seconds:.1f}"]
        + [f"{size / 2**20:.0f}" for size in (run.peak_bytes, run.idle_bytes)]
        for run in runs
        if not run.problem
    ]
    return _table([f"under {MEMORY_LIMIT}", "rows", "seconds", "peak MiB of the process", "of which idle"], rows, 1)


def problems(timings: Timings, bounded: Sequence[BoundedRun]) -> list[str]:
    return [
        f"{NAMES[file_format]}, {NAMES[language]}, {title}: {timing.problem}"
        for file_format, by_language in timings.items()
        for language, by_title in by_language.items()
        for title, timing in by_title.items()
        if timing.problem
    ] + [f"{_bounded_title(run)}: {run.problem}" for run in bounded if run.problem]


def markdown(setting: str, timings: Timings, bounded: Sequence[BoundedRun]) -> str:
    parts = [setting + "\n"]
    if timings:
        header = ["speed-up over DuckDB", "tables", "language", "target", "queries", "geometric mean", "lowest"]
        parts.append(_table(header, list(_summary(timings)), 4))
    for file_format, by_language in timings.items():
        parts += [f"{NAMES[file_format]}, in milliseconds:\n", _details(by_language)]
    if bounded:
        parts.append(_bounded(bounded))
    if found := problems(timings, bounded):
        parts.append("".join(f"- {problem}\n" for problem in found))
    return "\n".join(parts)
