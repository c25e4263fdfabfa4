"""A run as Markdown, with its verdicts."""

import statistics
import textwrap
from collections.abc import Iterable, Sequence

from bench.results import SHEAF, Attempt, EngineRun, Run, fastest
from bench.workload import GROUPS

LOAD_PEER = "ladybug"
# A name, its groups, the goal for their geometric mean, and whether each of their queries must be the fastest.
TARGETS = (
    ("all but snb and paths", tuple(group for group in GROUPS if group not in ("snb", "paths")), 5, True),
    ("patterns and aggregates", ("patterns", "aggregates"), 10, False),
    ("snb and paths", ("snb", "paths"), 10, True),
)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def heading(name: str, engine: EngineRun) -> str:
    return f"{name} (baseline)" if engine.baseline else name


def time_cell(attempts: list[Attempt]) -> str:
    if best := fastest(attempts):
        milliseconds = 1000 * best.seconds
        decimals = 2 if milliseconds < 1 else 1 if milliseconds < 100 else 0
        return f"{'~' if len(best.times) == 1 else ''}{milliseconds:,.{decimals}f}"
    if limits := [attempt.stopped_after for attempt in attempts if attempt.stopped_after]:
        return f">{1000 * min(limits):,.0f}"
    return "failed" if attempts else "-"


def speedups(run: Run) -> dict[str, float]:
    """The fastest peer's time over Sheaf's, for each query that has both."""
    ratios = {}
    for title, attempts in run.engines[SHEAF].queries.items() if SHEAF in run.engines else ():
        if (ours := fastest(attempts)) and (peers := run.peer_times(title)):
            ratios[title] = min(peers.values()) / ours.seconds
    return ratios


def query_table(run: Run, names: list[str]) -> str:
    ratios = speedups(run)
    rows = []
    for title in run.query_versions:
        attempts = [run.engines[name].queries.get(title, []) for name in names]
        answer = next((attempt.answer for tried in attempts for attempt in tried if attempt.answer), None)
        ratio = f"{ratios[title]:.2f}x" if title in ratios else "-"
        rows.append([title, f"{answer.rows:,}" if answer else "-", *map(time_cell, attempts), ratio])
    return table(["query (ms)", "rows", *(heading(name, run.engines[name]) for name in names), "speed-up"], rows)


def titles_in(run: Run, groups: Sequence[str]) -> list[str]:
    return [title for title in run.query_versions if title.split("/")[0] in groups]


def group_rows(run: Run) -> list[list[str]]:
    ratios = speedups(run)
    rows = []
    for group in GROUPS:
        wanted = titles_in(run, [group])
        if found := [ratios[title] for title in wanted if title in ratios]:
            mean = statistics.geometric_mean(found)
            rows.append([group, f"{len(found)} of {len(wanted)}", f"{mean:.2f}x", f"{min(found):.2f}x"])
    return rows


def load_table(run: Run, names: list[str]) -> str:
    rows = []
    for name in names:
        engine = run.engines[name]
        if load := engine.load:
            source = load.file_format + (", in an earlier run" if load.reused else "")
            size = f"{load.disk_bytes / 1e6:,.0f}"
            rows.append([heading(name, engine), engine.version, source, f"{load.seconds:.2f}", size])
    return table(["engine", "version", "loaded from", "load (s)", "disk (MB)"], rows)


def target_rows(run: Run) -> list[list[str]]:
    def verdict(holds: bool) -> str:
        return "yes" if holds else "NO"

    ratios = speedups(run)
    rows = []
    for scope, groups, goal, none_slower in TARGETS:
        wanted = titles_in(run, groups)
        if not (found := {title: ratios[title] for title in wanted if title in ratios}):
            continue
        complete = len(found) == len(wanted)
        mean = statistics.geometric_mean(found.values())
        name = f"Geometric mean, {scope} ({len(found)} of {len(wanted)} queries)"
        rows.append([name, f"{mean:.2f}x", f"{goal}x", verdict(mean >= goal and complete)])
        if none_slower:
            lowest = min(found, key=found.__getitem__)
            name = f"Lowest speed-up, {scope} ({lowest})"
            rows.append([name, f"{found[lowest]:.2f}x", "1x", verdict(found[lowest] >= 1 and complete)])
    ours, theirs = (run.engines[name].load if name in run.engines else None for name in (SHEAF, LOAD_PEER))
    if ours and theirs and ours.file_format == theirs.file_format:
        speed, size = theirs.seconds / ours.seconds, ours.disk_bytes / theirs.disk_bytes
        rows.append([f"Load speed against {LOAD_PEER}", f"{speed:.2f}x", "3x", verdict(speed >= 3)])
        rows.append([f"Disk size against {LOAD_PEER}", f"{size:.2f}x", "under 1x", verdict(size < 1)])
    return rows


def problems(run: Run) -> list[str]:
    """What fails the run: an engine that did not load, a query that Sheaf did not answer, answers that differ."""
    found = [f"{name} did not load: {engine.failure}" for name, engine in run.engines.items() if engine.failure]
    for title in run.query_versions:
        tried = [(name, attempt) for name, engine in run.engines.items() for attempt in engine.queries.get(title, [])]
        found += [f"{title}: {name}: {attempt.failure}" for name, attempt in tried if name == SHEAF and attempt.failure]
        answers = [(f"{name} form {attempt.form}", attempt.answer) for name, attempt in tried if attempt.answer]
        if differing := [entry for entry in answers if not entry[1].agrees_with(answers[0][1])]:
            lines = (f"  - {who}: {answer.rows:,} rows, {answer.preview}" for who, answer in (answers[0], *differing))
            found.append("\n".join([f"{title}: the answers differ", *lines]))
    return found


def peer_failures(run: Run) -> list[str]:
    return [
        f"{title}: {name}: {textwrap.shorten(attempts[0].failure or '', 200)}"
        for name, engine in run.engines.items()
        for title, attempts in engine.queries.items()
        if name != SHEAF and not engine.baseline and time_cell(attempts) == "failed"
    ]


def setting(run: Run) -> str:
    return f"{run.date}, {run.machine}, {run.threads} threads. {run.nodes:,} nodes and {run.edges:,} edges."


def markdown(run: Run) -> str:
    names = sorted(run.engines, key=lambda name: name != SHEAF)
    parts = [setting(run)]
    if dates := sorted({engine.baseline for engine in run.engines.values() if engine.baseline}):
        parts.append(f"**Not one run:** times and answers marked (baseline) were measured on {', '.join(dates)}.")
    parts += [
        query_table(run, names),
        "Speed-up is the fastest peer's time over Sheaf's. `~` is a single run; `>` was stopped at that time;"
        " `-` cannot express the query.",
        load_table(run, names),
    ]
    if groups := group_rows(run):
        parts.append(table(["group", "queries", "geometric mean", "lowest"], groups))
    if targets := target_rows(run):
        parts.append(table(["target", "measured", "goal", "holds"], targets))
    failures = problems(run)
    for title, items in (("Peers without a time:", peer_failures(run)), ("**FAILED:**", failures)):
        if items:
            parts += [title, "\n".join(f"- {item}" for item in items)]
    if not failures:
        parts.append("All answers agree." if len(names) > 1 else "One engine ran, so no other checked its answers.")
    return "\n\n".join(parts) + "\n"
