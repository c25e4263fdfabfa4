"""Runs Sheaf and its peers on a generated social network, checks that they agree, and compares their times."""

import argparse
import importlib.metadata
import math
import os
import platform
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

from bench import report
from bench.dataset import Dataset, ensure_dataset
from bench.engines.cypher import Kuzu, Ladybug, NeuG
from bench.engines.duck import DuckDB
from bench.engines.engine import Engine
from bench.engines.sheaf import Sheaf
from bench.measure import Contender, Limits
from bench.parameters import draw_calls
from bench.results import SHEAF, EngineRun, Run
from bench.worker import EngineError
from bench.workload import Query, read_queries
from bench.writes import report as write_report
from bench.writes.changed_reads import measure_changed_reads
from bench.writes.measure import measure_writes
from bench.writes.workload import Workload

# In running order. The peer that is fastest most often goes first, so that slow forms can be stopped early.
ENGINES: dict[str, type[Engine]] = {SHEAF: Sheaf, "duckdb": DuckDB, "ladybug": Ladybug, "kuzu": Kuzu, "neug": NeuG}
CORES = len(os.sched_getaffinity(0))


def engine_names(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(ENGINES):
        raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not one of {', '.join(ENGINES)}")
    return [name for name in ENGINES if name in text.split(",")]


def matching_queries(text: str) -> list[Query]:
    try:
        queries = read_queries(re.compile(text))
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not queries:
        raise argparse.ArgumentTypeError(f"no query matches {text}")
    return queries


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    add = parser.add_argument
    add("--lake", action="store_true", help="run the joins over TPC-H files instead; see --lake --help")
    add("--analytics", action="store_true", help="run the graph algorithms instead; see --analytics --help")
    add("--server", action="store_true", help="measure the server and the storage service; see --server --help")
    add("--scale", type=float, default=1, help="1, the default, is about 3M nodes and 16M edges")
    add("--seed", type=int, default=1, help="seed of the graph and of the parameters (default 1)")
    add("--threads", type=int, default=CORES, help="threads for each engine (default: every core)")
    add("--engines", type=engine_names, help=f"some of {','.join(ENGINES)} (default: all; with --baseline, sheaf)")
    add("--queries", type=matching_queries, default="", metavar="REGEX", help="only queries whose group/name matches")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--reads", action="store_true", help="only the reads, as with --queries or --baseline")
    part("--writes", action="store_true", help="only the writes, and Sheaf's reads after changes")
    add("--load-format", choices=("parquet", "csv"), default="parquet", help="the files to load (default parquet)")
    add("--keep", action="store_true", help="reuse the databases that an earlier run loaded")
    add("--baseline", type=Path, metavar="FILE.json", help="take the peers' times and answers from an earlier run")
    add("--profile", action="store_true", help="also print Sheaf's PROFILE of each query")
    add("--runs", type=int, default=7, help="most timed runs of a form (default 7)")
    add("--time-cap", type=float, default=0.5, metavar="SECONDS", help="after 3 runs, stop at this total (default 0.5)")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="give up on a run after this (default 30)")
    add("--thorough", action="store_true", help="time a peer in full even when another is far ahead")
    add("--directory", type=Path, default=Path(__file__).parent.parent / "build/bench", help="default build/bench")
    add("--output", type=Path, metavar="FILE.json", help="where results go (default: named by time, in the directory)")
    options = parser.parse_args()
    if min(options.scale, options.threads, options.runs, options.time_cap, options.timeout) <= 0 or options.seed < 0:
        parser.error("--scale, --threads, --runs, --time-cap and --timeout must be positive, and --seed not negative")
    if not options.reads and not options.writes:
        options.reads = True
        options.writes = not options.baseline and len(options.queries) == len(matching_queries(""))
    options.engines = options.engines or ([SHEAF] if options.baseline else list(ENGINES))
    options.directory = options.directory.resolve()
    return options


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()} ({CORES} cores)"


def installed_version(package: str) -> str:
    """Sheaf may be imported from a build directory, which has no metadata."""
    return next((found.version for found in importlib.metadata.distributions(name=package)), "unpackaged")


def run_engine(name: str, run: Run, dataset: Dataset, options: argparse.Namespace) -> None:
    kind = ENGINES[name]
    result = run.engines[name] = EngineRun(installed_version(kind.package))
    directory = options.directory / "databases" / dataset.directory.name / name
    limits = Limits(options.runs, options.time_cap, options.timeout)
    contender = Contender(kind, dataset, directory, options.threads, limits)
    try:
        progress(f"{name}: loading")
        result.load = contender.load(options.load_format, result.version, options.keep)
        for query in options.queries:
            best_peer = min(run.peer_times(query.title).values(), default=math.inf)
            calls = draw_calls(dataset, query)
            attempts = contender.measure(query, calls, None if name == SHEAF or options.thorough else best_peer)
            result.queries[query.title] = attempts
            progress(f"{name}: {query.title}: {' | '.join(report.time_cell([attempt]) for attempt in attempts)} ms")
            if name == SHEAF and options.profile:
                print(f"{query.title}\n{contender.profile(query, calls[0])}\n", flush=True)
    except EngineError as error:
        result.failure = str(error)
    finally:
        contender.stop()


def run_writes(run: Run, dataset: Dataset, options: argparse.Namespace) -> None:
    setting = (options.threads, Limits(options.runs, options.time_cap, options.timeout), progress)
    workload = Workload(options.scale, options.seed)
    try:
        run.writes = measure_writes(workload, options.engines, options.directory / "writes", *setting)
        run.changed_reads = measure_changed_reads(dataset, options.queries, options.directory / "changed", *setting)
    except EngineError as error:
        run.writes_failure = f"setting up the writes: {error}"


def main() -> int:
    options = parse_options()
    now = datetime.now(UTC)
    progress(f"preparing the graph at scale {options.scale:g}")
    dataset = ensure_dataset(options.directory / "data", options.scale, options.seed)
    run = Run(
        date=f"{now:%Y-%m-%d %H:%M} UTC",
        machine=describe_machine(),
        dataset=dataset.directory.name,
        nodes=dataset.node_count(),
        edges=dataset.edge_count(),
        threads=options.threads,
        query_versions={query.title: query.version for query in options.queries},
    )
    if options.baseline:
        try:
            run.adopt_peers(Run.read(options.baseline), options.engines)
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"bench: cannot use {options.baseline} as a baseline: {error}")

    output = options.output or options.directory / "results" / f"{now:%Y%m%d-%H%M%S}.json"
    output.parent.mkdir(parents=True, exist_ok=True)
    for name in options.engines if options.reads else ():
        run_engine(name, run, dataset, options)
        run.save(output)
    text = report.markdown(run) if options.reads else report.setting(run) + "\n"
    if options.writes and SHEAF in options.engines:
        run_writes(run, dataset, options)
        text += "\n" + write_report.markdown(run)
    run.save(output)
    output.with_suffix(".md").write_text(text, encoding="utf-8")
    print(text)
    progress(f"results are in {output}")
    return 1 if report.problems(run) or write_report.problems(run) else 0
