"""Every type on every way in and out: parameters, storage, keys, indexes, files and Arrow."""

import datetime as dt
import random
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

import pyarrow as pa
import pytest

import sheafdb
from sheafdb import Duration

EAST = dt.timezone(dt.timedelta(hours=5, minutes=30))
WEST = dt.timezone(-dt.timedelta(hours=8))


class Case(NamedTuple):
    type: str
    values: list
    """Distinct, and in rising order."""
    arrow: pa.DataType | None
    """None where Arrow does not give the same Python values back."""


def integers(bits, arrow_signed, arrow_unsigned):
    return [
        Case(f"INT{bits}", [-(2 ** (bits - 1)), -1, 0, 2 ** (bits - 1) - 1], arrow_signed),
        Case(f"UINT{bits}", [0, 100, 2 ** (bits - 1), 2**bits - 1], arrow_unsigned),
    ]


def decimals(*texts):
    return [Decimal(text) for text in texts]


SCALARS = [
    Case("BOOL", [False, True], pa.bool_()),
    *integers(8, pa.int8(), pa.uint8()),
    *integers(16, pa.int16(), pa.uint16()),
    *integers(32, pa.int32(), pa.uint32()),
    *integers(64, pa.int64(), pa.uint64()),
    *integers(128, pa.decimal256(39, 0), pa.decimal256(39, 0)),
    *integers(256, None, None),
    Case("FLOAT16", [-65504.0, 0.5, 2048.0], pa.float16()),
    Case("FLOAT32", [-1.5, 0.25, 2.0**100], pa.float32()),
    Case("FLOAT64", [-1e300, 0.1, float("inf")], pa.float64()),
    Case("DECIMAL(5, 2)", decimals("-999.99", "-0.10", "-0.01", "0.00", "0.10", "100.00"), pa.decimal128(5, 2)),
    Case("DECIMAL(38, 1)", decimals("-" + "9" * 37 + ".9", "0.5", "9" * 37 + ".9"), pa.decimal128(38, 1)),
    Case("DECIMAL(76, 3)", decimals("-" + "8" * 73 + ".001", "1.000", "9" * 73 + ".999"), pa.decimal256(76, 3)),
    Case("STRING(20)", ["", "a", "more than twelve é"], pa.string()),
    Case("CHAR(2)", ["a ", "éé"], pa.string()),
    Case("BYTES", [b"", b"\0", b"\0\0", b"\0\1", b"a" * 40, b"\xff"], pa.binary()),
    Case("DATE", [dt.date.min, dt.date(2024, 2, 29), dt.date.max], pa.date32()),
    Case("LOCAL TIME", [dt.time(), dt.time(1, 2, 3, 4), dt.time.max], pa.time64("us")),
    Case("ZONED TIME", [dt.time(1, tzinfo=EAST), dt.time(0, tzinfo=dt.timezone.utc), dt.time(23, tzinfo=WEST)], None),
    Case("LOCAL DATETIME", [dt.datetime.min, dt.datetime(1969, 12, 31, 23), dt.datetime.max], pa.timestamp("us")),
    Case(
        "ZONED DATETIME",
        [dt.datetime(2024, 1, 1, hour, tzinfo=zone) for hour, zone in [(3, EAST), (2, dt.timezone.utc), (1, WEST)]],
        pa.timestamp("us", "UTC"),
    ),
    Case("DURATION(DAY TO SECOND)", [dt.timedelta(-2, 3, 4), dt.timedelta(), dt.timedelta(9, 60)], pa.duration("us")),
    Case("DURATION(YEAR TO MONTH)", [Duration(-14), Duration(0), Duration(12)], None),
]
NESTED = [
    Case("LIST<INT8 NOT NULL>[3]", [[], [1], [1, 2, 3]], pa.list_(pa.int8())),
    Case("LIST<LIST<BYTES>>", [[[]], [[b"a"], None]], pa.list_(pa.list_(pa.binary()))),
    Case("LIST<DECIMAL(30, 2)>", [decimals("1.50", "1" * 28 + ".10")], pa.list_(pa.decimal128(30, 2))),
    Case(
        "RECORD {at ZONED DATETIME, n UINT64}",
        [{"at": dt.datetime(2024, 1, 1, tzinfo=EAST), "n": 2**63}, {"at": None, "n": 1}],
        pa.struct([("at", pa.timestamp("us", "UTC")), ("n", pa.uint64())]),
    ),
    Case("MAP<INT64, STRING>", [{2: "b", 1: None}, {3: "c"}], pa.map_(pa.int64(), pa.string())),
    Case("RECORD", [{"a": 1}, {"b": [Decimal("1.0")]}], None),
    Case("ANY<INT64 | STRING>", [1, "a"], None),
    Case(
        "ANY", [True, -(2**70), Decimal("0.10"), 0.5, 1, "a", b"a", dt.time(1, tzinfo=EAST), Duration(1), {1: 2}], None
    ),
]
CASES = SCALARS + NESTED


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.type for case in cases])


def same(actual, expected):
    """Unlike ==, it tells 1.0 from 1.00, and one offset from another."""
    assert repr(actual) == repr(expected)


def column(db, query, parameters=None):
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def declare(db, case, key=""):
    db.execute(f"CREATE GRAPH g {{ (:T {{i INT, v {case.type}{key}}}) }}")
    db.execute("SESSION SET GRAPH g")


def fill(db, case):
    declare(db, case)
    for i, value in enumerate([*case.values, None]):
        db.execute("INSERT (:T {i: $i, v: $v})", {"i": i, "v": value})


ALL = "MATCH (t:T) RETURN t.v AS v ORDER BY t.i"
TABLE = "MATCH (t:T) RETURN t.i AS i, t.v AS v ORDER BY i"


def check_queries(db, case):
    values = case.values
    same(column(db, ALL), [*values, None])
    same(column(db, "MATCH (t:T) RETURN t.v AS v ORDER BY v DESC NULLS LAST"), [*reversed(values), None])
    same(column(db, "MATCH (t:T) RETURN t.v AS v ORDER BY v LIMIT 1"), values[:1])
    same(column(db, "MATCH (t:T), (:T) RETURN DISTINCT t.v AS v ORDER BY v"), [*values, None])
    extremes = "MATCH (t:T) RETURN min(t.v), max(t.v)"
    if case.type == "ANY":
        # It holds temporal values among others.
        with pytest.raises(sheafdb.Error, match="22G04"):
            db.execute(extremes).fetchall()
    else:
        same(db.execute(extremes).fetchall(), [(values[0], values[-1])])
    same(column(db, "MATCH (t:T) ORDER BY t.i RETURN collect_list(t.v)"), [values])
    if case in SCALARS:
        assert column(db, "MATCH (a:T), (b:T) WHERE a.v = b.v RETURN count(*)") == [len(values)]
        for i, value in enumerate(values):
            assert column(db, "MATCH (t:T {v: $v}) RETURN t.i", {"v": value}) == [i]
            assert column(db, "MATCH (t:T) WHERE t.v < $v RETURN count(*)", {"v": value}) == [i]


@over(CASES)
def test_survives_the_log_a_checkpoint_and_an_index(case, tmp_path):
    with sheafdb.connect(tmp_path / "db") as db:
        fill(db, case)
        assert db.execute(ALL).types == [case.type]
        check_queries(db, case)
        db.execute("CREATE INDEX ON T(v)")
        check_queries(db, case)
        db.backup(tmp_path / "copy")
        db.execute("CHECKPOINT")
    for name in ("db", "copy"):
        with sheafdb.connect(tmp_path / name) as db:
            db.execute("SESSION SET GRAPH g")
            assert db.execute(ALL).types == [case.type]
            check_queries(db, case)
            db.check()


@over(CASES)
def test_parameters_and_open_graphs_keep_the_value(case):
    db = sheafdb.connect()
    for i, value in enumerate(case.values):
        same(column(db, "RETURN $v", {"v": value}), [value])
        assert column(db, f"RETURN $v IS TYPED {case.type}", {"v": value}) == [True]
        db.execute("INSERT (:T {i: $i, v: $v})", {"i": i, "v": value})
    same(column(db, ALL), case.values)


@over(CASES)
def test_an_open_graph_takes_the_type_of_a_cast_and_makes_frames(case):
    db = sheafdb.connect()
    for i, value in enumerate(case.values):
        db.execute(f"INSERT (:T {{i: $i, v: CAST($v AS {case.type})}})", {"i": i, "v": value})
    result = db.execute(ALL)
    assert result.types == [case.type] or not case.arrow
    if case.type.endswith("INT256"):
        with pytest.raises(sheafdb.DataError, match="too many digits for an Arrow decimal"):
            result.to_pandas()
    else:
        assert len(result.to_pandas()) == len(result.to_polars()) == len(case.values)
    same(column(db, ALL), case.values)


@over(CASES)
def test_survives_export_and_import(case, tmp_path):
    db = sheafdb.connect()
    fill(db, case)
    db.execute(f"EXPORT DATABASE '{tmp_path}/out'")
    again = sheafdb.connect()
    again.execute(f"IMPORT DATABASE '{tmp_path}/out'")
    again.execute("SESSION SET GRAPH g")
    assert again.execute(ALL).types == [case.type]
    same(column(again, ALL), [*case.values, None])


@over([case for case in CASES if case.arrow])
def test_reaches_arrow_and_parquet_and_comes_back(case, tmp_path):
    db = sheafdb.connect()
    fill(db, case)
    table = db.execute(TABLE).to_arrow()
    table.validate(full=True)
    assert table["v"].type == case.arrow
    assert table["v"].to_pylist(maps_as_pydicts="strict") == [*case.values, None]
    db.execute(f"COPY ({TABLE}) TO '{tmp_path}/t.parquet'")
    for source in (table, f"{tmp_path}/t.parquet"):
        again = sheafdb.connect()
        again.execute("COPY NODES T FROM $t", {"t": source})
        assert again.execute(TABLE).to_arrow().equals(table)


@over(SCALARS + [case for case in NESTED if case.arrow and "[" not in case.type])
def test_survives_csv(case, tmp_path):
    db = sheafdb.connect()
    fill(db, case)
    db.execute(f"COPY ({TABLE}) TO '{tmp_path}/t.csv'")
    again = sheafdb.connect()
    again.execute(f"COPY NODES T FROM '{tmp_path}/t.csv' WITH {{types: {{v: '{case.type}'}}}}")
    assert again.execute(ALL).types == [case.type]
    same(column(again, ALL), [*case.values, None])


@over(SCALARS)
def test_can_be_a_key(case, tmp_path):
    db = sheafdb.connect(tmp_path / "db")
    declare(db, case, " PRIMARY KEY")
    for i, value in enumerate(case.values):
        db.execute("INSERT (:T {i: $i, v: $v})", {"i": i, "v": value})
    for _ in range(2):
        for i, value in enumerate(case.values):
            assert column(db, "MATCH (t:T {v: $v}) RETURN t.i", {"v": value}) == [i]
            with pytest.raises(sheafdb.DataError, match="52000"):
                db.execute("INSERT (:T {v: $v})", {"v": value})
        db.execute("CHECKPOINT")


@over([case for case in SCALARS if case.type != "BYTES"])
def test_survives_a_cast_to_text(case):
    db = sheafdb.connect()
    for value in case.values:
        same(column(db, f"RETURN CAST(CAST($v AS STRING) AS {case.type})", {"v": value}), [value])


def test_decimal_arithmetic_agrees_with_python():
    db = sheafdb.connect()
    exact = Context(prec=200, rounding=ROUND_HALF_UP)
    rng = random.Random(1)

    def number():
        return exact.scaleb(
            Decimal(rng.randint(-(limit := 10 ** rng.choice([1, 3, 9, 15])), limit)), -rng.randint(0, 6)
        )

    for _ in range(300):
        a, b = number(), number() or Decimal(7)
        if rng.random() < 0.2:
            a = exact.add(a, Decimal(10**40))
        row = db.execute("RETURN $a + $b, $a - $b, $a * $b, $a % $b, $a / $b, $a < $b", {"a": a, "b": b}).fetchone()
        quotient = exact.quantize(exact.divide(a, b), Decimal("1e-9"))
        assert row == (
            exact.add(a, b),
            exact.subtract(a, b),
            exact.multiply(a, b),
            exact.remainder(a, b),
            quotient,
            a < b,
        )


def test_an_index_orders_numbers_of_all_types():
    numbers = [-(2**200), -1e30, -(2**63), *decimals("-0.1000000000000000000001"), -0.1, 0, *decimals("0.3"), 0.1 + 0.2]
    numbers += [2**53, *decimals(f"{2**53}.5"), 2**53 + 1, 2**63 - 1, 2.0**63, 2**63 + 1, 2**200 + 1, 2**200 + 2]
    db = sheafdb.connect()
    db.execute("FOR v IN $all INSERT (:T {v: v})", {"all": numbers})
    db.execute("CREATE INDEX ON T(v)")
    for i, value in enumerate(numbers):
        same(column(db, "MATCH (t:T {v: $v}) RETURN t.v", {"v": value}), [value])
        same(column(db, "MATCH (t:T) WHERE t.v > $v RETURN t.v AS v ORDER BY v", {"v": value}), numbers[i + 1 :])


def test_months_and_fixed_offsets_in_arrow():
    db = sheafdb.connect()
    result = db.execute("RETURN DURATION 'P1Y2M' AS m, TIME '10:00+01:00' AS t")
    assert result.to_arrow().to_pylist() == [{"m": pa.MonthDayNano([14, 0, 0]), "t": "10:00:00+01:00"}]
    assert result.to_pandas()["m"].tolist() == [Duration(14)]
    at = dt.datetime(2024, 1, 1, tzinfo=EAST)
    table = pa.table(
        {
            "d": pa.array([(14, 0, 0), (0, 1, 1000)], pa.month_day_nano_interval()),
            "at": pa.array([at, None], pa.timestamp("ms", "+05:30")),
        }
    )
    rows = db.execute("FOR r IN read($t) RETURN r.d, r.at", {"t": table}).fetchall()
    same(rows, [(Duration(14), at), (dt.timedelta(1, 0, 1), None)])


def test_a_decimal_of_negative_scale_is_whole():
    table = pa.table({"d": pa.array(decimals("1.2E+3"), pa.decimal128(3, -2))})
    same(column(sheafdb.connect(), "FOR r IN read($t) RETURN r.d", {"t": table}), decimals("1200"))


def test_paths_reach_python_arrow_and_networkx():
    db = sheafdb.connect()
    db.execute("INSERT (:A {n: 1})-[:K]->(:A {n: 2})~[:U]~(:A {n: 3})")
    result = db.execute("MATCH p = ({n: 1})-[]->()~[]~() RETURN p")
    (path,) = result.fetchone()
    assert [node["n"] for node in path.nodes] == [1, 2, 3]
    assert [edge.directed for edge in path.edges] == [True, False]
    assert [edge["_undirected"] for edge in result.to_arrow()["p"][0].as_py()["edges"]] == [False, True]
    graph = result.to_networkx()
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (3, 2)


@pytest.mark.parametrize(
    ("value", "status"),
    [(2**256, "22003"), (Decimal("1e80"), "22003"), (dt.timedelta.max, "22015"), ({None: 1}, "22004")],
)
def test_refuses_a_parameter_that_no_type_holds(value, status):
    with pytest.raises(sheafdb.DataError, match=status):
        sheafdb.connect().execute("RETURN $v", {"v": value})
