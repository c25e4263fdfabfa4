import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb

DAY = datetime.date(2024, 2, 29)


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    else:
        pq.write_table(pa.table(columns), path)


def read(db, path, options=""):
    return [row for (row,) in db.execute(f"FOR r IN read('{path}'{options}) RETURN r").fetchall()]


@pytest.fixture(params=["parquet", "csv"])
def sales(request, tmp_path):
    folder = tmp_path / "run=1" / "sales"
    write(folder / f"year=2023/month=01/place=a%2Fb/part.{request.param}", id=[1, 2])
    write(folder / f"year=2024/month=02/place=__HIVE_DEFAULT_PARTITION__/day={DAY}/part.{request.param}", id=[3])
    write(folder / f"_temporary/part.{request.param}", id=[4])
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Sales")
    return folder


def test_folders_give_typed_partition_columns(db, sales):
    assert read(db, sales) == [
        {"id": 1, "year": 2023, "month": "01", "place": "a/b", "day": None},
        {"id": 2, "year": 2023, "month": "01", "place": "a/b", "day": None},
        {"id": 3, "year": 2024, "month": "02", "place": None, "day": DAY},
    ]
    assert read(db, sales / "year=2023/*/*/*")[0] == {"id": 1, "month": "01", "place": "a/b"}
    assert read(db, sales, ", {hive_partitioning: FALSE}")[0] == {"id": 1}
    assert read(db, sales, ", {hive_partitioning: TRUE}")[0]["run"] == 1
    assert read(db, sales, ", {types: {year: 'STRING', month: 'INT64'}}")[0] | {"place": 0} == (
        {"id": 1, "year": "2023", "month": 1, "place": 0, "day": None}
    )
    with pytest.raises(sheafdb.Error, match="partition 'place': 'a/b' is not a valid INT64"):
        read(db, sales, ", {types: {place: 'INT64'}}")


def test_partitions_in_copy_and_in_virtual_graphs(db, sales):
    query = "MATCH (s:Sale WHERE s.year < 2024) RETURN s.place, sum(s.id)"
    db.execute(f"COPY NODES Sale FROM '{sales}' KEY id")
    assert db.execute(query).fetchall() == [("a/b", 3)]
    db.execute(f"CREATE VIRTUAL GRAPH g {{ NODES Sale FROM '{sales}' KEY id }}")
    assert db.execute(f"USE g {query}").fetchall() == [("a/b", 3)]
    write(sales / "year=2022/month=03/place=a%2Fb" / next(sales.rglob("part.*")).name, id=[10])
    assert db.execute(f"USE g {query}").fetchall() == [("a/b", 13)]


def test_a_bad_row_of_a_partition_is_located(db, tmp_path):
    write(tmp_path / "t/p=1/a.parquet", id=[1.0])
    write(tmp_path / "t/p=2/a.parquet", id=[2.0, 2.5])
    db.execute("INSERT (:T {id: 0})")
    with pytest.raises(sheafdb.Error, match=r"p=2/a\.parquet"):
        db.execute(f"COPY NODES T FROM '{tmp_path}/t' WITH {{types: {{id: 'INT64'}}}}")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "no Parquet or CSV files"),
        (["a.parquet", "b.csv"], "different formats"),
        (["a.parquet", "000001_0"], "cannot tell whether"),
        (["a.parquet", "_delta_log/0.json"], "Delta Lake"),
        (["t/data/a.parquet", "t/metadata/v1.metadata.json"], "part of an Iceberg table"),
    ],
)
def test_folders_that_are_not_one_plain_table(db, tmp_path, names, message):
    for name in names:
        write(tmp_path / name, id=[1])
    with pytest.raises(sheafdb.Error, match=message):
        read(db, tmp_path)
