"""Runs cases in worker processes, so that a hang or a crash costs one case."""

from __future__ import annotations

import multiprocessing
import traceback
from collections.abc import Callable, Sequence

import pebble

from conformance.model import Case, NotPassed, Outcome, Verdict


def _judge(check: Callable[[], None]) -> tuple[Verdict, str]:
    try:
        check()
    except NotPassed as ending:
        return ending.verdict, "\n".join([str(ending), *getattr(ending, "__notes__", ())])
    except Exception:
        return Verdict.FAIL, traceback.format_exc(limit=-3).rstrip()
    return Verdict.PASS, ""


def run(cases: Sequence[Case], jobs: int = 1) -> list[Outcome]:
    outcomes = []
    with pebble.ProcessPool(jobs, context=multiprocessing.get_context("spawn")) as pool:
        futures = [pool.schedule(_judge, [case.check], timeout=case.timeout) for case in cases]
        try:
            for case, future in zip(cases, futures, strict=True):
                try:
                    outcomes.append(Outcome(case, *future.result()))
                except TimeoutError:
                    outcomes.append(Outcome(case, Verdict.FAIL, f"no answer in {case.timeout:g} seconds"))
                except pebble.ProcessExpired as death:
                    outcomes.append(Outcome(case, Verdict.FAIL, f"the process died with status {death.exitcode}"))
        finally:
            pool.stop()  # type: ignore[no-untyped-call]
    return outcomes
