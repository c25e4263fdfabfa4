import datetime as dt
import gc
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sheafdb

NAMES = "MATCH (p:Person) RETURN p.id AS id, p.name AS name ORDER BY id"
NAME_ROWS = [(1, "Ada"), (2, "Bo"), (3, "Čeněk")]


def echo(db, value):
    return db.execute("RETURN $v AS v", {"v": value}).fetchone()[0]


def status_of(call):
    with pytest.raises(sheafdb.Error) as raised:
        call()
    return raised.value.gqlstatus


def run_python(code):
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def test_fetch_methods_share_one_position(social):
    result = social.execute(NAMES)
    assert (result.columns, result.types, result.row_count) == (["id", "name"], ["INT64", "STRING"], 3)
    assert result.fetchone() == NAME_ROWS[0]
    assert result.fetchmany(1) == NAME_ROWS[1:2]
    assert list(result) == NAME_ROWS[2:]
    assert (result.fetchone(), result.fetchall()) == (None, [])
    assert result.to_arrow().num_rows == 3


def test_rows_and_arrow_agree_across_many_chunks(db):
    count = 50_000
    table = pa.table(
        {
            "id": range(count),
            "text": [None if i % 7 == 0 else f"a fairly long string {i}" for i in range(count)],
            "real": [None if i % 5 == 0 else i / 4 for i in range(count)],
        }
    )
    db.execute("COPY NODES N FROM $t KEY id", {"t": table})
    result = db.execute("MATCH (n:N) RETURN n.id AS id, n.text AS text, n.`real` AS `real` ORDER BY id")
    assert result.fetchmany(1500) + result.fetchall() == list(zip(*table.to_pydict().values(), strict=True))
    exported = result.to_arrow()
    exported.validate(full=True)
    assert exported.to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        2**63 - 1,
        1.5,
        "",
        "it's \0 naïve 🌾",
        dt.date(1, 1, 1),
        dt.date(9999, 12, 31),
        dt.datetime(1969, 12, 31, 23, 59, 59, 999_999),
        dt.datetime(2024, 2, 29, 1, 2, 3, tzinfo=dt.timezone(dt.timedelta(hours=-5, minutes=-30))),
        [],
        [1, None, 3],
        [1, "mixed", [2.5]],
        {"a": 1, "b": {"c": [dt.date(2020, 1, 2)]}},
    ],
    ids=ascii,
)
def test_parameters_come_back_unchanged(db, value):
    returned = echo(db, value)
    assert returned == value
    assert type(returned) is type(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int32(7), 7),
        (np.float32(0.5), 0.5),
        (np.bool_(True), True),
        (np.datetime64("2020-01-02"), dt.date(2020, 1, 2)),
        (np.datetime64("2020-01-02T03:04:05", "ns"), dt.datetime(2020, 1, 2, 3, 4, 5)),
        (np.arange(3), [0, 1, 2]),
        (pd.Timestamp("2020-01-02 03:04:05"), dt.datetime(2020, 1, 2, 3, 4, 5)),
        (pd.Timedelta(seconds=3), dt.timedelta(seconds=3)),
        (np.timedelta64(3000, "ns"), dt.timedelta(microseconds=3)),
        (bytearray(b"a"), b"a"),
        (pd.NaT, None),
        (pd.NA, None),
        (pd.Series([1, 2]), [1, 2]),
        (pl.Series([1, 2]), [1, 2]),
        (pa.chunked_array([[1], [2]]), [1, 2]),
        (pa.scalar("x"), "x"),
        ((np.int64(1), 2), [1, 2]),
        ({3}, [3]),
    ],
)
def test_other_libraries_values_are_adapted(db, value, expected):
    returned = echo(db, value)
    assert returned == expected
    assert type(returned) is type(expected)


def test_parameters_that_have_no_gql_value_are_errors(db):
    cyclic = []
    cyclic.append(cyclic)
    assert status_of(lambda: echo(db, 2**256)) == "22003"
    assert status_of(lambda: echo(db, cyclic)) == "54000"
    assert status_of(lambda: echo(db, np.timedelta64(1, "ns"))) == "22015"
    assert status_of(lambda: echo(db, object())) == "22G03"
    assert status_of(lambda: db.execute("RETURN $v", [1])) == "22G03"


def test_a_date_beyond_pythons_range_is_an_error(db):
    db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": [1], "d": pa.array([-719_163], pa.date32())})})
    assert status_of(db.execute("MATCH (n:N) RETURN n.d").fetchall) == "22008"


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        lambda data: pa.table(data).to_reader(max_chunksize=1),
        lambda data: pa.RecordBatchReader.from_batches(pa.table(data).schema, iter(pa.table(data).to_batches(1))),
        lambda data: pd.DataFrame(data, index=[9, 4, 6]),
        pl.DataFrame,
        pl.LazyFrame,
    ],
)
def test_tables_load_from_any_arrow_source(db, make):
    db.execute("COPY NODES Person FROM $t KEY id", {"t": make({"id": [1, 2, 3], "name": ["Ada", "Bo", "Čeněk"]})})
    nodes = db.execute("MATCH (p:Person) RETURN p ORDER BY p.id").fetchall()
    assert [node.properties for (node,) in nodes] == [{"id": key, "name": name} for key, name in NAME_ROWS]


def test_a_result_is_a_table_parameter(social):
    with sheafdb.connect() as other:
        other.execute("COPY NODES Person FROM $t KEY id", {"t": social.execute(NAMES)})
        assert other.execute(NAMES).fetchall() == NAME_ROWS


def test_frames(social):
    result = social.execute("MATCH (p:Person) RETURN p.name AS name, p.age AS age ORDER BY name")
    expected = {"name": ["Ada", "Bo", "Čeněk"], "age": [36, None, 51]}
    assert pa.table(result).equals(result.to_arrow())
    assert result.to_arrow().to_pydict() == expected
    assert result.to_polars().to_dict(as_series=False) == expected
    frame = result.to_pandas()
    assert frame.to_dict("list") == expected
    assert frame["age"].dtype == pd.Int64Dtype()


def test_empty_results_keep_their_columns(social):
    result = social.execute("MATCH (p:Person) WHERE p.id < 0 RETURN p.id AS id")
    assert result.fetchall() == []
    assert result.to_arrow().schema.types == [pa.int64()]
    assert list(result.to_pandas().columns) == result.to_polars().columns == ["id"]


def test_each_query_gets_its_own_arrow_schema(db):
    for query, expected in [
        ("RETURN 1 AS a", {"a": [1]}),
        ("RETURN 1 AS b", {"b": [1]}),
        ("RETURN 'x' AS b", {"b": ["x"]}),
    ]:
        assert db.execute(query).to_arrow().to_pydict() == expected


def test_nodes_and_edges(social):
    result = social.execute("MATCH (a)-[e:KNOWS]->(b) RETURN a, e, [b] AS nested ORDER BY e.since")
    a, e, (b,) = result.fetchone()
    assert (a.labels, a["name"], b.properties) == (("Person",), "Ada", {"id": 2, "name": "Bo"})
    assert (e.labels, e.source, e.destination, e.properties) == (("KNOWS",), a.id, b.id, {"since": 2001})

    graph = result.to_networkx()
    name = dict(graph.nodes(data="name"))
    edges = sorted((name[u], name[v], since) for u, v, since in graph.edges(data="since"))
    assert edges == [("Ada", "Bo", 2001), ("Ada", "Čeněk", 2002), ("Bo", "Čeněk", 2003)]


def test_errors_carry_their_status_and_place(db):
    with pytest.raises(sheafdb.QueryError) as raised:
        db.execute("MATCH (p RETURN p")
    assert raised.value.gqlstatus == "42001"
    assert "^" in str(raised.value)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.gqlstatus, str(copy)) == (sheafdb.QueryError, "42001", str(raised.value))
    assert status_of(lambda: db.execute("RETURN 1 / 0")) == "22012"
    assert status_of(lambda: db.sparql("SELECT * {}")) == "51000"
    assert status_of(lambda: sheafdb.connect(threads=-1)) == "22003"
    assert status_of(lambda: sheafdb.connect(memory_limit="lots")).startswith("22")


def test_reopen_and_read_only(tmp_path):
    copy = ("COPY NODES Person FROM $t KEY id", {"t": pa.table({"id": [1], "name": ["Ada"]})})
    with sheafdb.connect(tmp_path / "g", memory_limit=1 << 30) as db:
        db.execute(*copy)
    with sheafdb.connect(str(tmp_path / "g"), memory_limit="1GB", read_only=True) as db:
        assert db.execute(NAMES).fetchall() == [(1, "Ada")]
        assert status_of(lambda: db.execute(*copy)) == "25G03"


@pytest.mark.parametrize("order", list(itertools.permutations(["db", "cursor", "result", "table"])), ids="-".join)
def test_handles_go_in_any_order(tmp_path, order):
    names = [f"a name too long to be stored inline {i}" for i in range(100)]
    db = sheafdb.connect(tmp_path / "g")
    db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": range(100), "name": names})})
    result = db.execute("MATCH (n:N) RETURN n.name AS name ORDER BY n.id")
    handles = {"db": db, "cursor": db.cursor(), "result": result, "table": result.to_arrow()}
    del db, result
    for name in order:
        if name in ("db", "cursor"):
            handles[name].close()
        del handles[name]
        gc.collect(0)
        for survivor in handles.keys() & {"result", "table"}:
            assert pa.table(handles[survivor])["name"].to_pylist() == names


def test_closing(social):
    first, second = social.cursor(), social.cursor()
    first.close()
    assert status_of(lambda: first.execute(NAMES)) == "08003"
    assert second.execute(NAMES).fetchall() == NAME_ROWS
    social.close()
    social.close()
    assert status_of(lambda: social.execute(NAMES)) == status_of(lambda: second.execute(NAMES)) == "08003"


def test_threads_share_a_connection(social):
    def look_up(i):
        return social.execute("MATCH (p:Person {id: $id}) RETURN p.id, p.name", {"id": i % 3 + 1}).fetchone()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(look_up, range(600))) == NAME_ROWS * 200


@pytest.mark.parametrize("stop", ["interrupt", "close"])
def test_another_thread_stops_a_statement(db, endless_query, stop):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.execute, endless_query)
        while wait([running], timeout=0.2).not_done:
            getattr(db, stop)()
    assert running.exception().gqlstatus in ("57000", "08003")


def test_ctrl_c_cancels_and_the_connection_lives_on(db, endless_query):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        db.execute(endless_query)
    assert db.execute("RETURN 1").fetchall() == [(1,)]


def test_the_interpreter_exits_cleanly_around_open_handles():
    code = """
import sheafdb, threading
db = sheafdb.connect()
result = db.execute("RETURN 'kept'")
table = result.to_arrow()
started = threading.Event()
def work():
    while True:
        db.execute("RETURN 1")
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
print(result.fetchone()[0])
"""
    assert run_python(code) == "kept\n"


@pytest.mark.parametrize("imports", ["sheafdb, pyarrow.parquet", "pyarrow.parquet, sheafdb", "ssl, sqlite3, sheafdb"])
def test_bundled_arrow_coexists_with_pyarrow(tmp_path, imports):
    code = f"""
import os, {imports}
import pyarrow, pyarrow.parquet
os.chdir({str(tmp_path)!r})
pyarrow.parquet.write_table(pyarrow.table({{"id": [1, 2]}}), "in.parquet", compression="zstd")
db = sheafdb.connect()
db.execute("COPY NODES N FROM 'in.parquet' KEY id")
db.execute("COPY (MATCH (n:N) RETURN sum(n.id) AS total) TO 'out.parquet'")
open("bad.parquet", "w").write("not a Parquet file")
try:
    db.execute("COPY NODES N FROM 'bad.parquet' KEY id")
except sheafdb.Error:
    print(pyarrow.parquet.read_table("out.parquet").to_pylist())
"""
    assert run_python(code) == "[{'total': 3}]\n"
