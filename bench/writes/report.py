"""The writes, and the reads after them, as Markdown."""

import statistics
import textwrap
from collections.abc import Callable

from bench.report import table, time_cell
from bench.results import SHEAF, Attempt, ChangedRead, Run, WriteCase, fastest

PEER = "ladybug"
MOST_SLOWDOWN = 1.5


def is_wrong(attempt: Attempt, case: WriteCase) -> bool:
    return attempt.answer is not None and not attempt.answer.agrees_with(case.expected)


def write_row(name: str, case: WriteCase) -> list[str]:
    """A form that leaves the wrong data has no time. If the peer's were all stopped, the speed-up is a lower bound."""
    ours, theirs = ([one for one in case.attempts.get(who, []) if not is_wrong(one, case)] for who in (SHEAF, PEER))
    own, best = fastest(ours), fastest(theirs)
    peer = best.seconds if best else max((attempt.stopped_after or 0 for attempt in theirs), default=0)
    verdict = ["-", f"{case.goal:g}x", "-"]
    if own and peer:
        ratio = peer / own.seconds
        verdict = [f"{'' if best else '>'}{ratio:.2f}x", verdict[1], "yes" if ratio >= case.goal else "NO"]
    return [name, f"{case.rows:,}", time_cell(ours), time_cell(theirs), best.form if best else "-", *verdict]


def slowdowns(reads: dict[str, ChangedRead], time_of: Callable[[Attempt], float]) -> dict[str, float]:
    timed = {title: read for title, read in reads.items() if read.clean.times and read.changed.times}
    return {title: time_of(read.changed) / time_of(read.clean) for title, read in timed.items()}


def read_parts(reads: dict[str, ChangedRead]) -> list[str]:
    warm = slowdowns(reads, lambda attempt: attempt.seconds)
    first = slowdowns(reads, lambda attempt: attempt.warm_up or attempt.seconds)
    rows = [
        [title, time_cell([read.clean]), time_cell([read.changed])]
        + [f"{ratios[title]:.2f}x" if title in ratios else "-" for ratios in (warm, first)]
        for title, read in reads.items()
    ]
    parts = [table(["query (ms)", "clean", "1% changed", "slow-down", "of the first run"], rows)]
    if warm:
        mean = statistics.geometric_mean(warm.values())
        worst = max(warm, key=warm.__getitem__)
        holds = "yes" if mean <= MOST_SLOWDOWN and len(warm) == len(reads) else "NO"
        summary = [
            [f"Geometric mean ({len(warm)} of {len(reads)} queries)", f"{mean:.2f}x", f"{MOST_SLOWDOWN}x", holds],
            [f"Highest ({worst})", f"{warm[worst]:.2f}x", "-", "-"],
            ["Geometric mean of first runs", f"{statistics.geometric_mean(first.values()):.2f}x", "-", "-"],
        ]
        parts.append(table(["slow-down after changes", "measured", "at most", "holds"], summary))
    return parts


def faults(run: Run, engine: str) -> list[str]:
    found = []
    for name, case in run.writes.items():
        for attempt in case.attempts.get(engine, []):
            if attempt.failure or is_wrong(attempt, case):
                fault = textwrap.shorten(attempt.failure or "it left other data than expected", 200)
                found.append(f"{name}: {engine}, {attempt.form}: {fault}")
    return found


def problems(run: Run) -> list[str]:
    """What fails the run: anything that Sheaf did not do, or did wrong."""
    found = [run.writes_failure] if run.writes_failure else []
    found += faults(run, SHEAF)
    for title, read in run.changed_reads.items():
        if not read.clean.answer or not read.changed.answer:
            found.append(f"{title}, after changes: {read.changed.failure or read.clean.failure}")
        elif not read.clean.answer.agrees_with(read.changed.answer):
            found.append(f"{title}, after changes: {read.changed.answer.preview}, not {read.clean.answer.preview}")
    return found


def markdown(run: Run) -> str:
    header = ["write (ms)", "rows", SHEAF, PEER, "its best form", "speed-up", "goal", "holds"]
    parts = [table(header, [write_row(name, case) for name, case in run.writes.items()])] if run.writes else []
    if run.changed_reads:
        parts += read_parts(run.changed_reads)
    failures = problems(run)
    for title, items in (("Forms without a time:", faults(run, PEER)), ("**FAILED:**", failures)):
        if items:
            parts += [title, "\n".join(f"- {item}" for item in items)]
    if not failures:
        parts.append("Every write with a time left the expected data, and the reads after changes agree.")
    return "\n\n".join(parts) + "\n"
