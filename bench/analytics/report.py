"""The results as Markdown, with their verdicts."""

import math
import statistics
from collections.abc import Iterator, Sequence

from bench.analytics.measure import CONTENDERS, Measurement
from bench.analytics.workload import Check, Group
from bench.report import table, time_cell
from bench.results import SHEAF, fastest

MAIN_GOAL = 4
WRITTEN_GOAL = 2
MODULARITY_ALLOWANCE = 0.01


def speed_up(measurement: Measurement) -> float | None:
    ours, peer = fastest(measurement.attempts.get(SHEAF, [])), measurement.best_peer()
    return peer[1].seconds / ours.seconds if ours and peer else None


def _cell(measurement: Measurement, name: str) -> str:
    attempts = measurement.attempts.get(name, [])
    if measurement.case.check != Check.FIGURES and (best := fastest(attempts)):
        return f"{time_cell(attempts)} ({measurement.outcomes[name, best.form].figures[0]:.3f})"
    return time_cell(attempts)


def _details(measurements: Sequence[Measurement]) -> str:
    group = measurements[0].case.group
    peers = [name for name, kind in CONTENDERS.items() if name != SHEAF and group in kind.groups]
    rows = []
    for each in measurements:
        ratio = speed_up(each)
        sizes = (f"{each.graph.node_count:,}", f"{each.graph.edge_count:,}")
        times = (_cell(each, SHEAF), time_cell([each.again] if each.again else []), *(_cell(each, n) for n in peers))
        shown = f"{1 / ratio if group == Group.WRITTEN else ratio:.2f}x" if ratio else "-"
        rows.append([f"{each.case.name}, {each.graph.kind}", *sizes, *times, shown])
    last = "time over C++'s" if group == Group.WRITTEN else "speed-up"
    return table([f"{group} (ms)", "nodes", "edges", SHEAF, "called again", *peers, last], rows)


def _targets(measurements: Sequence[Measurement]) -> Iterator[list[str]]:
    def ratios(*groups: Group) -> tuple[dict[str, float], bool]:
        wanted = [each for each in measurements if each.case.group in groups]
        found = {each.title: ratio for each in wanted if (ratio := speed_up(each))}
        return found, len(found) == len(wanted)

    def row(name: str, measured: float, goal: str, holds: bool) -> list[str]:
        return [name, f"{measured:.2f}x", goal, "yes" if holds else "NO"]

    found, complete = ratios(Group.MAIN)
    if found:
        mean = statistics.geometric_mean(found.values())
        name = f"Geometric mean of the speed-ups, main ({len(found)} cases)"
        yield row(name, mean, f"{MAIN_GOAL}x", complete and mean >= MAIN_GOAL)
    found, complete = ratios(Group.MAIN, Group.OTHER)
    if found:
        lowest = min(found, key=found.__getitem__)
        yield row(f"Lowest speed-up ({lowest})", found[lowest], "1x", complete and found[lowest] >= 1)
    found, complete = ratios(Group.WRITTEN)
    if found:
        lowest = min(found, key=found.__getitem__)
        holds = complete and 1 / found[lowest] <= WRITTEN_GOAL
        yield row(f"Highest time over C++'s ({lowest})", 1 / found[lowest], f"at most {WRITTEN_GOAL}x", holds)


def _disagreements(measurement: Measurement) -> Iterator[str]:
    if not measurement.outcomes:
        return
    ((first, _), ours), *others = measurement.outcomes.items()
    for (name, form), theirs in others:
        if measurement.case.check == Check.FIGURES:
            pairs = zip(ours.figures, theirs.figures, strict=True)
            if not all(math.isclose(a, b, rel_tol=max(ours.tolerance, theirs.tolerance)) for a, b in pairs):
                yield f"{first} answers {ours.figures}, but {name}'s {form} {theirs.figures}"
        elif measurement.case.check == Check.MODULARITY and first == SHEAF:
            mine, other = ours.figures[0], theirs.figures[0]
            if mine < other - MODULARITY_ALLOWANCE:
                yield f"{first}'s modularity is {mine:.3f}, but {name}'s {other:.3f}"


def problems(measurements: Sequence[Measurement]) -> list[str]:
    """What fails the run: an error, a case that Sheaf did not finish, answers that differ."""
    found = []
    for each in measurements:
        found += [
            f"{each.title}: {name}: {attempt.failure}"
            for name, attempts in each.attempts.items()
            for attempt in attempts
            if attempt.failure and (name == SHEAF or not attempt.stopped_after)
        ]
        found += [f"{each.title}: {text}" for text in _disagreements(each)]
    return found


def markdown(setting: str, measurements: Sequence[Measurement]) -> str:
    parts = [setting]
    parts += [_details(some) for group in Group if (some := [m for m in measurements if m.case.group == group])]
    parts.append(
        "Sheaf's time is that of a first call in a new process. Speed-up is the faster peer's time over it. `~` is a"
        " single run; `>` was stopped at that time; `-` has no such algorithm or did not run; in brackets, modularity."
    )
    if targets := list(_targets(measurements)):
        parts.append(table(["target", "measured", "goal", "holds"], targets))
    if failures := problems(measurements):
        parts += ["**FAILED:**", "\n".join(f"- {failure}" for failure in failures)]
    elif all(len({name for name, _ in each.outcomes}) > 1 for each in measurements):
        parts.append("All answers agree.")
    else:
        parts.append("Some answers came from one engine only, so no other checked them.")
    return "\n\n".join(parts) + "\n"
