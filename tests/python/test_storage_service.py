"""Query processes on a storage service, as real servers that are killed."""

import os
import signal

import pyarrow as pa
import pytest

import sheafdb
from servers import Server, query_process

TOTAL = "MATCH (p:P) RETURN count(*), sum(p.id)"


def connect(server):
    return sheafdb.connect(server.url, token=server.token)


def status_of(db, statement):
    with pytest.raises(sheafdb.Error) as caught:
        db.execute(statement)
    return caught.value.gqlstatus


def test_query_processes_share_one_database(tmp_path):
    (tmp_path / "city.csv").write_text("id,name\n1,Oslo\n")
    allow = ("--allow", tmp_path)
    with (
        Server(tmp_path / "data" / "db", "--role", "storage", *allow) as storage,
        query_process(storage, *allow) as cached,
        query_process(storage, "--cache-size", 0, token=storage.read_token) as uncached,
    ):
        writer, reader = connect(cached), connect(uncached)
        writer.execute("COPY NODES P FROM $t KEY id", {"t": pa.table({"id": range(100_000)})})
        for count in range(100_000, 100_020):
            assert reader.execute(TOTAL).fetchall() == [(count, sum(range(count)))]
            writer.execute("MATCH (a:P {id: 0}) INSERT (a)-[:K]->(:P {id: $id})", {"id": count})
        assert status_of(reader, "INSERT (:P {id: -1})") == "25G03"

        components = "CALL algo.wcc({edges: 'K'}) YIELD component RETURN count(DISTINCT component)"
        assert reader.execute(components).fetchall() == writer.execute(components).fetchall() == [(100_000,)]
        writer.execute(f"CREATE VIRTUAL GRAPH v {{ NODES City FROM '{tmp_path}/city.csv' KEY id }}")
        assert writer.execute("USE v MATCH (c) RETURN c.name").fetchall() == [("Oslo",)]
        assert status_of(reader, "USE v MATCH (c) RETURN c.name") == "42501"


def test_a_killed_service_loses_open_transactions_and_no_commit(tmp_path):
    with Server(tmp_path / "db", "--role", "storage") as storage, query_process(storage) as query:
        db, other = connect(query), connect(query)
        db.execute("INSERT (:P {id: 1})")
        other.execute("START TRANSACTION; INSERT (:P {id: 10})")
        storage.kill()
        assert status_of(other, "INSERT (:P {id: 20})") == "08006"
        assert status_of(db, TOTAL) == "08006"
        with Server(tmp_path / "db", "--role", "storage", port=storage.port, env={"SHEAF_TOKEN": storage.token}):
            db.execute("INSERT (:P {id: 2})")
            assert status_of(other, "COMMIT") == "08006"
            assert other.execute(TOTAL).fetchall() == [(2, 3)]


def test_a_killed_or_frozen_query_process_holds_nobody_up():
    with Server(None, "--role", "storage") as storage, query_process(storage) as one, query_process(storage) as two:
        first, second = connect(one), connect(two)
        assert second.execute(TOTAL).fetchall() == [(0, None)]
        two.process.send_signal(signal.SIGSTOP)
        first.execute("INSERT (:P {id: 1})")
        two.process.send_signal(signal.SIGCONT)
        assert second.execute(TOTAL).fetchall() == [(1, 1)]

        second.execute("START TRANSACTION; INSERT (:P {id: 10})")
        two.kill()
        first.execute("INSERT (:P {id: 2})")
        assert first.execute(TOTAL).fetchall() == [(2, 3)]


def test_a_frozen_service_holds_no_statement_past_its_timeout():
    with Server(None, "--role", "storage") as storage, query_process(storage) as query:
        db, writer = connect(query), connect(query)
        db.execute("INSERT (:P {id: 1})")
        writer.execute("START TRANSACTION; INSERT (:P {id: 2})")
        for session in (db, writer):
            session.execute("SESSION SET OPTION timeout_ms = 100")
        storage.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(storage.process.pid, os.WUNTRACED)
            assert status_of(writer, "INSERT (:P {id: 10})") == "57001"
            for statement in (TOTAL, "INSERT (:P {id: 20})", "CHECKPOINT"):
                assert status_of(db, statement) == "57001"
        finally:
            storage.process.send_signal(signal.SIGCONT)
        for session in (db, writer):
            session.execute("SESSION SET OPTION timeout_ms = 60000")
        writer.execute("INSERT (:P {id: 3}); COMMIT")
        assert db.execute(TOTAL).fetchall() == [(3, 6)]
