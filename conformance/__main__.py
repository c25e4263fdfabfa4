"""Runs public test suites against Sheaf, and counts the cases by how they end."""

from __future__ import annotations

import argparse
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from conformance import exceptions, iceberg, runner
from conformance.model import Outcome, Suite, Verdict
from conformance.suites import (
    googlesql_graph,
    gql_compat,
    graphalytics,
    gtfs_madrid,
    opencypher_tck,
    opengql_samples,
    opengql_tck,
    parquet,
    r2rml,
    sparql,
)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Each is read from the folder of its name.
SUITES: dict[str, Suite] = {
    "gql-compat": gql_compat.cases,
    "opengql-tck": opengql_tck.cases,
    "opengql-samples": opengql_samples.cases,
    "opencypher-tck": opencypher_tck.cases,
    "googlesql-graph": googlesql_graph.cases,
    "r2rml": r2rml.cases,
    "sparql": sparql.cases,
    "gtfs-madrid": gtfs_madrid.cases,
    "parquet": parquet.cases,
    "iceberg": iceberg.cases,
    "graphalytics": graphalytics.cases,
    "gnutella31": graphalytics.gnutella_cases,
}


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("--cases", type=re.compile, metavar="REGEX", help="only the cases whose names hold a match")
    parser.add_argument("--verbose", action="store_true", help="report every case that does not pass")
    parser.add_argument("--data", type=Path, default=DATA, metavar="DIR", help="default: ../shared/data")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cases to run at once; default: 1")
    options = parser.parse_args(arguments)
    options.suites = options.suites or list(SUITES)
    for suite in options.suites:
        if suite not in SUITES:
            parser.error(f"no suite is called {suite}")
        if not (options.data / suite).is_dir():
            parser.error(f"{options.data / suite} is missing")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def counts(title: str, outcomes: Sequence[Outcome], unexplained: Sequence[Outcome]) -> list[str]:
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    names = {outcome.case.name for outcome in unexplained}
    numbers = [len(outcomes), *(verdicts[verdict] for verdict in Verdict)]
    numbers.append(sum(outcome.case.name in names for outcome in outcomes))
    return [title, *map(str, numbers), f"{verdicts[Verdict.PASS] / len(outcomes):.1%}"]


def print_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [["suite", "cases", *(verdict.value for verdict in Verdict), "unexplained", "pass rate"], *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for title, *cells in rows:
        print(title.ljust(widths[0]), *(cell.rjust(width + 1) for cell, width in zip(cells, widths[1:], strict=True)))


def print_outcome(suite: str, outcome: Outcome, rules: Sequence[exceptions.Rule]) -> None:
    reasons = [f"exception: {' '.join(rule.reason.split())}" for rule in rules if rule.covers(outcome)]
    print(f"{outcome.verdict.value.upper()} {suite} {outcome.case.name}")
    print(textwrap.indent("\n".join([outcome.detail, *reasons[:1]]), "    "), flush=True)


def print_untranslated(suite: str, outcomes: Sequence[Outcome]) -> None:
    constructs = Counter(each.detail.splitlines()[0] for each in outcomes if each.verdict is Verdict.NOT_TRANSLATABLE)
    if constructs:
        listed = "; ".join(f"{construct} ({count})" for construct, count in constructs.most_common())
        print(textwrap.fill(f"Not translatable in {suite}: {listed}.", 120), end="\n\n")


def main(arguments: Sequence[str]) -> int:
    options = parse_arguments(arguments)
    all_rules = exceptions.load()
    table: list[list[str]] = []
    faults = 0
    for suite in options.suites:
        cases = [case for case in SUITES[suite](options.data / suite) if re.search(options.cases or "", case.name)]
        if not cases:
            if not options.cases:
                print(f"{options.data / suite} holds no cases")
                faults += 1
            continue
        outcomes, rules = runner.run(cases, options.jobs), all_rules.get(suite, [])
        unexplained = exceptions.unexplained(outcomes, rules)
        for outcome in outcomes if options.verbose else unexplained:
            if outcome.verdict is not Verdict.PASS:
                print_outcome(suite, outcome, rules)
        # A part of a suite cannot show that a rule is needed nowhere.
        unneeded = [] if options.cases else exceptions.unneeded(outcomes, rules)
        for entry in unneeded:
            print(f"NO LONGER NEEDED in {exceptions.FILE.name}, {suite}: {entry}")
        faults += len(unexplained) + len(unneeded)
        print_untranslated(suite, outcomes)
        table.append(counts(suite, outcomes, unexplained))
        for group in sorted({case.group for case in cases if case.group}):
            table.append(counts(f"  {group}", [each for each in outcomes if each.case.group == group], unexplained))
    if not table:
        print("No case was run.")
        return 1
    print_table(table)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
