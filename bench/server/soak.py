"""Many clients read and write through two query processes, while clients and the storage service are killed."""

import ast
import contextlib
import multiprocessing
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import sheafdb
from bench.server import soak_clients
from bench.server.process import Server, query_process

CLIENTS_PER_PROCESS = 16
MOST_UPTIME = 30.0


@dataclass
class Outcome:
    events: dict[str, list[Any]]  # The clients' journal, by kind.
    faults: list[str]
    restarts: int
    memory: dict[str, list[int]]  # By process, once a second.

    def summary(self) -> str:
        waits = statistics.quantiles(self.events["short"], n=100)
        count = {event: len(details) for event, details in self.events.items()}
        lines = [
            f"{count['committed']:,} commits, {count.get('doubtful', 0)} more in doubt, {len(self.faults)} faults.",
            f"{count.get('killed', 0)} clients killed; the storage service killed {self.restarts} times.",
            f"{count['short']:,} point reads beside a long query: median {1000 * waits[49]:.1f} ms,"
            f" 99th percentile {1000 * waits[98]:.0f} ms, worst {1000 * max(self.events['short']):.0f} ms.",
        ]
        for name, samples in self.memory.items():
            fifths = (samples[part * len(samples) // 5 : (part + 1) * len(samples) // 5] for part in range(5))
            medians = ", ".join(f"{statistics.median(fifth) / 2**20:.0f}" for fifth in fifths if fifth)
            lines.append(f"Median MiB of {name}, by fifths of the run: {medians}.")
        return "\n".join([*lines, *self.faults[:20]])


def own_memory(server: Server) -> int:
    """Without mapped files."""
    found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())
    assert found, f"a server has died:\n{server.output()}"
    return 1024 * int(found[1])


def start(target: Callable[..., None], *arguments: object) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def stored_faults(path: Path, events: dict[str, list[Any]]) -> list[str]:
    with sheafdb.connect(path) as database:
        stored = [row[0] for row in database.execute("MATCH ()-[p:PAID]->() RETURN p.id").fetchall()]
        unbalanced = database.execute(soak_clients.UNBALANCED).fetchall()[0][0]
    counts = {
        "commits were lost": len(set(events["committed"]) - set(stored)),
        "payments that failed were stored": len(set(stored) - {*events["committed"], *events["doubtful"]}),
        "payments were stored twice": len(stored) - len(set(stored)),
        "accounts do not balance": unbalanced,
    }
    return [f"{count} {what}" for what, count in counts.items() if count]


def soak(directory: Path, clients: int, seconds: float) -> Outcome:
    """`directory` is empty."""
    path = directory / "bank.sheaf"
    with sheafdb.connect(path) as database:
        for statement in soak_clients.SET_UP:
            database.execute(statement)
    memory: dict[str, list[int]] = defaultdict(list)
    restarts = 0
    with contextlib.ExitStack() as stack:
        storage = stack.enter_context(Server(path, "--role", "storage"))
        cached, uncached = (stack.enter_context(query_process(storage, *more)) for more in ((), ("--cache-size", 0)))
        end = time.monotonic() + seconds
        setting = soak_clients.Setting((cached.url, uncached.url), storage.token, directory / "journal", end)
        processes = [start(soak_clients.run_long_queries, setting)]
        for first in range(0, clients, CLIENTS_PER_PROCESS):
            numbers = range(first, min(first + CLIENTS_PER_PROCESS, clients))
            processes.append(start(soak_clients.run_clients, setting, numbers))
        victims = [start(soak_clients.die_in_mid_stream, setting, 0)]
        started = time.monotonic()
        while time.monotonic() < end:
            time.sleep(1)
            for name, server in (("storage", storage), ("the cached query process", cached), ("the other", uncached)):
                memory[name].append(own_memory(server))
            if not victims[-1].is_alive():
                victims.append(start(soak_clients.die_in_mid_stream, setting, len(victims)))
            if time.monotonic() - started > min(MOST_UPTIME, seconds / 2):
                storage.kill()
                again = Server(path, "--role", "storage", port=storage.port, env={"SHEAF_TOKEN": storage.token})
                storage, started, restarts = stack.enter_context(again), time.monotonic(), restarts + 1
        for process in (*processes, victims[-1]):
            process.join(90)
        faults = [f"a client's process ended with {process.exitcode}" for process in processes if process.exitcode != 0]
        storage.kill()

    events: dict[str, list[Any]] = defaultdict(list)
    for line in setting.journal.read_text().splitlines():
        event, _, detail = line.partition(" ")
        events[event].append(ast.literal_eval(detail))
    return Outcome(events, [*faults, *events["wrong"], *stored_faults(path, events)], restarts, memory)
