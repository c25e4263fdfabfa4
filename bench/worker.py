"""Runs one engine in a process of its own, so that a crash or an endless query costs one measurement."""

import contextlib
import importlib
import multiprocessing
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Concatenate, Generic, ParamSpec, TypeVar

import pyarrow as pa

from bench.answer import Answer, Comparison, digest
from bench.engines.engine import Engine, Parameters, Statement

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")
State = TypeVar("State")


class EngineError(Exception):
    pass


class EngineTimeoutError(EngineError):
    pass


@dataclass
class Session:
    """The state of the engine's process. Every time is taken here, so none includes messaging."""

    kind: type[Engine]
    path: Path
    threads: int
    engine: Engine | None = None
    statement: Statement | None = None
    results: list[pa.Table] = field(default_factory=list)

    def open(self) -> Engine:
        self.engine = self.engine or self.kind(self.path, self.threads)
        return self.engine

    def close(self) -> None:
        self.statement = None
        if self.engine:
            self.engine.close()
        self.engine = None

    def load(self, file_format: str) -> float:
        importlib.import_module(self.kind.package)
        start = time.perf_counter()
        self.open().load(file_format)
        self.close()
        return time.perf_counter() - start

    def tune(self) -> None:
        self.open().tune()
        self.close()

    def prepare(self, text: str, call_style: str) -> None:
        self.statement = self.open().prepare(text, call_style)

    def run(self, calls: list[Parameters]) -> float:
        assert self.statement
        self.results = []
        start = time.perf_counter()
        self.results = [self.statement(parameters) for parameters in calls]
        return time.perf_counter() - start

    def answer(self, comparison: Comparison) -> Answer:
        return digest(self.results, comparison)

    def text_of(self, text: str, parameters: Parameters) -> str:
        rows = self.open().prepare(text, "execute")(parameters).to_pylist()
        return "\n".join("  ".join(map(str, row.values())) for row in rows)


def serve(session: object, data_directory: Path, log: Path, pipe: Connection) -> None:
    os.chdir(data_directory)
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    with contextlib.suppress(EOFError):
        while True:
            method, arguments, keywords = pipe.recv()
            try:
                pipe.send((method(session, *arguments, **keywords), None))
            except Exception as error:  # Each library has its own exceptions.
                pipe.send((None, f"{type(error).__name__}: {error}"))


class Worker(Generic[State]):
    def __init__(self, session: State, data_directory: Path, log: Path) -> None:
        self._arguments = (session, data_directory, log)
        self._log = log
        self._running: tuple[multiprocessing.process.BaseProcess, Connection] | None = None

    def call(
        self,
        timeout: float,
        method: Callable[Concatenate[State, Arguments], Reply],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Reply:
        """Calls a method of the session in the process. After a timeout or a crash, the next call starts a new one."""
        if not self._running:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            started = context.Process(target=serve, args=(*self._arguments, theirs), daemon=True)
            started.start()
            theirs.close()
            self._running = started, ours
        process, pipe = self._running
        reply: Reply
        try:
            pipe.send((method, arguments, keywords))
            if not pipe.poll(timeout):
                self.stop()
                raise EngineTimeoutError(f"no answer in {timeout:.1f} s")
            reply, error = pipe.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise EngineError(f"crashed with exit code {process.exitcode}; see {self._log}") from None
        if error:
            raise EngineError(error)
        return reply

    def stop(self) -> None:
        if self._running:
            process, pipe = self._running
            process.kill()
            process.join()
            pipe.close()
        self._running = None
