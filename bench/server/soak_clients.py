"""The clients of the soak: they move money between accounts, and check all that they read."""

import contextlib
import itertools
import os
import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.flight

import sheafdb

ACCOUNTS = 200
ITEMS = 300_000
SET_UP = (
    f"FOR i IN range(1, {ACCOUNTS}) INSERT (:Account {{id: i, balance: 0}})",
    f"FOR i IN range(1, {ITEMS}) INSERT (:Item {{id: i, name: 'item number ' || CAST(i AS STRING)}})",
    "CREATE INDEX ON Account(id)",
    "CHECKPOINT",
)
PAIR = "MATCH (a:Account {id: $a}), (b:Account {id: $b})"
MOVE = "SET a.balance = a.balance - $amount, b.balance = b.balance + $amount"
RECORD = "INSERT (a)-[:PAID {id: $id, amount: $amount}]->(b)"
UNBALANCED = """MATCH (a:Account)
    LET paid = VALUE { MATCH (a)-[p:PAID]->() RETURN sum(p.amount) },
        got = VALUE { MATCH (a)<-[p:PAID]-() RETURN sum(p.amount) }
    FILTER a.balance <> coalesce(got, 0) - coalesce(paid, 0) RETURN count(*)"""
ALL_ITEMS = "MATCH (i:Item) RETURN i.id AS id, i.name AS name"
ENDLESS_STREAM = "MATCH (i:Item), (j:Item) RETURN i.name, j.name"
LONG_QUERY = "MATCH (i:Item), (j:Item) FILTER i.id * j.id = -1 RETURN count(*)"
SERVICE_LOST, IN_DOUBT, NO_TURN, TIMED_OUT = "08006", "08007", "55000", "57001"


@dataclass(frozen=True)
class Setting:
    urls: tuple[str, ...]  # Of the query processes.
    token: str
    journal: Path
    end: float  # By time.monotonic.

    def connect(self, number: int, timeout: float | None = None) -> sheafdb.Connection:
        return sheafdb.connect(self.urls[number % len(self.urls)], token=self.token, timeout=timeout)

    def note(self, event: str, detail: object) -> None:
        """One appending write, so it is whole and outlasts the process."""
        with self.journal.open("a") as file:
            file.write(f"{event} {detail!r}\n")

    def expect(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            self.note("wrong", f"{what}: {found} instead of {expected}")


class Client:
    def __init__(self, setting: Setting, number: int) -> None:
        self._setting = setting
        self._random = random.Random(number)
        self._payments: Iterator[int] = itertools.count(number * 10**9)
        self._own, self._other = setting.connect(number), setting.connect(number + 1)

    def run(self) -> None:
        steps: list[Callable[[], None]] = [self.pay, self.read_one, self.read_twice, self.audit, self.stream]
        while time.monotonic() < self._setting.end:
            try:
                self._random.choices(steps, weights=[30, 60, 6, 3, 0.3])[0]()
            except sheafdb.Error as error:
                if error.gqlstatus not in (SERVICE_LOST, IN_DOUBT, NO_TURN):
                    self._setting.note("wrong", str(error))
                self._setting.note("error", error.gqlstatus)
                with contextlib.suppress(sheafdb.Error):
                    self._own.execute("ROLLBACK")
                time.sleep(0.1)

    def pay(self) -> None:
        a, b = self._random.sample(range(1, ACCOUNTS + 1), 2)
        payment = {"a": a, "b": b, "id": next(self._payments), "amount": self._random.randint(1, 100)}
        whole = [f"{PAIR} {MOVE} {RECORD}"]
        in_steps = ["START TRANSACTION READ WRITE", f"{PAIR} {MOVE}", f"{PAIR} {RECORD}", "COMMIT"]
        try:
            for statement in self._random.choice([whole, in_steps]):
                self._own.execute(statement, payment)
        except sheafdb.Error as error:
            if error.gqlstatus == IN_DOUBT:
                self._setting.note("doubtful", payment["id"])
            raise
        self._setting.note("committed", payment["id"])
        seen = self._other.execute("MATCH (:Account {id: $a})-[p:PAID {id: $id}]->(b) RETURN b.id", payment)
        self._setting.expect("a commit, through another query process", seen.fetchall(), [(b,)])

    def read_one(self) -> None:
        key = self._random.randint(1, ACCOUNTS)
        start = time.monotonic()
        found = self._own.execute("MATCH (a:Account {id: $id}) RETURN a.id", {"id": key}).fetchall()
        self._setting.note("short", round(time.monotonic() - start, 5))
        self._setting.expect("a point read", found, [(key,)])

    def read_twice(self) -> None:
        half = "MATCH (a:Account) FILTER a.id % 2 = $rest RETURN sum(a.balance)"
        self._own.execute("START TRANSACTION READ ONLY")
        sums = [self._own.execute(half, {"rest": rest}).fetchall()[0][0] for rest in (0, 1)]
        self._own.execute("COMMIT")
        self._setting.expect("the sum of balances in a transaction", sum(sums), 0)

    def audit(self) -> None:
        self._setting.expect("unbalanced accounts", self._own.execute(UNBALANCED).fetchall(), [(0,)])

    def stream(self) -> None:
        items = self._own.execute(ALL_ITEMS).to_arrow()
        self._setting.expect("the items", (len(items), pc.sum(items["id"]).as_py()), (ITEMS, ITEMS * (ITEMS + 1) // 2))


def run_clients(setting: Setting, numbers: range) -> None:
    def run(number: int) -> None:
        try:
            Client(setting, number).run()
        except Exception:  # A thread's failure would otherwise go unseen.
            setting.note("wrong", traceback.format_exc())

    threads = [threading.Thread(target=run, args=(number,)) for number in numbers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def run_long_queries(setting: Setting) -> None:
    """Keeps the first query process busy, with each query running to its timeout."""
    while (left := setting.end - time.monotonic()) > 0:
        try:
            with setting.connect(0, timeout=min(left, 20)) as database:
                setting.note("wrong", f"the long query gave {database.execute(LONG_QUERY).fetchall()}")
        except sheafdb.Error as error:
            setting.note("long" if error.gqlstatus in (TIMED_OUT, SERVICE_LOST) else "wrong", error.gqlstatus)
            time.sleep(0.1)


def die_in_mid_stream(setting: Setting, number: int) -> None:
    """Kills this process while it reads a stream and holds the writer's turn, with a change that must not last."""
    with contextlib.suppress(sheafdb.Error, pyarrow.flight.FlightError):
        call = pyarrow.flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {setting.token}".encode())])
        flight = pyarrow.flight.connect(setting.urls[number % len(setting.urls)])
        reader = flight.do_get(pyarrow.flight.Ticket(ENDLESS_STREAM), call)
        reader.read_chunk()
        database = setting.connect(number)
        database.execute("START TRANSACTION READ WRITE")
        database.execute("MATCH (a:Account {id: 1}) SET a.balance = a.balance + 1")
        setting.note("killed", number)
        os.kill(os.getpid(), 9)
