"""`sheafdb.connect("grpc://...")` and the shell on a server, against what they do on a local database."""

import logging
import os
import random
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import flight

import sheafdb
import test_types
from servers import PROGRAM, Server, environment, make_certificate

SHELL = PROGRAM.with_name("sheaf")
COUNT = "MATCH (n) RETURN count(*)"


@pytest.fixture
def server(tmp_path):
    with Server(None, "--allow-write", tmp_path, "--threads", 2) as running:
        yield running


def connect(server, **options):
    return sheafdb.connect(server.url, **{"token": server.token, **options})


@pytest.fixture
def db(server):
    with connect(server) as connection:
        yield connection


def value(db, query, parameters=None):
    return db.execute(query, parameters).fetchone()[0]


def failure(call, *arguments, **options):
    with pytest.raises(sheafdb.Error) as caught:
        call(*arguments, **options)
    return caught.value


def outcome(db, query, parameters=None):
    try:
        result = db.execute(query, parameters)
    except sheafdb.Error as error:
        return type(error), str(error), vars(error)
    return result.columns, result.types, result.changes, repr(result.fetchall())


def test_values_types_and_errors_are_those_of_a_local_database(db):
    steps = [
        ("INSERT (:P {id: 1, v: 'one'})-[:K {w: 0.5}]->(:P&Q {id: 2, v: [1, 'x']})~[:L]~(:R)", None),
        ("MATCH p = (a)-[e]-(b) RETURN p, a, e, [b], {b: b.v} AS r ORDER BY a.id, b.id", None),
        ("MATCH (n:P) SET n.seen = TRUE RETURN n.id ORDER BY n.id", None),
        ("MATCH (n:None) RETURN n.id, 1.5 AS x", None),
        ("MATCH (n)\n  RETURN m.id", None),
        ("RETURN 'é', 1 / $zero", {"zero": 0}),
        ("RETURN (", None),
        ("", None),
        ("SESSION SET VALUE $kept = 7; SESSION SET TIME ZONE '+02:00'", None),
        ("RETURN $kept", None),
        ("COMMIT", None),
    ]
    for case in test_types.CASES:
        steps.append((f"FOR v IN $all RETURN CAST(v AS {case.type}) AS v", {"all": [*case.values, None]}))
    with sheafdb.connect() as local:
        for query, parameters in steps:
            assert outcome(db, query, parameters) == outcome(local, query, parameters), query


def test_a_large_table_goes_there_and_comes_back(db):
    ids = range(300_000)
    texts = [None if i % 7 == 0 else f"a string that is not short {i}" for i in ids]
    table = pa.table({"id": ids, "text": texts, "kind": pa.array([f"k{i % 3}" for i in ids]).dictionary_encode()})
    assert db.execute("COPY NODES N FROM $t KEY id", {"t": table}).changes == len(ids)
    back = db.execute("MATCH (n:N) RETURN n.id AS id, n.text AS text, n.kind AS kind ORDER BY id").to_arrow()
    back.validate(full=True)
    assert back.equals(table.cast(back.schema))
    assert db.execute("MATCH (n:N) RETURN n").row_count == len(ids)


def test_frames_and_results_are_table_parameters(social):
    people = social.execute("MATCH (p:Person) RETURN p.id AS id, p.name AS name ORDER BY id")
    for table in (people, people.to_pandas(), people.to_polars(), people.to_arrow().slice(0, 3)):
        assert social.execute("FOR r IN read($t) RETURN r.id, r.name", {"t": table}).fetchall() == [
            (1, "Ada"),
            (2, "Bo"),
            (3, "Čeněk"),
        ]
    both = {"a": pd.DataFrame({"x": [1, 2]}), "b": pl.DataFrame({"y": [10]}), "unused": pa.table({"z": [0]})}
    assert value(social, "FOR a IN read($a) FOR b IN read($b) RETURN sum(a.x * b.y)", both) == 30
    assert social.execute("MATCH p = ()->() RETURN p").to_networkx().number_of_edges() == 3


def test_a_table_that_fails_midway_loads_nothing(db):
    def batches():
        yield pa.record_batch({"id": [1]})
        raise ValueError("the producer gave up")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    assert "the producer gave up" in str(failure(db.execute, "COPY NODES N FROM $t KEY id", {"t": stream}))
    assert value(db, COUNT) == 0


def test_requests_past_the_limit_are_refused_but_tables_and_answers_are_not():
    with Server(None, "--max-request", "256KiB") as server, connect(server) as db:
        db.execute("START TRANSACTION")
        assert failure(db.execute, "RETURN $s", {"s": "x" * 300_000}).gqlstatus == "54000"
        assert db.in_transaction
        db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": [1], "s": ["y" * 2_000_000]})})
        wide = db.execute("MATCH (n:N) FOR i IN $forty RETURN n.s || CAST(i AS STRING)", {"forty": list(range(40))})
        assert sorted(text[2_000_000:] for (text,) in wide) == sorted(map(str, range(40)))


def test_transactions_and_threads(db):
    other = db.cursor()
    with pytest.raises(KeyError), db.transaction():
        db.execute("INSERT (:N)")
        assert (db.in_transaction, value(db, COUNT), value(other, COUNT)) == (True, 1, 0)
        raise KeyError
    other.execute("START TRANSACTION; INSERT (:N)")
    other.close()

    def work(i):
        session = db if i % 2 else db.cursor()
        session.execute("INSERT (:N {i: $i})", {"i": i})
        return value(session, "MATCH (n:N {i: $i}) RETURN n.i", {"i": i})

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(40))) == list(range(40))
    assert value(db, COUNT) == 40


def test_sparql_in_every_format(db, tmp_path):
    (tmp_path / "P.csv").write_text("id,name\n1,Ada\n2,<Bo>\n")
    (tmp_path / "m.ttl").write_text(
        """@prefix rr: <http://www.w3.org/ns/r2rml#> . <http://ex/m> rr:logicalTable [ rr:tableName "P" ] ;
        rr:subjectMap [ rr:template "http://ex/{id}" ] ;
        rr:predicateObjectMap [ rr:predicate <http://ex/name> ; rr:objectMap [ rr:column "name" ] ] ."""
    )
    local = sheafdb.connect()
    for each in (db, local):
        each.execute(f"CREATE VIRTUAL GRAPH g FROM R2RML '{tmp_path}/m.ttl' TABLES '{tmp_path}'; SESSION SET GRAPH g")
    select, construct = "SELECT * { ?s ?p ?o } ORDER BY ?s", "CONSTRUCT WHERE { <http://ex/2> ?p ?o }"
    assert db.sparql(select).fetchall() == local.sparql(select).fetchall() != []
    for query, formats in ((select, ["json", "xml", "csv", "tsv"]), (construct, ["ntriples", "rdfxml"])):
        for name in formats:
            assert db.sparql(query, format=name) == local.sparql(query, format=name)
    assert str(failure(db.sparql, "SELECT {")) == str(failure(local.sparql, "SELECT {"))


def test_statements_can_be_stopped(server, db, endless_query):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        db.execute(endless_query)
    assert failure(connect(server, timeout=0.1).execute, endless_query).gqlstatus == "57001"
    for stop in (db.interrupt, db.close):
        assert value(db, "RETURN 1") == 1
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(db.execute, endless_query)
            while wait([running], timeout=0.1).not_done:
                stop()
        assert isinstance(running.exception(), sheafdb.CancelledError)


def test_procedures_log_here(server, db, caplog):
    block = "{ VALUE n INT64 = 100  LOG_WARN(n, '%s') }"
    for each in (db, sheafdb.connect()):
        caplog.clear()
        each.execute(block)
        assert caplog.record_tuples == [("sheafdb", logging.WARNING, "100%s")]
    assert shell(server, "-c", block).stderr == "warning: 100%s\n"


def test_a_connection_that_only_reads(server, db, tmp_path):
    db.execute("INSERT (:N)")
    for reader in (connect(server, token=server.read_token), connect(server, read_only=True).cursor()):
        for statement in (
            "INSERT (:N)",
            "PROFILE MATCH (n) DELETE n",
            "CREATE GRAPH g ANY",
            "CHECKPOINT",
            "START TRANSACTION READ WRITE",
            f"COPY (RETURN 1 AS x) TO '{tmp_path}/out.csv'",
            f"EXPORT DATABASE '{tmp_path}/out'",
        ):
            assert failure(reader.execute, statement).gqlstatus == "25G03", statement
        reader.execute("START TRANSACTION")
        before = value(reader, COUNT)
        db.execute("INSERT (:N)")
        assert value(reader, COUNT) == before
    assert list(tmp_path.iterdir()) == []
    for option in ("timeout_ms = 0", "timeout_ms = 4000000000", "batch_size = 1000000"):
        assert failure(db.execute, f"SESSION SET OPTION {option}").gqlstatus == "54000"


def test_a_lost_server_loses_nothing_silently(tmp_path, endless_query):
    with Server(tmp_path / "db") as first:
        plain, writer, configured, committer, reader = (connect(first) for _ in range(5))
        plain.execute("INSERT (:N)")
        configured.execute("SESSION SET VALUE $x = 1")
        writer.execute("START TRANSACTION; INSERT (:N)")
        with ThreadPoolExecutor(2) as pool:
            calls = [pool.submit(committer.execute, "INSERT (:M)"), pool.submit(reader.execute, endless_query)]
            assert len(wait(calls, timeout=0.3).not_done) == 2
            first.kill()
        assert [call.exception().gqlstatus for call in calls] == ["08007", "08006"]
    assert isinstance(failure(plain.execute, COUNT), sheafdb.NetworkError)

    with Server(tmp_path / "db", port=first.port, env={"SHEAF_TOKEN": first.token}):
        assert value(plain, COUNT) == 1
        for lost, accept in ((writer, "ROLLBACK"), (configured, "SESSION RESET")):
            for _ in range(2):
                assert accept in str(failure(lost.execute, "INSERT (:N)"))
            lost.execute(accept)
            assert value(lost, COUNT) == 1


def test_a_transaction_that_the_server_ended_does_not_go_on():
    with Server(None, "--abandon-timeout", 0.2) as server, connect(server) as db:
        db.execute("START TRANSACTION; INSERT (:N)")
        db.cursor().execute("INSERT (:Other)")
        statuses = [failure(db.execute, text).gqlstatus for text in ("INSERT (:N)", "INSERT (:N)", "COMMIT")]
        assert statuses == ["57001", "08006", "08006"]
        assert value(db, COUNT) == 1


def test_a_killed_client_frees_the_writers_turn(server, db):
    with subprocess.Popen(
        [SHELL, server.url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(SHEAF_TOKEN=server.token)
    ) as client:
        client.stdin.write(b"START TRANSACTION; INSERT (:N) RETURN 1;\n")
        client.stdin.flush()
        assert client.stdout.readline()
        client.kill()
    db.execute("INSERT (:Other)")
    assert value(db, COUNT) == 1


def test_addresses_and_tokens(server, monkeypatch):
    monkeypatch.delenv("SHEAF_TOKEN", raising=False)
    for token in (None, "wrong", "two\nlines"):
        assert isinstance(failure(connect, server, token=token), sheafdb.AuthenticationError)
    monkeypatch.setenv("SHEAF_TOKEN", server.token)
    assert value(sheafdb.connect(f"grpc://localhost:{server.port}"), "RETURN 1") == 1
    # The one address of this machine that does not count as loopback.
    assert "without encryption" in str(failure(sheafdb.connect, f"grpc://0.0.0.0:{server.port}"))
    for url in ("grpc://", "grpc://127.0.0.1", "grpc://127.0.0.1:70000", f"grpc://a:secret@127.0.0.1:{server.port}"):
        error = failure(sheafdb.connect, url)
        assert "URL" in str(error) and "secret" not in str(error)
    assert failure(sheafdb.connect(server.url).check).gqlstatus == "51000"


def test_tls(tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server(None, "--tls-cert", certificate, "--tls-key", key) as server:
        assert value(connect(server, tls_roots=certificate), "RETURN 1") == 1
        assert isinstance(failure(connect, server), sheafdb.NetworkError)


def shell(server, *arguments, **variables):
    env = environment(SHEAF_TOKEN=server.token, **variables)
    return subprocess.run([SHELL, server.url, *arguments], env=env, capture_output=True, text=True, timeout=60)


def test_the_shell_and_no_proxy_for_loopback(server):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        variables = dict.fromkeys(
            ["grpc_proxy", "https_proxy", "http_proxy"], f"http://127.0.0.1:{proxy.getsockname()[1]}"
        )
        arguments = ["--format", "csv", "--param", "x=[1]", "-c", "RETURN $x AS x;\nRETURN y"]
        remote = shell(server, *arguments, **variables, no_proxy=None, no_grpc_proxy=None)
    local = subprocess.run([SHELL, *arguments], capture_output=True, text=True)
    assert (remote.returncode, remote.stdout, remote.stderr) == (1, local.stdout, local.stderr)


def test_the_shell_starts_the_console():
    with subprocess.Popen([SHELL, "--ui"], env=environment(PATH=""), stdout=subprocess.PIPE, text=True) as console:
        try:
            assert any(line.startswith("http: http://127.0.0.1:") for line in console.stdout)
        finally:
            console.terminate()


@pytest.mark.parametrize("first", ["sheafdb", "pyarrow.flight"])
def test_flight_loads_on_first_use_beside_pyarrows(server, first):
    code = f"""
import os, {first}, sheafdb, threading
def is_loaded():
    return any("sheafdb" in line and "flight" in line for line in open("/proc/self/maps"))
sheafdb.connect().execute("RETURN 1")
assert not is_loaded()
db = sheafdb.connect({server.url!r})
assert is_loaded()
import pyarrow.flight
options = pyarrow.flight.FlightCallOptions(headers=[(b"authorization", b"Bearer " + os.environb[b"SHEAF_TOKEN"])])
assert list(pyarrow.flight.connect({server.url!r}).list_actions(options))
print(db.execute("RETURN 1 AS x").to_arrow().to_pylist())
def work():
    while True:
        db.execute("RETURN 1")
threading.Thread(target=work, daemon=True).start()
"""
    env = environment(SHEAF_TOKEN=server.token)
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[{'x': 1}]\n", "")


class Relay(flight.FlightServerBase):
    """Stands between a client and a server, and may damage one direction."""

    def __init__(self, server):
        super().__init__("grpc://127.0.0.1:0")
        self.url, self.token = f"grpc://127.0.0.1:{self.port}", server.token
        self.upstream = flight.connect(server.url)
        self.damaged, self.random = None, random.Random(1)

    def do_exchange(self, context, descriptor, reader, writer):
        options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {self.token}".encode())])
        to_server, from_server = self.upstream.do_exchange(descriptor, options)

        def requests():
            self.copy(reader, to_server, "requests")
            from_server.cancel()

        thread = threading.Thread(target=requests)
        thread.start()
        self.copy(from_server, writer, "answers")
        thread.join()

    def copy(self, source, destination, direction):
        has_begun = False
        try:
            for batch, metadata in source:
                header = bytearray(metadata)
                # The last bytes say which request it is, and one that nobody answers would wait for ever.
                size = len(header) - header[-1] - 8
                if direction == self.damaged and size > 0:
                    header[self.random.randrange(size)] ^= 1 << self.random.randrange(8)
                if batch is None:
                    destination.write_metadata(bytes(header))
                    continue
                if not has_begun:
                    destination.begin(batch.schema)
                    has_begun = True
                destination.write_with_metadata(batch, bytes(header))
        except pa.ArrowException:
            pass


@pytest.mark.parametrize("direction", ["requests", "answers"])
def test_damaged_messages_are_errors(server, social, direction):
    query = "MATCH p = (a)->(b) FOR i IN $l RETURN p, a.name, i"
    parameters = {"l": [*range(30), "a string that is not short", {"a": [1.5]}]}
    statuses = set()
    with Relay(server) as relay, connect(relay) as db:
        assert db.execute(query, parameters).fetchall() == social.execute(query, parameters).fetchall()
        for _ in range(150):
            try:
                relay.damaged = None
                db.execute("RETURN 1")
                relay.damaged = direction
                db.execute(query, parameters).fetchall()
            except sheafdb.Error as error:
                statuses.add(error.gqlstatus)
        relay.damaged = None
    assert "08P01" in statuses
    assert value(social, COUNT) == 3


def test_the_query_files_pass_through_servers():
    program = PROGRAM.with_name("engine_test")
    if not program.exists():
        pytest.skip("engine_test is not built")

    def run(route):
        command = [program, "--gtest_filter=QueryFile.*", "--gtest_brief=1"]
        return subprocess.run(command, env=environment(SHEAF_TEST_THROUGH=route), capture_output=True, text=True)

    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(run, ["server", "storage"]):
            assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-2000:]
