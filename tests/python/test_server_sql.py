"""Flight SQL through the stock ADBC driver, and plain Flight."""

import datetime
import decimal
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import adbc_driver_manager
import pyarrow as pa
import pytest
from pyarrow import flight

from flight_clients import ENDLESS_ROWS, NUMBERS, Bare, adbc, command, fails_with, metric, rows
from servers import Server, wait_until

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "r2rml"
PEOPLE = "INSERT (a:Person {id: 1, name: 'Ada'})-[:KNOWS {since: 2001}]->(:Person {id: 2, name: 'Čeněk'})"
COUNT = "MATCH (n) RETURN count(*) AS n"
MANY_ROWS = f"FOR a IN {NUMBERS} FOR b IN {NUMBERS} FOR c IN {NUMBERS[:20]} RETURN a, b, c"


@pytest.fixture(scope="module")
def shared():
    with Server(None, "--allow", EXAMPLE, "--threads", 2, http=True) as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    wait_until(lambda: metric(shared, "sessions") == 0)
    with Bare(shared) as bare:
        bare.rows("CREATE OR REPLACE GRAPH home ANY")


@pytest.fixture
def connection(server):
    with adbc(server) as connected:
        yield connected


@pytest.fixture
def bare(server):
    with Bare(server) as connected:
        yield connected


def test_values_and_elements(connection):
    rows(connection, PEOPLE)
    text = "RETURN 1 AS a, 'é' AS b, [1.5e0, NULL] AS c, DATE '2024-02-29' AS d, 1.50M AS e, NULL AS f, {x: TRUE} AS g"
    expected = (1, "é", [1.5, None], datetime.date(2024, 2, 29), decimal.Decimal("1.50"), None, {"x": True})
    assert rows(connection, text) == [expected]
    with connection.cursor() as cursor:
        table = cursor.execute("MATCH p = (a)-[e]->(b) RETURN a, e, p").fetch_arrow_table()
    [row] = table.to_pylist()
    assert (row["a"]["_labels"], row["a"]["name"], row["e"]["_source"]) == (["Person"], "Ada", row["a"]["_id"])
    assert [node["name"] for node in row["p"]["nodes"]] == ["Ada", "Čeněk"]
    assert [field.metadata[b"sheaf.type"] for field in table.schema] == [b"node", b"edge", b"path"]
    assert [json.loads(table.field(name).metadata[b"sheaf.tables"]) for name in "ae"] == [
        [{"labels": ["Person"], "properties": ["id", "name"]}],
        [{"labels": ["KNOWS"], "properties": ["since"]}],
    ]


def test_errors_carry_their_status(connection):
    with pytest.raises(adbc_driver_manager.ProgrammingError, match=r"error\[42001\]"):
        rows(connection, "MATCH (")
    with pytest.raises(adbc_driver_manager.Error, match=r"error\[22012\]") as failure:
        rows(connection, "FOR x IN [0] RETURN 1 / x AS y")
    assert (b"gqlstatus", b"22012") in failure.value.details
    with fails_with("42002"):
        rows(connection, "RETURN " + "é" * 9000)


def test_parameters_go_by_position_or_by_name(connection):
    assert rows(connection, "RETURN $2 AS a, $1 AS b", ("one", 2)) == [(2, "one")]
    assert rows(connection, "RETURN $y AS a, $x AS b, $y AS c", ([1], None)) == [([1], None, [1])]
    assert rows(connection, "RETURN $y AS a, $x AS b", pa.record_batch({"x": [1], "y": [2]})) == [(2, 1)]
    assert rows(connection, "RETURN $x AS x", pa.record_batch({"x": [None, 1, 2]})) == [(None,), (1,), (2,)]
    for wrong in [(1,), pa.record_batch({"x": [1], "typo": [2]}), None]:
        with fails_with("42002"):
            rows(connection, "RETURN $x AS a, $y AS b", wrong)
    for text, too_many in [("RETURN $1", (1, 2)), ("RETURN $1, $2", (1, 2, 3))]:
        with fails_with("42002"):
            rows(connection, text, too_many)


def test_a_prepared_statement_is_described_and_not_run(connection):
    rows(connection, PEOPLE)
    with connection.cursor() as cursor:
        text = "MATCH (p:Person {id: $id})-[k]->() WHERE k.since IN $years AND $n = p.name RETURN CAST($d AS DATE), $x"
        types = [pa.int64(), pa.list_(pa.int64()), pa.string(), pa.date32(), pa.string(), pa.int64()]
        assert cursor.adbc_prepare(text + " LIMIT $most").types == types
        schema = cursor.adbc_execute_schema("MATCH (p:Person) RETURN p.name AS name, p.id AS id")
        assert schema == pa.schema({"name": pa.string(), "id": pa.int64()})
        cursor.adbc_prepare("INSERT (:Person {id: 3})")
    assert rows(connection, COUNT) == [(2,)]


def test_many_rows_of_parameters_are_atomic_and_counted(connection):
    with connection.cursor() as cursor:
        cursor.executemany("INSERT (:N {n: 6 / $1})", [(1,), (2,), (3,)])
        assert cursor.rowcount == 3
        with fails_with("22012"):
            cursor.executemany("INSERT (:N {n: 6 / $1})", [(6,), (0,)])
        assert cursor.execute("MATCH (n:N) WHERE n.n > 2 SET n.big = TRUE").rowcount == 2
    assert rows(connection, "MATCH (n) RETURN n.n AS n ORDER BY n") == [(2,), (3,), (6,)]


def test_transactions_with_autocommit_off(server, connection):
    with adbc(server, autocommit=False) as writer, writer.cursor() as cursor:
        insert = "INSERT (:N {n: $1})"
        cursor.execute(insert, (1,))
        assert (rows(writer, COUNT), rows(connection, COUNT)) == ([(1,)], [(0,)])
        writer.commit()
        cursor.execute(insert, (2,))  # The driver keeps the statement that it prepared in the last transaction.
        cursor.adbc_ingest("M", pa.table({"n": [3]}))
        writer.rollback()
        assert rows(connection, "MATCH (n) RETURN n.n") == [(1,)]

        cursor.execute(insert, (4,))
        with fails_with("22012"):
            cursor.executemany("INSERT (:N {n: 6 / $1})", [(6,), (0,)])
        with fails_with("2D000"):
            cursor.execute(insert, (5,))
        writer.rollback()

        rows(writer, COUNT)
        rows(connection, "INSERT (:N {n: 7})")
        with fails_with("40001"):
            rows(writer, insert, (8,))
        writer.rollback()
        rows(writer, insert, (9,))  # Closing rolls it back.
    assert rows(connection, "MATCH (n) RETURN n.n AS n ORDER BY n") == [(1,), (7,)]


@pytest.mark.parametrize("autocommit", [True, False])
def test_a_half_read_result_does_not_block_its_connection(server, autocommit):
    with adbc(server, autocommit=autocommit) as connection, connection.cursor() as cursor:
        batches = cursor.execute(MANY_ROWS).fetch_record_batch()
        count = batches.read_next_batch().num_rows
        rows(connection, "INSERT (:N)")
        connection.commit()
        assert count + batches.read_all().num_rows == 300 * 300 * 20


def test_ingest_of_nodes_and_edges(connection):
    people = pa.table({"id": [1, 2], "name": ["Ada", "Bo"]})
    header = "adbc.flight.sql.rpc.call_header.sheaf-"
    with connection.cursor(adbc_stmt_kwargs={header + "key": "id"}) as cursor:
        with fails_with("42002"):
            cursor.adbc_ingest("Person", people, mode="append")
        assert cursor.adbc_ingest("Person", people) == 2
        with fails_with("52000"):
            cursor.adbc_ingest("Person", pa.table({"id": [3]}))
        assert cursor.adbc_ingest("Person", pa.table({"id": [3]}), mode="append") == 1
    with connection.cursor(
        adbc_stmt_kwargs={header + "source": "Person(a)", header + "destination": "Person(b)"}
    ) as cursor:
        assert cursor.adbc_ingest("KNOWS", pa.table({"a": [1, 1], "b": [2, 3], "w": [0.5, 1.5]})) == 2
    with connection.cursor() as cursor:
        marked = pa.table({":START_ID(Person)": [2], ":END_ID(Person)": [3]})
        assert cursor.adbc_ingest("KNOWS", marked, mode="replace") == 1
        with fails_with("G1001"):
            cursor.adbc_ingest("Person", people, mode="replace")
        odd = "x` FROM 'y' \\"
        cursor.adbc_ingest(odd, people)
        cursor.execute("COPY NODES Bound FROM $t KEY id", people)
    assert rows(connection, "MATCH (a)-[:KNOWS]->(b) RETURN a.id, b.id") == [(2, 3)]
    assert rows(connection, "MATCH (n {id: 1}) RETURN labels(n) AS l ORDER BY l") == [
        (["Bound"],),
        (["Person"],),
        ([odd],),
    ]


def test_catalog(connection, bare):
    rows(connection, "COPY NODES Person FROM $t KEY id", pa.table({"id": [1], "born": [datetime.date(2000, 1, 1)]}))
    rows(connection, "MATCH (p) INSERT (p)-[:LIKES {stars: [1]}]->(:Post&Message)")
    [catalog] = connection.adbc_get_objects(db_schema_filter="ho%").read_all().to_pylist()
    [schema] = catalog["catalog_db_schemas"]
    assert (catalog["catalog_name"], schema["db_schema_name"]) == ("sheaf", "home")
    assert [
        (table["table_name"], table["table_type"], [column["column_name"] for column in table["table_columns"] or []])
        for table in schema["db_schema_tables"]
    ] == [("LIKES", "EDGE", ["stars"]), ("Message&Post", "NODE", []), ("Person", "NODE", ["id", "born"])]
    assert connection.adbc_get_table_schema("Person") == pa.schema({"id": pa.int64(), "born": pa.date32()})
    assert connection.adbc_get_table_types() == ["EDGE", "NODE"]
    assert connection.adbc_get_info()["vendor_name"] == "Sheaf"
    assert bare.rows(command("CommandGetPrimaryKeys", None, None, "Person")) == [
        ("sheaf", "home", "Person", "id", 1, None)
    ]
    for pattern, found in [("P_rs%n", 1), ("%s%", 2), (r"P\_rson", 0), ("", 0)]:
        assert len(bare.rows(command("CommandGetTables", None, None, pattern))) == found


@pytest.mark.parametrize("cookies", ["false", "true"])
def test_a_session_keeps_its_graph_and_reads_sparql(server, connection, cookies):
    query = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    with adbc(server, options={"adbc.flight.sql.rpc.with_cookie_middleware": cookies}, autocommit=False) as own:
        rows(own, f"CREATE VIRTUAL GRAPH staff FROM R2RML '{EXAMPLE}/mapping.ttl' TABLES '{EXAMPLE}'")
        rows(own, "SESSION SET GRAPH staff")
        own.commit()
        [(triples,)] = rows(own, query)
        assert triples == len(rows(own, "# all\nCONSTRUCT WHERE { ?s ?p ?o }")) > 0
        assert rows(own, "ask { ?s ?p ?o }") == [(True,)]
        assert rows(own, "SELECT 1 AS one") == [(1,)]
        assert own.adbc_current_db_schema == "staff"
    assert connection.adbc_current_db_schema == "home"
    with Bare(server, headers={"sheaf-graph": "staff", "sheaf-language": "sparql"}) as bare:
        assert bare.rows(query) == [(triples,)]
        with fails_with("42001"):
            bare.rows("RETURN 1")
    rows(connection, "DROP GRAPH staff")


def test_session_options(connection):
    option = "adbc.flight.sql.session.option."
    connection.adbc_connection.set_options(**{option + "batch_size": 7, option + "time_zone": "+02:00"})
    options = json.loads(connection.adbc_connection.get_option("adbc.flight.sql.session.options"))
    assert (options["batch_size"], options["graph"], options["optimize"]) == (7, "home", True)
    for name, value, fault in [
        ("nothing", "1", "name"),
        ("graph", "nowhere", "value"),
        ("threads", "1; RETURN", "value"),
    ]:
        with pytest.raises(adbc_driver_manager.Error, match=f"invalid {fault}"):
            connection.adbc_connection.set_options(**{option + name: value})


def test_a_write_happens_once_whether_or_not_it_is_fetched(bare):
    info = bare.info("INSERT (n:N {n: 1}) RETURN n.n AS n")
    assert (info.schema.names, info.total_records, bare.rows(COUNT)) == (["n"], 1, [(1,)])
    assert bare.rows(info.endpoints[0].ticket) == [(1,)]
    with fails_with("42002"):
        bare.rows(info.endpoints[0].ticket)
    assert bare.cancel(bare.info(f"FOR a IN {NUMBERS} FOR b IN {NUMBERS} INSERT (n:M {{a: a}}) RETURN n"))
    assert bare.rows(COUNT) == [(1 + 300 * 300,)]


def test_plain_flight_loads_tables(bare):
    def load(descriptor, table):
        writer, replies = bare.put(descriptor, table.schema)
        with writer:
            writer.write_table(table, max_chunksize=1)
            writer.done_writing()
            return int(replies.read().to_pybytes())

    assert load(flight.FlightDescriptor.for_path("P"), pa.table({"id:ID(P)": [1, 2]})) == 2
    copy = flight.FlightDescriptor.for_command("COPY EDGES K FROM $t SOURCE P(a) DESTINATION P(b)")
    assert load(copy, pa.table({"a": [1], "b": [2]})) == 1
    assert bare.rows("MATCH (a)-[:K]->(b) RETURN a.id, b.id") == [(1, 2)]


def test_a_statement_without_a_transaction_is_outside_the_open_one(bare):
    transaction = bare.begin()
    bare.run("INSERT (:N)", transaction)
    assert (bare.run(COUNT, transaction), bare.run(COUNT)) == ([(1,)], [(0,)])
    bare.end(transaction, commit=True)
    assert bare.run(COUNT) == [(1,)]
    with fails_with("2D000"):
        bare.run("INSERT (:N)", transaction)


def test_wide_rows_fit_the_messages_of_a_stock_driver(connection):
    with connection.cursor() as cursor:
        table = cursor.execute(f"FOR a IN {NUMBERS} RETURN $1 AS text", ("x" * 100_000,)).fetch_arrow_table()
    assert (table.num_rows, table.nbytes > 30_000_000) == (300, True)


def test_an_endless_result_streams_and_waits_for_its_reader(server, bare):
    stream = bare.get(ENDLESS_ROWS)
    assert stream.read_chunk().data.slice(0, 1).to_pylist() == [dict.fromkeys("abcde", 0)]
    assert bare.rows("RETURN 1") == [(1,)]
    assert (metric(server, "running_statements"), metric(server, "memory_used_bytes") < 200e6) == (1, True)
    stream.cancel()
    wait_until(lambda: metric(server, "running_statements") == 0)


def test_cancel(server, bare, endless_query):
    info = bare.info(endless_query)
    with ThreadPoolExecutor() as threads, Bare(server) as other:
        fetching = threads.submit(bare.rows, info.endpoints[0].ticket)
        assert other.rows("RETURN 1") == [(1,)]
        assert other.cancel(info)
        with fails_with("(57000|42002)"):
            fetching.result()
    wait_until(lambda: metric(server, "running_statements") == 0)
    assert not bare.cancel(info)

    with pytest.raises(flight.FlightTimedOutError):
        bare.client.do_get(flight.Ticket(endless_query), flight.FlightCallOptions(headers=bare.headers, timeout=0.1))
    wait_until(lambda: metric(server, "running_statements") == 0)
