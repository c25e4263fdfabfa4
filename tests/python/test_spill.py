"""Under a small memory limit queries spill, and give the answers that they give in memory."""

import contextlib
import functools
import os
import resource
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb

ROWS = 100_000
LIMIT = "8MB"

# Each has nulls and repeats, and is a function of the integer `i`.
VALUES = {
    "bool": "i % 3 = 0",
    "int8": "CAST(i % 100 AS INT8)",
    "int128": "i * 9223372036854775808",
    "decimal": "CAST(i AS DECIMAL(20, 2)) / 8",
    "float": "CASE i % 50 WHEN 0 THEN CAST('NaN' AS FLOAT64) ELSE i / 4.0 END",
    "string": "CASE i % 2 WHEN 0 THEN 'é' ELSE 'longer than twelve bytes ' END || CAST(i AS STRING)",
    "bytes": "CASE i % 2 WHEN 0 THEN X'00FF' ELSE X'000102030405060708090A0B0C0D' END",
    "date": "CAST(DATETIME '2000-01-01T00:00' + DURATION 'P1D' * i AS DATE)",
    "zoned": "CASE i % 2 WHEN 0 THEN TIMESTAMP '2000-01-01 00:00:00+02:00' ELSE TIMESTAMP '2010-01-01 00:00:00Z' END"
    " + DURATION 'PT1S' * i",
    "duration": "DURATION 'PT1S' * i",
    "months": "DURATION 'P1M' * i",
    "list": "[i, NULL, i % 7][0..i % 4]",
    "record": "{a: i, b: ['longer than twelve bytes', CAST(i AS STRING)]}",
    "map": "MAP {1: i}",
    "any": "[i, CAST(i AS STRING), [i], i + 0.5][i % 4]",
    "null": "NULL",
}


def with_value(kind, rows=ROWS):
    return f"MATCH (p:P) WHERE p.id < {rows} LET i = p.some LET v = CASE WHEN i % 11 <> 0 THEN {VALUES[kind]} END"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spill")
    ids = range(ROWS)
    people = pa.table(
        {
            "id": ids,
            "some": [i * 7919 % 60_013 for i in ids],
            "skewed": [i if i % 4 == 0 else None if i % 100 == 1 else -1 for i in ids],
            "name": [f"the person numbered {i * 31 % 70_001}" for i in ids],
        }
    )
    links = pa.table({"src": [*ids, *ids], "dst": [i * step % ROWS for step in (3, 10) for i in ids]})
    few = pa.table({"id": range(300), "some": [None, -1, -2, *range(0, 297 * 211, 211)]})
    pq.write_table(people, folder / "people.parquet")
    with sheafdb.connect(folder / "db") as db:
        db.execute("COPY NODES P FROM $t KEY id", {"t": people})
        db.execute("COPY NODES Few FROM $t KEY id", {"t": few})
        db.execute("COPY EDGES L FROM $t SOURCE P(src) DESTINATION P(dst)", {"t": links})
    return folder / "db"


def spilled_bytes(db, query):
    return sum(row[4] for row in db.execute("PROFILE " + query) if row[1] == "Spilled")


@pytest.fixture
def agrees(path, tmp_path):
    def lines(db, query):
        db.execute(f"COPY ({query}) TO $file", {"file": str(tmp_path / "out.csv")})
        found = (tmp_path / "out.csv").read_text().splitlines()
        assert len(found) > 1
        return found

    def check(query, *, ordered=False, threads=(1, 3), operator=None):
        with sheafdb.connect(path, read_only=True, threads=1) as roomy:
            expected = lines(roomy, query)
        for count in threads:
            with sheafdb.connect(path, read_only=True, threads=count, memory_limit=LIMIT) as tight:
                found = lines(tight, query)
                same = found == expected if ordered else sorted(found) == sorted(expected)
                assert same, f"{len(found)} lines for {len(expected)}, on {count} threads"
                if count == threads[0]:
                    assert spilled_bytes(tight, query) > 0
                    assert operator is None or operator in [row[1].strip() for row in tight.execute("EXPLAIN " + query)]

    return check


@pytest.mark.parametrize("kind", VALUES)
def test_sorting_is_stable_for_every_type(agrees, kind):
    agrees(f"{with_value(kind)} RETURN v, p.id AS id, p.name AS name ORDER BY v DESC", ordered=True, threads=[3])


@pytest.mark.parametrize("kind", VALUES)
def test_grouping_every_type(agrees, kind):
    calls = "count(*) AS n, min(v) AS a, max(v) AS b, count(DISTINCT v) AS c, arg_max(v, p.id) AS d"
    rows = ROWS // 5 if kind in ("list", "record", "map", "any") else ROWS  # These are larger, and slower.
    agrees(f"{with_value(kind, rows)} RETURN v, i, {calls} GROUP BY v, i", threads=[2])


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (a:P)-[]->(b) RETURN a.id, b.name ORDER BY b.name, a.some DESC",
        "MATCH (a:P)-[]->(b) RETURN a.id, b.name ORDER BY b.skewed NULLS FIRST OFFSET 70001 LIMIT 60000",
        "MATCH (a:P)-[]->(b) RETURN a.id, b.id, b.name ORDER BY b.name OFFSET 199990",
        "MATCH p = (a:P)-[e]->(b) WHERE a.id < 30000 RETURN a, e, p ORDER BY b.some",
        "MATCH (a:P)-[]->(b)-[]->(c) RETURN a.id, b.name, c.id",
        "MATCH (a:P)-[]->(b) RETURN b.name AS x, a.id AS y ORDER BY x NEXT FILTER y % 3 = 0 RETURN y, x LIMIT 50000",
        "MATCH (a:P)-[]->(b) RETURN a.name AS x, b.name AS y UNION ALL MATCH (a:P) RETURN a.name AS x, 'y' AS y",
        "FOR k IN [1, 2, 3] CALL (k) { MATCH (p:P) WHERE p.id % 4 <> k RETURN p.name AS name, p.id AS id"
        " ORDER BY name OFFSET 74000 } RETURN k, name, id",
    ],
)
def test_order_is_kept(agrees, query):
    agrees(query, ordered=True)


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (a:P)-[]->(b) RETURN DISTINCT a.name, b.some",
        "MATCH (a:P)-[]->(b) RETURN b, count(*) AS n, sum(a.id) AS s, avg(a.some) AS m, max(a.name) AS x GROUP BY b",
        "MATCH (c)<-[]-(a:P)-[]->(b) RETURN b.name AS k, count(*) AS n, sum(c.id) AS s, min(c.name) AS m GROUP BY k",
        "MATCH (a:P)-[]->(b) RETURN count(DISTINCT a.name || b.name) AS n, sum(DISTINCT a.id * b.some) AS s,"
        " count(DISTINCT b) AS nodes, count(*) AS all_rows",
        "MATCH (a:P)-[]->(b) RETURN a.id % 2 AS k, count(DISTINCT a.name || b.name) AS n, max(b.id) AS m GROUP BY k",
        "MATCH (a:P)-[]->(b) ORDER BY b.name, a.id RETURN a.some AS k, collect_list(b.name) AS l,"
        " collect_list(DISTINCT b.id % 3) AS d GROUP BY k",
        "MATCH (a:P)-[]->(b) RETURN a.name AS x, b.id AS y EXCEPT MATCH (a:P) RETURN a.name AS x, a.id * 3 AS y",
        "FOR k IN [2, 3] CALL (k) { MATCH (a:P)-[]->(b) RETURN count(DISTINCT a.id * k + b.id * 1000000) AS n }"
        " RETURN k, n",
        "CALL { MATCH (p:P) RETURN DISTINCT p.name AS name, p.some AS s NEXT RETURN count(*) AS n } RETURN n",
    ],
)
def test_aggregation(agrees, query):
    agrees(query)


def test_partial_states_of_every_kind(agrees):
    # One batch of these groups takes a megabyte, so the limit has no room for several threads.
    agrees(
        "MATCH (p:P) RETURN p.some AS k, sum(p.id * 0.25M) AS a, avg(p.id * 99999999999999999999999999) AS b,"
        " sum([1, 2.5, 0.10M][p.id % 3]) AS c, sum(DURATION 'PT1S' * p.id) AS d, var_pop(p.id) AS e,"
        " product(p.id % 5) AS f, median(p.id) AS g GROUP BY k",
        threads=[1],
    )


@pytest.mark.parametrize(
    ("query", "operator"),
    [
        ("MATCH (a:P), (b:P) WHERE a.name = b.name RETURN a.id, b.id", "HashJoin"),
        ("MATCH (a:P), (b:P) WHERE a.name = b.name AND a.id % 2 = b.some % 2 RETURN count(*)", "CountJoin"),
        ("MATCH (a:P)-[]->(x), (b:P)-[]->(y) WHERE x.name = y.name RETURN a.id % 7 AS k, sum(b.id) GROUP BY k", None),
        # Three quarters of the build side have one key.
        (
            "MATCH (a:P), (b:P) WHERE CAST(a.id - 2 AS STRING) = CAST(b.skewed AS STRING)"
            " AND a.name || '' <> b.name RETURN a.id, b.id",
            "HashJoin",
        ),
        ("MATCH (a:P), (b:P) WHERE a.skewed = b.skewed RETURN a.id % 3 AS k, count(*) GROUP BY k", "CountJoin"),
        (
            "MATCH (f:Few) OPTIONAL MATCH (b:P) WHERE b.skewed = f.some AND b.name > '' RETURN f.id, b.id",
            "HashJoin",
        ),
        ("MATCH (f:Few) WHERE NOT EXISTS { MATCH (b:P) WHERE b.skewed = f.some } RETURN f.id", None),
        (
            "MATCH (f:Few) CALL (f) { MATCH (b:P) WHERE b.some = f.some RETURN max(b.name) AS m } RETURN f.id, m",
            "HashJoin",
        ),
        ("MATCH (a:P), (b:P), (c:P) WHERE a.name = b.name AND b.some = c.some RETURN a.id, c.id", "HashJoin"),
    ],
)
def test_joins(agrees, query, operator):
    agrees(query, operator=operator)


LARGE = "MATCH (a:P)-[]->(b)-[]->(c) RETURN a.id AS a, b.name AS b, c.id AS c"


def temporary_files():
    """The paths that this process's nameless files had, by the links through which they can still be reached."""
    found = {}
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "/scratch.unfinished-" in str(link.readlink()):
                found[link] = link.readlink()
    return found


def test_a_query_that_fits_does_not_spill(path):
    with sheafdb.connect(path, read_only=True, memory_limit="200MB") as db:
        assert spilled_bytes(db, LARGE + " ORDER BY b") == 0


def test_a_spilled_result_is_read_in_every_way_after_its_database_closes(path):
    with sheafdb.connect(path, read_only=True) as db:
        expected = db.execute(LARGE).to_arrow()
    with sheafdb.connect(path, memory_limit=LIMIT) as db:
        result = db.execute(LARGE)
        db.execute("CHECKPOINT")
    assert {file.parent for file in temporary_files().values()} == {path}
    assert not list(path.glob("scratch*"))
    assert result.row_count == 4 * ROWS
    batches = list(pa.RecordBatchReader.from_stream(result))
    assert max(batch.nbytes for batch in batches) < 1e6
    assert pa.Table.from_batches(batches) == expected == result.to_arrow()
    rows = [row for some in iter(functools.partial(result.fetchmany, 30_000), []) for row in some]
    assert rows == list(zip(*expected.to_pydict().values(), strict=True))
    del result
    assert not temporary_files()


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_the_shell_prints_a_spilled_result(path, form):
    def output(limit):
        shell = [os.environ["SHEAF_SHELL"], path, "--read-only", "--format", form, "--memory-limit", limit]
        return subprocess.run([*shell, "-c", LARGE], check=True, capture_output=True).stdout

    same = output(LIMIT) == output("1GB")
    assert same


def test_a_write_takes_rows_from_a_spilled_step(path, tmp_path):
    with sheafdb.connect(path, read_only=True) as db:
        db.backup(tmp_path / "copy")
    with sheafdb.connect(tmp_path / "copy", memory_limit=LIMIT) as db:
        db.execute(LARGE + " ORDER BY b, a, c OFFSET 399998 NEXT INSERT (:Last {b: b})")
        assert db.execute("MATCH (l:Last) RETURN l.b").fetchall() == [("the person numbered 9999",)] * 2


def test_failures_of_temporary_files_are_errors(path, tmp_path, monkeypatch):
    with sheafdb.connect(path, read_only=True, memory_limit=LIMIT) as db:
        monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
        with pytest.raises(sheafdb.StorageError, match=r"cannot spill: cannot create .*missing"):
            db.execute(LARGE)

        monkeypatch.setenv("TMPDIR", str(tmp_path))
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, usual[1]))
        try:
            for query in (LARGE, LARGE + " ORDER BY b", LARGE.replace("RETURN", "RETURN DISTINCT")):
                with pytest.raises(sheafdb.StorageError, match="cannot spill: cannot write"):
                    db.execute(query)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert not temporary_files()

        result = db.execute(LARGE)
    ((link, file),) = temporary_files().items()
    assert file.parent == tmp_path
    with link.open("r+b") as damaged:
        damaged.seek(link.stat().st_size // 2)
        damaged.write(b"damage")
    for read in (result.to_arrow, result.fetchall):
        with pytest.raises(sheafdb.StorageError, match="does not hold what was written"):
            read()
    with pytest.raises(OSError, match="does not hold what was written"):
        pa.table(result)
