"""Iceberg tables on local disk."""

import datetime
import decimal
import gzip
import json
import random
import shutil
import time
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema

import sheafdb
from iceberg_tables import (
    PEOPLE,
    Content,
    commit,
    data_paths,
    equality_deletes,
    field,
    folder_of,
    open_catalog,
    people,
    position_deletes,
    read,
    use_graph,
    with_ids,
    write_file,
)

ABC = [(1, "a"), (2, "b"), (3, "c")]


@pytest.fixture
def catalog(tmp_path):
    return open_catalog(tmp_path)


@pytest.fixture
def table(catalog):
    made = catalog.create_table("ns.t", PEOPLE)
    made.append(people(*ABC))
    return made


def metadata_path(table):
    return Path(table.metadata_location.removeprefix("file://"))


def edit_metadata(table, **members):
    path = metadata_path(table)
    path.write_text(json.dumps(json.loads(path.read_text()) | members))


def refusal(db, location, **options):
    with pytest.raises(sheafdb.Error) as raised:
        read(db, location, **options)
    return str(raised.value)


def test_deletes_and_renames_as_each_statement_sees_them(db, table):
    def rows(items):
        return sorted(db.execute(f"MATCH (n:T) RETURN {items}").fetchall())

    first = table.current_snapshot().snapshot_id
    use_graph(db, folder_of(table))
    assert rows("n.name") == [("a",), ("b",), ("c",)]
    commit(table, position_deletes(table, (data_paths(table)[0], 0)))
    assert rows("n.name") == [("b",), ("c",)]
    renewed = write_file(table, with_ids(table, {"id": [2], "name": ["b2"]}))
    commit(table, equality_deletes(table, {"id": [2]}), renewed)
    assert rows("n.name") == [("b2",), ("c",)]
    assert rows("count(*)") == [(2,)]
    with table.update_schema() as update:
        update.rename_column("name", "title")
    with table.update_schema() as update:
        update.add_column("name", types.StringType())
    assert rows("n.title, n.name") == [("b2", None), ("c", None)]
    assert read(db, folder_of(table), snapshot=first) == ABC


def test_position_deletes_touch_their_own_commit_but_no_later_one(db, table):
    same, later = (write_file(table, with_ids(table, {"id": [k, k + 1], "name": ["x", "y"]})) for k in (10, 20))
    commit(table, same, position_deletes(table, (same.file_path, 0), (later.file_path, 0), (same.file_path, 99)))
    commit(table, later)
    assert [row[0] for row in read(db, folder_of(table))] == [1, 2, 3, 11, 20, 21]


def test_equality_deletes_keep_to_their_partition_unless_they_have_none(db, catalog):
    table = catalog.create_table("ns.t", PEOPLE)
    with table.update_spec() as update:
        update.add_identity("name")
    table.append(people((1, "a"), (2, "a"), (1, "b"), (2, "b"), (1, None), (None, "b")))
    commit(table, equality_deletes(table, {"id": [1]}, partition=["a"]))
    commit(table, equality_deletes(table, {"id": [1]}, partition=[None]))
    assert set(read(db, folder_of(table))) == {(2, "a"), (1, "b"), (2, "b"), (None, "b")}
    commit(table, equality_deletes(table, {"id": [2, None]}, spec_id=0))
    assert read(db, folder_of(table)) == [(1, "b")]


def test_equality_deletes_on_dropped_promoted_and_nested_fields(db, catalog):
    schema = pa.schema([("id", pa.int32()), ("gone", pa.string()), ("s", pa.struct([("x", pa.int64())]))])
    table = catalog.create_table("ns.t", schema)
    table.append(pa.table([[1, 2, 3, 4], list("abcd"), [{"x": 7}, {"x": 8}, None, {"x": 9}]], schema=schema))
    commit(table, equality_deletes(table, {"id": [1, 4], "gone": ["a", "other"]}))
    inner = table.schema().find_field("s.x").field_id
    commit(table, equality_deletes(table, {"s": [{"x": 8}, {"x": None}]}, equality_ids=[inner]))
    with table.update_schema() as update:
        update.delete_column("gone")
        update.update_column("id", types.LongType())
    assert read(db, folder_of(table)) == [(4, {"x": 9})]


def test_random_commits_agree_with_a_model(db, catalog):
    chance = random.Random(7)
    table = catalog.create_table("ns.t", PEOPLE)
    live = {}  # By file and position.
    for step in range(4):
        doomed = {f"name {chance.randrange(3000)}" for _ in range(300)}
        live = {place: row for place, row in live.items() if row[1] not in doomed}
        rows = [(step * 10_000 + i, f"name {chance.randrange(3000)}") for i in range(5000)]
        file = write_file(table, with_ids(table, people(*rows).to_pydict()))
        live |= {(file.file_path, position): row for position, row in enumerate(rows)}
        places = sorted(chance.sample(sorted(live), 2000))
        commit(table, file, equality_deletes(table, {"name": sorted(doomed)}), position_deletes(table, *places))
        for place in places:
            del live[place]
    assert read(db, folder_of(table)) == sorted(live.values())


def test_older_snapshots_by_id_time_branch_and_tag(db, table):
    first = table.current_snapshot()
    table.manage_snapshots().create_tag(first.snapshot_id, "v1").create_branch(first.snapshot_id, "work").commit()
    time.sleep(0.002)
    table.append(people((9, "z")), branch="work")
    table.delete("id = 1")
    with table.update_schema() as update:
        update.add_column("age", types.LongType())
    then = datetime.datetime.fromtimestamp(0, datetime.UTC) + datetime.timedelta(milliseconds=first.timestamp_ms)
    folder = folder_of(table)
    assert read(db, folder) == read(db, folder, branch="main") == [(2, "b", None), (3, "c", None)]
    assert read(db, folder, tag="v1") == read(db, folder, as_of=then.isoformat()) == ABC
    assert read(db, folder, branch="work") == [(*row, None) for row in [*ABC, (9, "z")]]
    assert "no snapshot 5" in refusal(db, folder, snapshot=5)
    assert "no tag 'work'" in refusal(db, folder, tag="work")
    assert "no snapshot as old as" in refusal(db, folder, as_of="2001-01-01T00:00:00Z")
    assert "with a zone" in refusal(db, folder, as_of="2001-01-01")
    assert "only one of" in refusal(db, folder, tag="v1", branch="work")
    assert "no option 'snapshot_id'" in refusal(db, folder, snapshot_id=1)


@pytest.mark.parametrize("version", [1, 2])
def test_evolution_at_any_depth(db, catalog, version):
    point = pa.struct([("x", pa.int32()), ("y", pa.int32())])
    kinds = {"i": pa.int32(), "f": pa.float32(), "d": pa.decimal128(5, 2), "l": pa.list_(point)}
    schema = pa.schema(kinds | {"m": pa.map_(pa.string(), point)})
    table = catalog.create_table("ns.t", schema, properties={"format-version": version})
    assert read(db, folder_of(table)) == []
    price = decimal.Decimal("-1.25")
    table.append(pa.table([[1], [0.5], [price], [[{"x": 1, "y": 2}]], [[("k", {"x": 3, "y": 4})]]], schema=schema))
    with table.update_schema() as update:
        update.update_column("i", types.LongType())
        update.update_column("f", types.DoubleType())
        update.update_column("d", types.DecimalType(30, 2))
        update.delete_column("l.element.x")
        update.rename_column("m.value.x", "z")
        update.update_column("m.value.y", types.LongType())
    with table.update_schema() as update:
        update.add_column(("l", "element", "x"), types.StringType())
        update.add_column("since", types.DateType(), default_value=datetime.date(2020, 2, 29))
    row = (1, 0.5, price, [{"y": 2, "x": None}], {"k": {"z": 3, "y": 4}}, datetime.date(2020, 2, 29))
    assert read(db, folder_of(table)) == [row]


def test_files_without_field_ids_go_by_the_name_mapping(db, table, tmp_path):
    pq.write_table(people((4, "d")), tmp_path / "plain.parquet")
    table.add_files([f"file://{tmp_path}/plain.parquet"])
    with table.update_schema() as update:
        update.rename_column("name", "title")
    assert read(db, folder_of(table)) == [*ABC, (4, "d")]


def test_uuids_without_their_annotation(db, catalog):
    table = catalog.create_table("ns.t", Schema(types.NestedField(1, "u", types.UUIDType())))
    value = uuid.uuid4()
    commit(table, write_file(table, pa.table([[value.bytes]], schema=pa.schema([field("u", pa.binary(16), 1)]))))
    assert read(db, folder_of(table)) == [(str(value),)]


def test_identity_partitions_stand_in_for_columns(db, catalog):
    values = {
        types.BooleanType(): (True, True),
        types.DoubleType(): (1.5, 1.5),
        types.DecimalType(20, 3): (decimal.Decimal("-12.345"),) * 2,
        types.DateType(): (-1, datetime.date(1969, 12, 31)),
        types.TimestamptzType(): (1, datetime.datetime(1970, 1, 1, 0, 0, 0, 1, datetime.UTC)),
        types.StringType(): ("é/=", "é/="),
        types.BinaryType(): (b"\xff\0", b"\xff\0"),
        types.UUIDType(): (uuid.UUID(int=255), str(uuid.UUID(int=255))),
    }
    fields = [types.NestedField(i + 1, f"c{i}", kind) for i, kind in enumerate([types.LongType(), *values])]
    table = catalog.create_table("ns.t", Schema(*fields))
    with table.update_spec() as update:
        for each in fields[1:]:
            update.add_identity(each.name)
    stored, shown = zip(*values.values(), strict=True)
    commit(table, write_file(table, with_ids(table, {"c0": [1]}), partition=stored))
    assert read(db, folder_of(table)) == [(1, *shown)]


def _day(*parts):
    return datetime.datetime(*parts)


@pytest.mark.parametrize(
    ("kind", "transform", "kept", "pruned"),
    [
        (pa.int64(), transforms.TruncateTransform(10), [-10, -1], [0, 9]),
        (pa.string(), transforms.TruncateTransform(2), ["ab", "ab\U0010ffffz"], ["ad", "adz"]),
        (
            pa.date32(),
            transforms.YearTransform(),
            [_day(2024, 1, 1).date(), _day(2024, 12, 31).date()],
            [_day(2025, 1, 1).date()],
        ),
        (
            pa.timestamp("us"),
            transforms.MonthTransform(),
            [_day(1969, 2, 1), _day(1969, 2, 28, 23, 59)],
            [_day(1969, 4, 1)],
        ),
        (
            pa.timestamp("us"),
            transforms.DayTransform(),
            [_day(2024, 2, 29), _day(2024, 2, 29, 23, 59)],
            [_day(2024, 3, 1)],
        ),
        (
            pa.timestamp("us"),
            transforms.HourTransform(),
            [_day(2024, 1, 1, 5), _day(2024, 1, 1, 5, 59)],
            [_day(2024, 1, 1, 4)],
        ),
    ],
)
def test_partitions_prune_files_that_have_no_statistics(db, catalog, kind, transform, kept, pruned):
    table = catalog.create_table("ns.t", pa.schema([("x", kind)]))
    with table.update_spec() as update:
        update.add_field("x", transform, "part")
    apply = transform.transform(table.schema().find_type("x"))

    def file_of(values):
        stored = pa.array(values, kind).cast(kind if kind == pa.string() else f"int{kind.bit_width}")
        return write_file(table, with_ids(table, {"x": values}), partition=[apply(stored[0].as_py())])

    commit(table, file_of(kept), other := file_of(pruned))
    Path(other.file_path.removeprefix("file://")).unlink()
    use_graph(db, folder_of(table))
    for value in kept:
        assert db.execute("MATCH (n) WHERE n.x = $x RETURN n.x", {"x": value}).fetchall() == [(value,)]
    with pytest.raises(sheafdb.Error, match="No such file"):
        db.execute("MATCH (n) RETURN n.x")


def test_statistics_prune_files(db, table):
    table.append(people((10, "x"), (11, "y" * 40)))
    Path(data_paths(table)[0].removeprefix("file://")).unlink()
    use_graph(db, folder_of(table))
    assert db.execute("MATCH (n) WHERE n.id > 10 RETURN n.id").fetchall() == [(11,)]
    assert db.execute("MATCH (n) WHERE n.name = $x RETURN n.id", {"x": "y" * 40}).fetchall() == [(11,)]


def test_ways_to_find_the_metadata(db, table, tmp_path):
    older = metadata_path(table)
    commit(table, position_deletes(table, (data_paths(table)[0], 2)))
    assert read(db, older) == ABC
    assert read(db, table.metadata_location) == ABC[:2]
    moved = Path(shutil.move(folder_of(table), tmp_path / "moved"))
    assert read(db, f"{moved}/") == ABC[:2]
    text = (moved / "metadata" / older.name).read_bytes()
    (moved / "metadata" / "v2.gz.metadata.json").write_bytes(gzip.compress(text))
    assert "both claim to be the newest" in refusal(db, moved)
    (moved / "metadata" / "version-hint.text").write_text("2\n")
    assert read(db, moved) == ABC
    (moved / "metadata" / "version-hint.text").write_text("7")
    assert "names a version that is not there" in refusal(db, moved)


def test_copy_loads_the_live_rows(db, table):
    commit(table, equality_deletes(table, {"name": ["b"]}))
    db.execute(f"COPY NODES T FROM '{folder_of(table)}' KEY id")
    assert db.execute("MATCH (n:T) RETURN n.id ORDER BY n.id").fetchall() == [(1,), (3,)]


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"file_format": FileFormat.ORC}, "only Parquet"),
        ({"file_format": FileFormat.AVRO}, "only Parquet"),
        ({"file_format": FileFormat.PUFFIN, "content": Content.POSITION_DELETES}, "deletion vectors"),
        ({"key_metadata": b"key"}, "encryption"),
        ({"content": Content.EQUALITY_DELETES, "equality_ids": [99]}, "in no schema"),
        ({"content": Content.EQUALITY_DELETES, "equality_ids": [2]}, "lacks the column 'name'"),
        ({"content": Content.POSITION_DELETES}, "lacks the column 'file_path'"),
    ],
)
def test_files_that_cannot_be_read(db, table, details, message):
    commit(table, write_file(table, pa.table([[1]], schema=pa.schema([field("id", pa.int64(), 1)])), **details))
    assert message in refusal(db, folder_of(table))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"format-version": 4}, "format version 4"),
        ({"current-schema-id": 8}, "schema is missing"),
        ({"snapshots": 1}, "'snapshots' is not an array"),
        ({"properties": {"encryption.key-id": "k"}}, "encryption"),
        ({"schemas": [{"schema-id": 0, "fields": [{"id": 1, "name": "v", "type": "variant"}]}]}, "'variant'"),
    ],
)
def test_metadata_that_cannot_be_read(db, table, members, message):
    edit_metadata(table, **members)
    assert message in refusal(db, folder_of(table))


def _integer(number):
    zigzag, out = number << 1, b""
    while zigzag >= 0x80:
        out, zigzag = out + bytes([zigzag & 0x7F | 0x80]), zigzag >> 7
    return out + bytes([zigzag])


def _sized(data):
    return _integer(len(data)) + data


def _recode(path, codec, compress):
    """Rewrites an Avro file of one uncompressed block."""
    data = path.read_bytes()
    marker = data[-16:]
    header, block, _ = data.split(marker)
    start = next(place for place, byte in enumerate(block) if place and byte < 0x80) + 1
    header = header.replace(b"avro.codec" + _sized(b"null"), b"avro.codec" + _sized(codec))
    path.write_bytes(header + marker + block[:1] + _sized(compress(block[start:])) + marker)


@pytest.fixture
def uncompressed(catalog):
    made = catalog.create_table("ns.t", PEOPLE, properties={"write.avro.compression-codec": "null"})
    made.append(people(*ABC))
    return Path(folder_of(made))


@pytest.mark.parametrize(
    ("codec", "compress", "message"),
    [
        (b"null", bytes, None),
        (b"deflate", lambda data: zlib.compress(data)[2:-4], None),
        (b"zstandard", lambda data: pa.compress(data, "zstd", asbytes=True), None),
        (b"snappy", lambda data: pa.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4), None),
        (b"snappy", lambda data: pa.compress(data, "snappy", asbytes=True) + bytes(4), "checksum"),
        (b"snappy", lambda data: b"\xff\xff\xff\xff\x0f" + data, "inflates to more than"),
        (b"zstandard", lambda data: pa.compress(data, "zstd", asbytes=True)[:-9], "damaged"),
        (b"xz", bytes, 'codec "xz" is not supported'),
    ],
)
def test_avro_codecs(db, uncompressed, codec, compress, message):
    for path in uncompressed.glob("metadata/*.avro"):
        _recode(path, codec, compress)
    assert message in refusal(db, uncompressed) if message else read(db, uncompressed) == ABC


def test_damaged_metadata_never_crashes_and_a_cut_never_passes(db, uncompressed):
    chance = random.Random(3)
    for path in [*uncompressed.glob("metadata/*.avro"), *uncompressed.glob("metadata/00001*")]:
        whole = path.read_bytes()
        block = whole.index(whole[-16:]) + 16 if path.suffix == ".avro" else 0
        for size in (0, 3, block, len(whole) // 2, len(whole) - 1):
            path.write_bytes(whole[:size])
            assert path.name in refusal(db, uncompressed)
        for _ in range(100):
            place = chance.randrange(chance.choice([0, block]), len(whole))
            path.write_bytes(whole[:place] + chance.randbytes(1) + whole[place + 1 :])
            try:
                read(db, uncompressed)
            except sheafdb.Error as error:
                assert error.gqlstatus != "50000"
        path.write_bytes(whole)
