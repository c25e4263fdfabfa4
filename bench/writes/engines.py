"""How Sheaf and Ladybug make each change. These run in an engine's process, in the folder of the workload's files."""

import importlib
import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from bench.answer import Answer, Comparison, digest
from bench.worker import Session
from bench.writes.workload import Case

Parameters = dict[str, Any]
# The statements that apply one row, or one batch. Several of them share a transaction.
Form = tuple[str, ...]

READ_BACK = {
    False: "MATCH (a:Account) RETURN a.id, a.name, a.balance",
    True: "MATCH (a:Account)-[p:PAID]->(b:Account) RETURN a.id AS src, b.id AS dst, p.amount",
}


class Writer(ABC):
    package: ClassVar[str]
    begin: ClassVar[str]
    load: ClassVar[tuple[str, ...]]
    # By whether they are for edges, and whether they upsert; then by name.
    forms: ClassVar[dict[tuple[bool, bool], dict[str, Form]]]

    @abstractmethod
    def __init__(self, path: Path, threads: int) -> None: ...

    @classmethod
    def forms_of(cls, case: Case) -> dict[str, Form]:
        return cls.forms[case.edges, case.style == "upsert"]

    @abstractmethod
    def prepare(self, text: str) -> Callable[[Parameters], object]: ...

    @abstractmethod
    def run(self, text: str, parameters: Parameters | None = None) -> None: ...

    @abstractmethod
    def read(self, text: str) -> pa.Table: ...

    @abstractmethod
    def close(self) -> None: ...


ENDS = "MATCH (a:Account {id: $src}), (b:Account {id: $dst})"
NEW_ACCOUNT = "(:Account {id: $id, name: $name, balance: $balance})"
NEW_PAYMENT = "(a)-[:PAID {amount: $amount}]->(b)"


class SheafWriter(Writer):
    package = "sheafdb"
    begin = "START TRANSACTION"
    load = (
        "COPY NODES Account FROM 'accounts.parquet' KEY id",
        "COPY EDGES PAID FROM 'payments.parquet' SOURCE Account(src) DESTINATION Account(dst)",
    )
    forms: ClassVar = {
        (False, False): {"INSERT": (f"INSERT {NEW_ACCOUNT}",)},
        (True, False): {"INSERT": (f"{ENDS} INSERT {NEW_PAYMENT}",)},
        (False, True): {"COPY": ("COPY NODES Account FROM $frame ON CONFLICT UPDATE",)},
        (True, True): {
            "COPY": (
                "COPY EDGES PAID FROM $frame SOURCE Account(src) DESTINATION Account(dst)"
                " KEY (SOURCE, DESTINATION) ON CONFLICT UPDATE",
            )
        },
    }

    def __init__(self, path: Path, threads: int) -> None:
        self._database = importlib.import_module(self.package).connect(str(path), threads=threads)

    def prepare(self, text: str) -> Callable[[Parameters], object]:
        return lambda parameters: self._database.execute(text, parameters)

    def run(self, text: str, parameters: Parameters | None = None) -> None:
        self._database.execute(text, parameters or {})

    def read(self, text: str) -> pa.Table:
        return self._database.execute(text).to_arrow()

    def close(self) -> None:
        self._database.close()


SET_ACCOUNT = "SET a.name = name, a.balance = balance"
# With a comma instead of WITH, Ladybug plans a cross product.
BATCH_ENDS = "MATCH (a:Account {id: src}) WITH * MATCH (b:Account {id: dst})"
PAYMENT = "MATCH (a:Account {id: src})-[p:PAID]->(b:Account {id: dst})"
UNWIND_ACCOUNTS = "UNWIND $rows AS r WITH r.id AS id, r.name AS name, r.balance AS balance"
UNWIND_PAYMENTS = "UNWIND $rows AS r WITH r.src AS src, r.dst AS dst, r.amount AS amount"
MERGE_PAYMENT = f"{BATCH_ENDS} MERGE (a)-[p:PAID]->(b) SET p.amount = amount"
NEW_ACCOUNTS = "LOAD FROM $frame WHERE NOT EXISTS { MATCH (a:Account {id: id}) }"
NEW_PAYMENTS = f"LOAD FROM $frame WHERE NOT EXISTS {{ {PAYMENT} }}"


class LadybugWriter(Writer):
    package = "ladybug"
    begin = "BEGIN TRANSACTION"
    load = (
        "CREATE NODE TABLE Account (id INT64, name STRING, balance INT64, PRIMARY KEY (id))",
        "CREATE REL TABLE PAID (FROM Account TO Account, amount INT64)",
        "COPY Account FROM 'accounts.parquet'",
        "COPY PAID FROM 'payments.parquet'",
    )
    forms: ClassVar = {
        (False, False): {"CREATE": (f"CREATE {NEW_ACCOUNT}",)},
        (True, False): {
            "CREATE": (f"{ENDS} CREATE {NEW_PAYMENT}",),
            "WITH, CREATE": (f"{ENDS.replace(', ', ' WITH a MATCH ')} CREATE {NEW_PAYMENT}",),
        },
        (False, True): {
            "LOAD FROM, MERGE": (f"LOAD FROM $frame MERGE (a:Account {{id: id}}) {SET_ACCOUNT}",),
            "UNWIND, MERGE": (f"{UNWIND_ACCOUNTS} MERGE (a:Account {{id: id}}) {SET_ACCOUNT}",),
            "SET, then COPY": (
                f"LOAD FROM $frame MATCH (a:Account {{id: id}}) {SET_ACCOUNT}",
                f"COPY Account FROM ({NEW_ACCOUNTS} RETURN id, name, balance)",
            ),
            "SET, then CREATE": (
                f"LOAD FROM $frame MATCH (a:Account {{id: id}}) {SET_ACCOUNT}",
                f"{NEW_ACCOUNTS} CREATE (:Account {{id: id, name: name, balance: balance}})",
            ),
        },
        (True, True): {
            "LOAD FROM, MERGE": (f"LOAD FROM $frame {MERGE_PAYMENT}",),
            "UNWIND, MERGE": (f"{UNWIND_PAYMENTS} {MERGE_PAYMENT}",),
            "SET, then COPY": (
                f"LOAD FROM $frame {PAYMENT} SET p.amount = amount",
                f"COPY PAID FROM ({NEW_PAYMENTS} RETURN src, dst, amount)",
            ),
            "SET, then CREATE": (
                f"LOAD FROM $frame {PAYMENT} SET p.amount = amount",
                f"{NEW_PAYMENTS} {BATCH_ENDS} CREATE (a)-[:PAID {{amount: amount}}]->(b)",
            ),
        },
    }

    def __init__(self, path: Path, threads: int) -> None:
        library = importlib.import_module(self.package)
        self._database = library.Database(str(path), max_num_threads=threads)
        self._connection = library.Connection(self._database, num_threads=threads)

    def prepare(self, text: str) -> Callable[[Parameters], object]:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            statement = self._connection.prepare(text)
        return lambda parameters: self._connection.execute(statement, parameters)

    def run(self, text: str, parameters: Parameters | None = None) -> None:
        self._connection.execute(text, parameters).close()

    def read(self, text: str) -> pa.Table:
        return self._connection.execute(text).get_as_arrow(65_536)

    def close(self) -> None:
        self._connection.close()
        self._database.close()


def load(session: Session, kind: type[Writer], path: Path) -> None:
    writer = kind(path, session.threads)
    for statement in kind.load:
        writer.run(statement)
    writer.close()


def time_inserts(writer: Writer, text: str, table: pa.Table, autocommit: bool) -> float:
    rows = table.to_pylist()
    start = time.perf_counter()
    insert = writer.prepare(text)
    if not autocommit:
        writer.run(writer.begin)
    for row in rows:
        insert(row)
    if not autocommit:
        writer.run("COMMIT")
    return time.perf_counter() - start


def time_upserts(writer: Writer, form: Form, tables: list[pa.Table]) -> float:
    batches = [{"rows": table.to_pylist()} if "$rows" in form[0] else {"frame": table} for table in tables]
    start = time.perf_counter()
    for batch in batches:
        if len(form) > 1:
            writer.run(writer.begin)
        for text in form:
            writer.run(text, batch)
        if len(form) > 1:
            writer.run("COMMIT")
    return time.perf_counter() - start


# It stays open until its process is killed, so that no clean shutdown can make up for a commit that was not written.
_open: list[Writer] = []


def open_database(session: Session, kind: type[Writer], path: Path, case: Case) -> Answer:
    """Reads all that the case changes, which also warms the engine's caches."""
    for file in path.parent.rglob("*"):  # Or the first commit would wait for the copy to reach the disk.
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    _open.append(kind(path, session.threads))
    return digest([_open[-1].read(READ_BACK[case.edges])], Comparison.UNORDERED)


def change(session: Session, case: Case, form: Form, tables: list[pa.Table]) -> float:
    if case.style == "upsert":
        return time_upserts(_open[-1], form, tables)
    return time_inserts(_open[-1], form[0], tables[0], case.style == "autocommit")
