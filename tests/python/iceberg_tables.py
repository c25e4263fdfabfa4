"""Tables written by pyiceberg. It writes no delete files by itself, so `commit` puts them together from its parts."""

import time
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

Content = manifest.DataFileContent
PEOPLE = pa.schema([("id", pa.int64()), ("name", pa.string())])


def open_catalog(folder, warehouse=None, **properties):
    warehouse = warehouse or f"file://{folder}"
    catalog = SqlCatalog("test", uri=f"sqlite:///{folder}/catalog.db", warehouse=warehouse, **properties)
    catalog.create_namespace("ns")
    return catalog


def people(*rows):
    return pa.Table.from_pylist([dict(zip(PEOPLE.names, row, strict=True)) for row in rows], PEOPLE)


def folder_of(table):
    return table.location().removeprefix("file://")


def data_paths(table):
    """From the oldest to the newest."""
    entries = [
        entry for each in table.current_snapshot().manifests(table.io) for entry in each.fetch_manifest_entry(table.io)
    ]
    entries.sort(key=lambda entry: entry.sequence_number)
    return [entry.data_file.file_path for entry in entries if entry.data_file.content == Content.DATA]


def write_file(table, rows, content=Content.DATA, partition=(), spec_id=None, **details):
    path = f"{table.location()}/data/{uuid.uuid4()}.parquet"
    with table.io.new_output(path).create() as out:
        pq.write_table(rows, out)
    file = manifest.DataFile.from_args(
        **{"file_format": manifest.FileFormat.PARQUET, **details},
        content=content,
        file_path=path,
        partition=Record(*partition),
        record_count=len(rows),
        file_size_in_bytes=len(table.io.new_input(path)),
    )
    file.spec_id = table.spec().spec_id if spec_id is None else spec_id
    return file


def field(name, kind, field_id):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})


def with_ids(table, columns):
    schema = table.schema().select(*columns).as_arrow()
    return pa.table(columns, schema=schema)


def position_deletes(table, *places, **details):
    schema = pa.schema([field("file_path", pa.string(), 2147483546), field("pos", pa.int64(), 2147483545)])
    rows = pa.table(list(map(list, zip(*places, strict=True))), schema=schema)
    return write_file(table, rows, Content.POSITION_DELETES, **details)


def equality_deletes(table, columns, **details):
    ids = [table.schema().find_field(name).field_id for name in columns]
    return write_file(table, with_ids(table, columns), Content.EQUALITY_DELETES, **{"equality_ids": ids, **details})


class _DeleteManifestWriter(manifest.ManifestWriterV2):
    def content(self):
        return manifest.ManifestContent.DELETES


def commit(table, *files):
    parent, snapshot_id = table.current_snapshot(), uuid.uuid4().int >> 65
    sequence = table.metadata.next_sequence_number()

    def output():
        return table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}.avro")

    manifests = []
    for file in files:
        kind = manifest.ManifestWriterV2 if file.content == Content.DATA else _DeleteManifestWriter
        with kind(table.specs()[file.spec_id], table.schema(), output(), snapshot_id, "deflate") as writer:
            writer.add(manifest.ManifestEntry.from_args(status=manifest.ManifestEntryStatus.ADDED, data_file=file))
        manifests.append(writer.to_manifest_file())
    listing, parent_id = output(), parent and parent.snapshot_id
    with manifest.write_manifest_list(2, listing, snapshot_id, parent_id, sequence, "deflate") as writer:
        writer.add_manifests(manifests + (parent.manifests(table.io) if parent else []))
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent_id,
        sequence_number=sequence,
        timestamp_ms=time.time_ns() // 1_000_000,
        manifest_list=listing.location,
        summary=Summary(Operation.OVERWRITE),
        schema_id=table.schema().schema_id,
    )
    head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot_id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head))
    table.refresh()


def options_text(options):
    return "{" + ", ".join(f"`{name}`: {value!r}" for name, value in options.items()) + "}"


def read(db, location, **options):
    """The rows as tuples, in the order of the first column."""
    arguments = f"'{location}', {options_text(options)}" if options else f"'{location}'"
    rows = [tuple(record.values()) for (record,) in db.execute(f"FOR r IN read({arguments}) RETURN r").fetchall()]
    return sorted(rows, key=lambda row: (row[0] is None, row[0]))


def use_graph(db, location, **options):
    clause = f"WITH {options_text(options)}" if options else ""
    db.execute(f"CREATE VIRTUAL GRAPH g {{ NODES T FROM '{location}' {clause} }}")
    db.execute("SESSION SET GRAPH g")
