"""Runs joins over TPC-H files in SPARQL and in GQL, and compares answers and times with DuckDB's SQL on those files."""

import argparse
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from bench.command import CORES, describe_machine, installed_version, progress
from bench.lake import report
from bench.lake.bounded import measure_bounded
from bench.lake.data import FORMATS, Lake, ensure_lake
from bench.lake.engines import Sheaf
from bench.lake.measure import LANGUAGES, Limits, measure
from bench.lake.workload import read_queries


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench --lake", description=__doc__)
    add = parser.add_argument
    add("--lake", action="store_true", help=argparse.SUPPRESS)
    add("--scale", type=float, default=1, help="TPC-H's scale factor (default 1)")
    add("--threads", type=int, default=CORES, help="threads for each engine (default: every core)")
    add("--formats", nargs="+", choices=FORMATS, default=FORMATS, help="default: both")
    add("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES, help="default: both")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--queries", type=re.compile, metavar="REGEX", help="only queries whose group/name matches")
    part("--bounded", action="store_true", help="only the large join under a memory limit")
    add("--profile", action="store_true", help="time nothing, and print Sheaf's PROFILE of each first run")
    add("--runs", type=int, default=3, help="most timed runs, first and later (default 3)")
    add("--time-cap", type=float, default=0.6, metavar="SECONDS", help="start no run past this total (default 0.6)")
    add("--timeout", type=float, default=15, metavar="SECONDS", help="give up on a run after this (default 15)")
    add("--directory", type=Path, default=Path(__file__).parents[2] / "build/bench", help="default build/bench")
    add("--output", type=Path, metavar="FILE.md", help="where the report goes (default: in the directory)")
    options = parser.parse_args()
    if min(options.scale, options.threads, options.runs, options.time_cap, options.timeout) <= 0:
        parser.error("--scale, --threads, --runs, --time-cap and --timeout must be positive")
    options.whole = not options.queries and not options.bounded
    options.queries = [] if options.bounded else read_queries(options.queries or re.compile(""))
    if not options.queries and not options.bounded:
        parser.error("no query matches")
    options.directory = options.directory.resolve()
    return options


def print_profiles(lakes: Sequence[Lake], options: argparse.Namespace) -> None:
    for lake in lakes:
        for query in options.queries:
            for language in options.languages:
                with Sheaf(lake, options.threads, language) as session:
                    session.define()
                    print(f"\n{lake.format}, {language}, {query.title}")
                    for line in session.start(f"PROFILE {query.texts[language]}").fetchall():
                        print(*("" if cell is None else cell for cell in line), sep=" | ")


def main() -> int:
    options = parse_options()
    now = datetime.now(UTC)
    progress(f"preparing TPC-H at scale {options.scale:g}")
    lakes = [ensure_lake(options.directory / "data", options.scale, name) for name in options.formats]
    if options.profile:
        print_profiles(lakes, options)
        return 0
    limits = Limits(options.threads, options.runs, options.time_cap, options.timeout)
    timings = {
        lake.format: measure(lake, options.languages, options.queries, limits, progress)
        for lake in (lakes if options.queries else ())
    }
    bounded = []
    if options.whole or options.bounded:
        bounded = measure_bounded(lakes[0], options.languages, options.threads, progress)
    setting = (
        f"TPC-H at scale {options.scale:g}, {options.threads} threads, DuckDB {installed_version('duckdb')};"
        f" {describe_machine()}; {now:%Y-%m-%d}."
    )
    text = report.markdown(setting, timings, bounded)
    output = options.output or options.directory / "results" / f"lake-{now:%Y%m%d-%H%M%S}.md"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    print(text)
    progress(f"the report is in {output}")
    return 1 if report.problems(timings, bounded) else 0
