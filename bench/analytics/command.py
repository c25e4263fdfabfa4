"""Runs Sheaf's algorithms against NetworKit's and igraph's, and procedures in its language against loops in C++."""

import argparse
import re
from datetime import UTC, datetime
from pathlib import Path

from bench.analytics import report, sheaf
from bench.analytics.graphs import KINDS, Graph
from bench.analytics.loops import compile_loops
from bench.analytics.measure import CONTENDERS, Measurement, measure
from bench.analytics.workload import CASES, Group
from bench.command import CORES, describe_machine, installed_version, progress
from bench.measure import Limits
from bench.results import SHEAF

SMALLEST_SCALE = 10
LARGEST_SCALE = 26  # The loops count edges in 32 bits.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench --analytics", description=__doc__)
    add = parser.add_argument
    add("--analytics", action="store_true", help=argparse.SUPPRESS)
    add("--scale", type=int, default=20, help="the graphs have 2 to this power nodes (default 20)")
    add("--threads", type=int, default=CORES, help="threads for each engine (default: every core)")
    add("--engines", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="default: all")
    add("--cases", type=re.compile, default="", metavar="REGEX", help="only cases whose graph/group/name matches")
    add("--keep", action="store_true", help="reuse the databases that an earlier run loaded")
    add("--runs", type=int, default=3, help="most timed runs (default 3)")
    add("--time-cap", type=float, default=1, metavar="SECONDS", help="start no run past this total (default 1)")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="give up on a run after this (default 60)")
    add("--directory", type=Path, default=Path(__file__).parents[2] / "build/bench", help="default build/bench")
    add("--output", type=Path, metavar="FILE.md", help="where the report goes (default: in the directory)")
    options = parser.parse_args()
    if min(options.threads, options.runs, options.time_cap, options.timeout) <= 0:
        parser.error("--threads, --runs, --time-cap and --timeout must be positive")
    if not SMALLEST_SCALE <= options.scale <= LARGEST_SCALE:
        parser.error(f"--scale must be from {SMALLEST_SCALE} to {LARGEST_SCALE}")
    options.directory = options.directory.resolve()
    everything = (
        Measurement(
            case,
            Graph(options.directory / "graphs", kind, max(SMALLEST_SCALE, options.scale - case.halvings), case.acyclic),
        )
        for case in CASES
        for kind in KINDS
    )
    options.measurements = [each for each in everything if options.cases.search(each.title)]
    if not options.measurements:
        parser.error("no case matches")
    return options


def main() -> int:
    options = parse_options()
    now = datetime.now(UTC)
    limits = Limits(options.runs, options.time_cap, options.timeout)
    by_graph: dict[Graph, list[Measurement]] = {}
    for measurement in options.measurements:
        by_graph.setdefault(measurement.graph, []).append(measurement)
    root = options.directory / "graphs"
    root.mkdir(parents=True, exist_ok=True)
    if "c++" in options.engines:
        compile_loops(root)
    for graph, measurements in by_graph.items():
        progress(f"preparing {graph.folder.name}")
        graph.generate()
        if SHEAF in options.engines:
            sheaf.load(graph, options.keep, any(each.case.group == Group.WRITTEN for each in measurements))
        for name in (name for name in CONTENDERS if name in options.engines):
            measure(name, measurements, options.threads, limits, progress)
    setting = (
        f"{now:%Y-%m-%d}, {describe_machine()}, {options.threads} threads;"
        f" NetworKit {installed_version('networkit')}, igraph {installed_version('igraph')}."
    )
    text = report.markdown(setting, options.measurements)
    output = options.output or options.directory / "results" / f"analytics-{now:%Y%m%d-%H%M%S}.md"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    print(text)
    progress(f"the report is in {output}")
    return 1 if report.problems(options.measurements) else 0
