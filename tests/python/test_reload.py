"""Reloads, `read` and exports with Arrow input, and with enough rows for several parts and for new segments."""

import csv
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb


def test_reloads_of_nodes_agree_with_a_dictionary(tmp_path):
    draw = random.Random(1)
    model = {}
    with sheafdb.connect(tmp_path / "db", threads=2) as db:
        for size, policy in [(30_000, "UPDATE"), (90_000, "SKIP"), (500, "UPDATE"), (90_000, "UPDATE")]:
            rows = [(draw.randrange(200_000), f"a value that is long {draw.randrange(3)}") for _ in range(size)]
            given = dict(rows if policy == "UPDATE" else reversed(rows))
            new = len(given.keys() - model.keys())
            updated = sum(model.get(key, value) != value for key, value in given.items()) if policy == "UPDATE" else 0
            model = model | given if policy == "UPDATE" else given | model

            table = pa.table(dict(zip(("id", "v"), zip(*rows, strict=True), strict=True)))
            statement = f"COPY NODES N FROM $t KEY id ON CONFLICT {policy}"
            for loaded, changed in ((new, updated), (0, 0)):
                [counts] = db.execute(statement, {"t": table}).to_arrow().to_pylist()
                assert {"updated": 0} | counts == {
                    "loaded": loaded,
                    "updated": changed,
                    "unchanged": size - loaded - changed,
                }
            db.execute("MATCH (n:N) WHERE n.id % 50 = 0 DELETE n")
            model = {key: value for key, value in model.items() if key % 50}
    with sheafdb.connect(tmp_path / "db") as db:
        assert sorted(db.execute("MATCH (n:N) RETURN n.id, n.v").fetchall()) == sorted(model.items())


@pytest.mark.parametrize("key", ["SOURCE, DESTINATION", "DESTINATION", "ref"])
def test_reloads_of_edges_agree_with_a_dictionary(db, key):
    draw = random.Random(2)
    db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": range(5000)})})
    identify = {
        "SOURCE, DESTINATION": lambda row: row[:2],
        "DESTINATION": lambda row: row[1],
        "ref": lambda row: row[2],
    }
    statement = f"COPY EDGES E FROM $t SOURCE N(src) DESTINATION N(dst) KEY ({key}) ON CONFLICT UPDATE"
    model = {}
    for size in (4000, 20_000, 50):
        rows = [(draw.randrange(5), draw.randrange(5000), draw.randrange(9000)) for _ in range(size)]
        model |= {identify[key](row): row for row in rows}
        table = pa.table(dict(zip(("src", "dst", "ref"), zip(*rows, strict=True), strict=True)))
        db.execute(statement, {"t": table})
        assert db.execute(statement, {"t": table}).fetchall() == [(0, 0, size, 0)]
        assert sorted(db.execute("MATCH (a)-[e:E]->(b) RETURN a.id, b.id, e.ref").fetchall()) == sorted(model.values())


def test_rejects_keep_their_lines_across_blocks(db, tmp_path):
    faults = ["{0},oops,x", "{0},1", "0,1,repeated", ",1,no key"]
    lines = [faults[n % 4].format(n) if n % 997 == 5 else f"{n},{n},some text to fill blocks" for n in range(60_000)]
    (tmp_path / "in.csv").write_text("\n".join(["id,n:int,text", *lines]))
    bad = [n + 2 for n in range(len(lines)) if n % 997 == 5]
    paths = {"in": str(tmp_path / "in.csv"), "out": str(tmp_path / "bad.csv")}
    counts = db.execute("COPY NODES N FROM $in KEY id ON ERROR SKIP REJECTS $out", paths).fetchall()
    assert counts == [(len(lines) - len(bad), len(bad))]
    with (tmp_path / "bad.csv").open() as file:
        assert [(row["file"], int(row["line"])) for row in csv.DictReader(file)] == [(paths["in"], n) for n in bad]
    assert db.execute("MATCH (n:N) WHERE n.n = n.id RETURN count(*)").fetchall() == [counts[0][:1]]


def test_rejects_of_a_stream(social, tmp_path):
    out = tmp_path / "bad.parquet"
    frame = pa.table({"id": [7.0, 7.5, 8.0]})
    social.execute("COPY NODES Person FROM $t ON ERROR SKIP REJECTS $out", {"t": frame, "out": str(out)})
    assert pq.read_table(out, columns=["file", "line"]).to_pylist() == [{"file": "$t", "line": 2}]
    assert social.execute("MATCH (p:Person) WHERE p.id > 3 RETURN p.id ORDER BY p.id").fetchall() == [(7,), (8,)]


def test_read_takes_streams_whose_columns_change(social):
    query = "FOR r IN read($t) MATCH (p:Person {id: r.id}) RETURN p.name, r.note"
    unreadable = pa.array([1, 2], pa.duration("s"))
    first = pa.table({"id": [3, 1], "note": ["x", "y"], "unused": unreadable})
    assert social.execute(query, {"t": first}).fetchall() == [("Čeněk", "x"), ("Ada", "y")]
    assert social.execute(query, {"t": pa.table({"note": [1.5], "id": [2]})}).fetchall() == [("Bo", 1.5)]


def test_read_keeps_the_order_of_many_parts(db):
    table = pa.table({"n": range(300_000), "word": pa.array(["a", "b", None] * 100_000).dictionary_encode()})
    result = db.execute("FOR r IN read($t) RETURN r.n AS n, r.word AS word", {"t": table}).to_arrow()
    assert result == table.cast(result.schema)


def test_export_of_a_large_changed_graph(db, tmp_path):
    size = 140_000
    far = pa.array([-(10**6), 10**7, None, 0] * (size // 4), pa.int32()).cast(pa.date32())
    db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": range(size), "day": far})})
    edges = pa.table({"src": [n * 7919 % size for n in range(size)], "dst": range(size), "w": range(size)})
    db.execute("COPY EDGES E FROM $t SOURCE N(src) DESTINATION N(dst)", {"t": edges})
    db.execute("MATCH (n:N) WHERE n.id % 100 = 17 DETACH DELETE n")
    db.execute("MATCH (n:N) WHERE n.id < 4 SET n.mixed = [n.day, n.id]")
    counts = db.execute("EXPORT DATABASE $folder", {"folder": str(tmp_path / "out")}).fetchall()

    queries = [
        "MATCH (n:N) RETURN n.id AS id, n.day, n.mixed ORDER BY id",
        "MATCH (a)-[e:E]->(b) RETURN a.id, b.id, e.w AS w ORDER BY w",
        "DESCRIBE",
    ]
    with sheafdb.connect(tmp_path / "copy") as copy:
        assert copy.execute("IMPORT DATABASE $folder", {"folder": str(tmp_path / "out")}).fetchall() == counts
        for query in queries:
            assert copy.execute(query).to_arrow() == db.execute(query).to_arrow()


@pytest.mark.parametrize(("rows", "message"), [([1, 0, 2], "in order"), ([0, 1], "3 were exported")])
def test_import_refuses_nodes_that_were_moved_or_lost(social, tmp_path, rows, message):
    social.execute("EXPORT DATABASE $folder", {"folder": str(tmp_path / "out")})
    file = tmp_path / "out" / "001-home-Person.parquet"
    pq.write_table(pq.read_table(file).take(rows), file)
    with sheafdb.connect() as copy, pytest.raises(sheafdb.DataError, match=message):
        copy.execute("IMPORT DATABASE $folder", {"folder": str(tmp_path / "out")})
