"""Times a large result and a point read through each client, beside a bare Flight server."""

import contextlib
import http.client
import json
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.flight
from adbc_driver_flightsql import dbapi

import sheafdb
from bench.report import table
from bench.server.bare import bare_fetch
from bench.server.process import Server

COLUMNS = "id", "score", "day", "flag", "visits", "city", "email"
OUTPUTS = ", ".join(f"r.{name} AS {name}" for name in COLUMNS)
ALL_ROWS = f"MATCH (r:Item) RETURN {OUTPUTS}"
ONE_ROW = f"MATCH (r:Item {{id: $id}}) RETURN {OUTPUTS}"
POINT_CALLS = 1000


def mixed_rows(count: int) -> pa.Table:
    random = np.random.default_rng(1)
    ids = pa.array(np.arange(count))
    cities = pa.array([f"city {number}" for number in range(500)])
    columns = [
        ids,
        random.random(count),
        pa.array(random.integers(10_000, 20_000, count, np.int32), pa.date32()),
        random.random(count) < 0.5,
        pa.array(random.integers(0, 1000, count), mask=random.random(count) < 0.1),
        cities.take(random.integers(0, len(cities), count)),
        pc.binary_join_element_wise("user", ids.cast(pa.string()), "@example.org", ""),
    ]
    return pa.table(columns, names=COLUMNS)


def ensure_items(directory: Path, count: int) -> Path:
    path = directory / f"items-{count}.sheaf"
    with sheafdb.connect(path) as database:
        if database.execute("MATCH (r) RETURN count(*)").fetchall() != [(count,)]:
            database.execute("COPY NODES Item FROM $t KEY id", {"t": mixed_rows(count)})
    return path


class Clients:
    """One connection of each kind to a server."""

    def __init__(self, server: Server, stack: contextlib.ExitStack) -> None:
        self._bearer = f"Bearer {server.token}"
        self.native = stack.enter_context(sheafdb.connect(server.url, token=server.token))
        self._flight = stack.enter_context(pyarrow.flight.connect(server.url))
        self._call = pyarrow.flight.FlightCallOptions(headers=[(b"authorization", self._bearer.encode())])
        options = {"adbc.flight.sql.authorization_header": self._bearer}
        adbc = stack.enter_context(dbapi.connect(server.url, db_kwargs=options, autocommit=True))
        self.adbc = stack.enter_context(adbc.cursor())
        self._http = http.client.HTTPConnection(server.http_url.removeprefix("http://"))
        stack.callback(self._http.close)

    def ticket(self, text: str) -> pa.Table:
        return self._flight.do_get(pyarrow.flight.Ticket(text), self._call).read_all()

    def json_text(self, text: str, **parameters: int) -> bytes:
        body = json.dumps({"query": text, "parameters": parameters})
        self._http.request("POST", "/gql", body, {"Authorization": self._bearer, "Content-Type": "application/json"})
        return self._http.getresponse().read()


def median_seconds(calls: Mapping[str, Callable[[], Any]], runs: int) -> dict[str, float]:
    """The calls take turns, so that a slow moment of the machine touches them all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(runs):
        for name, call in calls.items():
            start = time.perf_counter()
            answer = call()
            times[name].append(time.perf_counter() - start)
            del answer
    return {name: statistics.median(taken) for name, taken in times.items()}


def require_equal(name: str, answer: pa.Table, expected: pa.Table) -> None:
    if not answer.cast(expected.schema).equals(expected):
        raise SystemExit(f"bench: {name} gave other rows than the embedded database")


def large_result(clients: Clients, embedded: sheafdb.Connection, directory: Path, runs: int) -> str:
    calls: dict[str, Callable[[], Any]] = {
        "sheafdb": lambda: clients.native.execute(ALL_ROWS).to_arrow(),
        "pyarrow.flight": lambda: clients.ticket(ALL_ROWS),
        "ADBC": lambda: clients.adbc.execute(ALL_ROWS).fetch_arrow_table(),
    }
    expected = embedded.execute(ALL_ROWS).to_arrow()
    for name, call in calls.items():
        require_equal(name, call(), expected)
    del expected
    with bare_fetch(directory, clients.ticket(ALL_ROWS)) as bare:
        seconds = median_seconds({"bare Flight": bare, **calls}, runs)
    seconds |= median_seconds({"JSON, as bytes": lambda: clients.json_text(ALL_ROWS)}, 1)
    seconds |= median_seconds({"JSON, as rows": lambda: json.loads(clients.json_text(ALL_ROWS))}, 1)
    rows = [
        [name, f"{1000 * taken:.0f}", f"{seconds['bare Flight'] / taken:.0%}"]
        + [f"{seconds[form] / taken:.1f}x" for form in ("JSON, as rows", "JSON, as bytes")]
        for name, taken in seconds.items()
    ]
    return table(["All rows", "ms", "of bare Flight (goal 70%)", "over JSON rows (goal 10x)", "over JSON bytes"], rows)


def point_read(clients: Clients, embedded: sheafdb.Connection, directory: Path, count: int, runs: int) -> str:
    keys = np.random.default_rng(2).integers(0, count, POINT_CALLS).tolist()
    reads: dict[str, Callable[[int], Any]] = {
        "embedded": lambda key: embedded.execute(ONE_ROW, {"id": key}).to_arrow(),
        "sheafdb": lambda key: clients.native.execute(ONE_ROW, {"id": key}).to_arrow(),
        "pyarrow.flight, key in the text": lambda key: clients.ticket(ONE_ROW.replace("$id", str(key))),
        "ADBC": lambda key: clients.adbc.execute(ONE_ROW, (key,)).fetch_arrow_table(),
    }
    expected = reads["embedded"](keys[0])
    for name, read in reads.items():
        require_equal(name, read(keys[0]), expected)
    reads["HTTP"] = lambda key: json.loads(clients.json_text(ONE_ROW, id=key))

    def all_keys(read: Callable[[int], Any]) -> Callable[[], Any]:
        return lambda: [read(key) for key in keys]

    with bare_fetch(directory, expected) as bare:
        reads = {"bare Flight": lambda _: bare(), **reads}
        seconds = median_seconds({name: all_keys(read) for name, read in reads.items()}, runs)
    rows = [
        [name, f"{1e6 * taken / POINT_CALLS:.0f}", f"{(taken - seconds['embedded']) / seconds['bare Flight']:.2f}"]
        for name, taken in seconds.items()
    ]
    return table(["One row", "µs", "bare round trips added (goal 1.5)"], rows)


def measure_transport(directory: Path, count: int, runs: int) -> Iterator[str]:
    path = ensure_items(directory, count)
    with contextlib.ExitStack() as stack:
        clients = Clients(stack.enter_context(Server(path, http=True)), stack)
        embedded = stack.enter_context(sheafdb.connect(path, read_only=True))
        yield large_result(clients, embedded, directory, runs)
        yield point_read(clients, embedded, directory, count, runs)
