"""The server's command line, tokens and limits."""

import signal
import socket
import subprocess
import sys
import time

import pyarrow as pa
import pytest
from pyarrow import flight

from flight_clients import ENDLESS_ROWS, Bare, adbc, command, fails_with, metric, rows
from servers import PROGRAM, Server, environment, make_certificate, wait_until

COUNT = "MATCH (n) RETURN count(*) AS n"


def refusal(*arguments, **variables):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=20,
        check=False,
    )
    assert done.returncode in (1, 2)
    return done.stderr


def test_mistakes_on_the_command_line():
    assert "needs TLS" in refusal("--host", "0.0.0.0")
    assert "65535" in refusal("--port", "70000")
    assert "go together" in refusal("--role", "query")
    assert "only a local path" in refusal("--allow-write", "s3://bucket")
    assert "must differ" in refusal(SHEAF_TOKEN="same", SHEAF_READ_TOKEN="same")
    assert "hunter2" not in refusal("--token=hunter2") + refusal(SHEAF_TOKEN="hunter2 ")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_in_the_middle_of_work(tmp_path, endless_query, how):
    with Server(tmp_path / "db", env={"SHEAF_TOKEN": None}) as server, Bare(server) as bare:
        assert (server.url.startswith("grpc://127.0.0.1:"), len(server.token)) == (True, 64)
        bare.rows("INSERT (:Kept)")
        bare.run("INSERT (:Lost)", bare.begin())
        stream = bare.get(ENDLESS_ROWS)
        bare.info(endless_query)
        assert server.stop(how) == 0
        with pytest.raises(pa.ArrowException):
            list(stream)  # read_all would take the cancellation for Ctrl-C.
    with Server(tmp_path / "db") as server, Bare(server) as bare:
        assert bare.rows("MATCH (n) RETURN labels(n)") == [(["Kept"],)]


def test_the_port_cannot_be_shared():
    with Server() as server, socket.socket() as second:
        assert "cannot listen" in refusal("--port", server.port)
        second.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        with pytest.raises(OSError, match="in use"):
            second.bind(("127.0.0.1", server.port))


def test_tls(tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server(None, "--tls-cert", certificate, "--tls-key", key, "--allow", tmp_path) as server:
        with adbc(server, options={"adbc.flight.sql.client_option.tls_root_certs": certificate.read_text()}) as own:
            assert rows(own, "RETURN 1") == [(1,)]
            with fails_with("42501"):
                rows(own, f"FOR r IN read('{key}') RETURN r")
        server.url = server.url.replace("+tls", "")
        with Bare(server) as plain, pytest.raises(flight.FlightUnavailableError):
            plain.rows("RETURN 1")


@pytest.mark.parametrize("role", ["all", "storage"])
def test_every_method_needs_the_token(tmp_path, role):
    descriptor = flight.FlightDescriptor.for_command("RETURN 1")
    with Server(tmp_path / "db", "--role", role) as server, flight.connect(server.url) as client:
        token = server.token
        for header in [None, "Bearer ", token, f"Basic {token}", f"Bearer {token[:-1]}", f"Bearer {token}0"]:
            call = flight.FlightCallOptions(headers=[(b"authorization", header.encode())] if header else [])
            for method in [
                lambda call: client.get_flight_info(descriptor, call),
                lambda call: client.get_schema(descriptor, call),
                lambda call: client.do_get(flight.Ticket("RETURN 1"), call).read_all(),
                lambda call: client.do_put(descriptor, pa.schema([]), call)[0].close(),
                lambda call: client.do_exchange(descriptor, call)[0].close(),
                lambda call: list(client.do_action("BeginTransaction", call)),
                lambda call: list(client.list_flights(b"", call)),
                client.list_actions,
            ]:
                with fails_with("28000") as failure:
                    method(call)
                assert token[:-1] not in str(failure.value)
        if role == "storage":
            with Bare(server) as bare, fails_with("51000"):
                bare.rows("RETURN 1")
        assert token[:-1] not in server.output()


def test_the_read_token_only_reads(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    with Server(tmp_path / "db", "--allow-write", out) as server, Bare(server) as full:
        full.rows("INSERT (:N {n: 1})")
        with adbc(server, server.read_token) as reader:
            for text in [
                "INSERT (:N)",
                "RETURN 1; MATCH (n) DELETE n",
                "CREATE GRAPH g ANY",
                "CREATE INDEX ON N(n)",
                f"COPY (RETURN 1 AS a) TO '{out}/a.csv'",
                f"EXPORT DATABASE '{out}/all'",
                "CHECKPOINT",
                "START TRANSACTION READ WRITE",
            ]:
                with fails_with("25G03"):
                    rows(reader, text)
            with reader.cursor() as cursor, fails_with("25G03"):
                cursor.adbc_ingest("M", pa.table({"n": [1]}))
        with adbc(server, server.read_token, autocommit=False) as reader:
            assert rows(reader, COUNT) == [(1,)]
            full.rows("INSERT (:N)")
    assert not list(out.iterdir())


def test_one_token_cannot_use_what_the_other_has():
    with Server() as server, Bare(server) as full, Bare(server, server.read_token) as reader:
        transaction, prepared, info = full.begin(), full.prepare("INSERT (:N)"), full.info("RETURN 1")
        full.run("INSERT (:N)", transaction)
        cookie = {"cookie": f"arrow_flight_session_id={transaction[:64].decode()}"}
        with Bare(server, server.read_token, cookie) as with_cookie:
            for attempt in [
                lambda: reader.run(COUNT, transaction),
                lambda: reader.end(transaction, commit=True),
                lambda: reader.execute(prepared),
                lambda: reader.rows(info.endpoints[0].ticket),
                lambda: with_cookie.rows(COUNT),
            ]:
                with fails_with("08003"):
                    attempt()
            with_cookie.action("CloseSession", b"")
        assert not reader.cancel(info)
        full.call = reader.call  # The same TCP connection.
        with fails_with("25G03"):
            full.rows("INSERT (:N)")
        with Bare(server) as other:
            assert (other.rows(info.endpoints[0].ticket), other.run(COUNT, transaction)) == ([(1,)], [(1,)])


def test_limits_on_sessions_and_handles():
    with Server(None, "--max-sessions", 2, "--max-handles", 3) as server, Bare(server) as first:
        for _ in range(5):
            assert first.execute(first.prepare("RETURN 1")) == [(1,)]  # As JDBC, which never closes these.
        for _ in range(3):
            first.prepare("RETURN $x")
            first.info("RETURN 1")
        for attempt in [first.prepare, first.info]:
            with fails_with("54000"):
                attempt("RETURN 1")
        with Bare(server) as third:
            with adbc(server) as second:
                rows(second, "RETURN 1")
                with fails_with("54000"):
                    third.rows("RETURN 1")
            assert third.rows("RETURN 1") == [(1,)]


def test_limits_on_size_time_and_memory(endless_query):
    limits = ["--max-request", "100KB", "--timeout", 0.3, "--memory-limit", "32MB"]
    with Server(None, *limits) as server, Bare(server) as bare, adbc(server) as connection:
        for send in (bare.rows, bare.run, bare.prepare):
            with fails_with("54000"):
                send(f"RETURN '{'x' * 200_000}'")
        with connection.cursor() as cursor, fails_with("54000"):
            cursor.executemany("INSERT (:N {n: $n})", pa.Table.from_batches([pa.record_batch({"n": range(5000)})] * 3))
        small, large = pa.record_batch({"n": [1]}), pa.record_batch({"n": range(20_000)})
        with connection.cursor() as cursor, pytest.raises(Exception, match="--max-request"):
            cursor.adbc_ingest("N", pa.Table.from_batches([small, large]))
        for _ in range(50):
            writer, _ = bare.put(flight.FlightDescriptor.for_path("N"), small.schema)
            with pytest.raises(pa.ArrowException, match="--max-request"), writer:
                writer.write_table(pa.Table.from_batches([small, large]))
        assert bare.rows(COUNT) == [(0,)]

        for lifted in [0, 1_000_000]:
            with fails_with(r"\w+"):
                bare.rows(f"SESSION SET OPTION timeout_ms = {lifted}; {endless_query}")
        with fails_with("57001"):
            bare.rows(endless_query)
        with fails_with("53000"):
            bare.rows(ENDLESS_ROWS.replace("RETURN a, b, c, d, e", "RETURN collect_list(a)"))
        assert bare.rows("RETURN 1") == [(1,)]


def test_what_a_silent_client_holds_is_let_go():
    with Server(None, "--abandon-timeout", 0.3, http=True) as server, Bare(server) as other, Bare(server) as bare:
        with adbc(server, autocommit=False) as silent, adbc(server, autocommit=False) as unused:
            rows(silent, "INSERT (:Lost)")
            other.rows("INSERT (:Kept)")  # It waits for the writer's turn.
            for text in ["INSERT (:Lost)", COUNT]:
                with fails_with("57001"):
                    rows(silent, text)
            silent.rollback()
            assert rows(unused, COUNT) == [(1,)]
            with silent.cursor() as cursor:
                cursor.execute("INSERT (:Lost)")
                wait_until(lambda: metric(server, "abandoned_total") == 3)
                unused.commit()  # It only read.
                with fails_with("57001"):
                    silent.commit()
                with fails_with("2D000"):
                    cursor.execute("INSERT (:Lost)")

        info, stream = bare.info(ENDLESS_ROWS), bare.get(ENDLESS_ROWS)
        writer, _ = bare.put(flight.FlightDescriptor.for_path("Lost"), pa.schema({"n": pa.int64()}))
        writer.write_batch(pa.record_batch({"n": [1]}))
        wait_until(lambda: metric(server, "abandoned_total") >= 6 and metric(server, "running_statements") == 0)
        for step in [lambda: list(stream), writer.close, lambda: bare.rows(info.endpoints[0].ticket)]:
            with pytest.raises(pa.ArrowException):
                step()
        assert other.rows(COUNT) == [(1,)]


def test_a_lost_transaction_that_a_statement_started_does_not_go_on():
    with Server(None, "--abandon-timeout", 0.3, http=True) as server, adbc(server) as connection:
        rows(connection, "START TRANSACTION; INSERT (:Lost)")
        wait_until(lambda: metric(server, "abandoned_total") == 1)
        for text in ["INSERT (:Lost)", "INSERT (:Lost)", "COMMIT"]:
            with fails_with("2D000"):
                rows(connection, text)
        assert rows(connection, COUNT) == [(0,)]

    with Server() as server, adbc(server) as connection:
        rows(connection, "START TRANSACTION; INSERT (:Lost)")
        with connection.cursor() as cursor, fails_with("22012"):
            cursor.executemany("INSERT (:Lost {n: 1 / $1})", [(1,), (0,)])
        with fails_with("2D000"):
            rows(connection, "INSERT (:Lost)")
        rows(connection, "ROLLBACK")
        assert rows(connection, COUNT) == [(0,)]


def test_an_unused_session_ends_and_says_so():
    with Server(None, "--session-timeout", 0.2, http=True) as server, Bare(server) as bare:
        bare.rows("SESSION SET VALUE $x = 1")
        wait_until(lambda: metric(server, "sessions") == 0)
        with fails_with("08003"):
            bare.rows("RETURN 1")
        assert bare.rows("RETURN 1") == [(1,)]


DOOMED_CLIENT = """
import sys, pyarrow as pa
from pyarrow import flight
client = flight.connect(sys.argv[1])
call = flight.FlightCallOptions(headers=[(b"authorization", b"Bearer " + sys.argv[2].encode())])
stream = client.do_get(flight.Ticket(sys.argv[3]), call)
stream.read_chunk()
writer, _ = client.do_put(flight.FlightDescriptor.for_path("Lost"), pa.schema({"n": pa.int64()}), call)
writer.write_batch(pa.record_batch({"n": [1]}))
sys.stdin.read()
"""


def test_a_killed_client_leaves_nothing_behind():
    with Server(http=True) as server:
        arguments = [sys.executable, "-c", DOOMED_CLIENT, server.url, server.token, ENDLESS_ROWS]
        with subprocess.Popen(arguments, stdin=subprocess.PIPE) as client:
            wait_until(lambda: metric(server, "running_statements") == 2)
            time.sleep(0.05)  # For its batch to arrive.
            client.kill()
        with Bare(server) as leaver:
            leaver.rows("START TRANSACTION; INSERT (:Lost)")
        wait_until(lambda: metric(server, "sessions") == 0 and metric(server, "memory_used_bytes") < 1e6)
        with Bare(server) as bare:
            assert bare.rows(command("CommandGetTables")) == []
