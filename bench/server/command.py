"""Measures what the server and the storage service add to Sheaf's own time."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.command import describe_machine, matching_queries, progress
from bench.dataset import ensure_dataset
from bench.measure import Limits
from bench.server.soak import soak
from bench.server.storage import count_round_trips, measure_reads
from bench.server.transport import measure_transport

PARTS = ("transport", "round-trips", "reads", "soak")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench --server", description=__doc__)
    add = parser.add_argument
    add("--server", action="store_true", help=argparse.SUPPRESS)
    add("--only", choices=PARTS, help="one part (default: all)")
    add("--rows", type=int, default=10_000_000, help="of the large result (default 10,000,000)")
    add("--scale", type=float, default=1, help="of the graph for the reads (default 1)")
    add("--queries", type=matching_queries, default="", metavar="REGEX", help="only reads whose group/name matches")
    add("--runs", type=int, default=5, help="timed runs (default 5)")
    add("--seconds", type=float, default=300, help="of the soak, which has 64 clients (default 300)")
    add("--directory", type=Path, default=Path(__file__).parents[2] / "build/bench", help="default build/bench")
    options = parser.parse_args()
    if min(options.rows, options.scale, options.runs, options.seconds) <= 0:
        parser.error("--rows, --scale, --runs and --seconds must be positive")
    return options


def tables(options: argparse.Namespace) -> Iterator[str]:
    parts = [options.only] if options.only else PARTS
    directory = options.directory.resolve() / "server"
    directory.mkdir(parents=True, exist_ok=True)
    if "transport" in parts:
        yield from measure_transport(directory, options.rows, options.runs)
    if "round-trips" in parts:
        yield count_round_trips(directory, options.rows)
    if "reads" in parts:
        dataset = ensure_dataset(directory.parent / "data", options.scale, seed=1)
        limits = Limits(options.runs, time_cap=0.5, timeout=60)
        yield from measure_reads(dataset, options.queries, directory / "reads", limits, progress)
    if "soak" in parts:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            outcome = soak(Path(scratch), clients=64, seconds=options.seconds)
        yield outcome.summary()
        if outcome.faults:
            raise SystemExit(1)


def main() -> int:
    options = parse_options()
    print(describe_machine())
    for table in tables(options):
        print(f"\n{table}", flush=True)
    return 0
