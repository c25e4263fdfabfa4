from decimal import Decimal

import pandas as pd
import pytest


def test_frames_keep_mixed_values(db):
    values = [1, 2.5, "x", None, [2**60 + 1, "y"]]
    result = db.execute("FOR x IN $v RETURN 7 AS n, x, [x] AS l, {a: x} AS r", {"v": values})
    expected = {"n": [7] * 5, "x": values, "l": [[x] for x in values], "r": [{"a": x} for x in values]}
    assert repr(result.to_pandas().to_dict("list")) == repr(expected)
    assert repr(result.to_polars().to_dict(as_series=False)) == repr(expected)


def test_frames_keep_nodes_with_mixed_properties(db):
    db.execute("INSERT (:A {id: 1}), (:B {id: 'x'})")
    result = db.execute("MATCH (n) RETURN n")
    for frame in (result.to_pandas(), result.to_polars()):
        assert {node["id"]: node["_labels"] for node in frame["n"]} == {1: ["A"], "x": ["B"]}


@pytest.mark.parametrize("first", [{"id": [], "v": []}, {"id": [0], "v": [float("nan")]}])
def test_a_frame_without_values_fixes_no_type(db, first):
    for data in (first, {"id": [1], "v": [2]}):
        db.execute("COPY NODES N FROM $t KEY id", {"t": pd.DataFrame(data)})
    assert repr(db.execute("MATCH (n:N {id: 1}) RETURN n.id, n.v").fetchall()) == "[(1, 2)]"


@pytest.mark.parametrize(("index", "drop"), [("id", True), ("id", False), (["id", "v"], True)])
def test_a_named_index_is_a_column(db, index, drop):
    frame = pd.DataFrame({"id": [1, 2, 3], "v": ["a", "b", "c"]}).set_index(index, drop=drop)
    db.execute("COPY NODES N FROM $t KEY id", {"t": frame})
    assert db.execute("MATCH (n:N {id: 2}) RETURN n").fetchone()[0].properties == {"id": 2, "v": "b"}


def test_decimal_parameters(db):
    for text in ("7", "19.99", "2.0", "9007199254740993.0", "0.12345678901234567890123"):
        assert repr(db.execute("RETURN $v", {"v": Decimal(text)}).fetchone()[0]) == repr(Decimal(text))


def test_keys_in_text_are_never_floats(db, tmp_path):
    (tmp_path / "n.csv").write_text("id,w\n1.1,1.10\n1.10,2\n")
    (tmp_path / "e.csv").write_text("a,b\n1.10,1.1\n")
    db.execute(f"COPY NODES N FROM '{tmp_path}/n.csv' KEY id")
    db.execute(f"COPY EDGES E FROM '{tmp_path}/e.csv' SOURCE N(a) DESTINATION N(b)")
    assert db.execute("MATCH (a)-[]->(b) RETURN a.id, b.id, b.w").fetchall() == [("1.10", "1.1", 1.1)]


def test_lists_in_csv_read_back(db, tmp_path):
    row = {"i": [1, None, 2], "s": ["a;b", '"é"', "", None], "f": [0.1, 1e300], "e": []}
    db.execute(f"COPY (RETURN $i AS i, $s AS s, $f AS f, $e AS e) TO '{tmp_path}/l.csv'", row)
    types = "{i: 'LIST<INT64>', s: 'LIST<STRING>', f: 'LIST<FLOAT64>', e: 'LIST<INT64>'}"
    db.execute(f"COPY NODES N FROM '{tmp_path}/l.csv' WITH {{types: {types}}}")
    assert db.execute("MATCH (n:N) RETURN n").fetchone()[0].properties == row
