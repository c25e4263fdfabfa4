"""Files and Iceberg tables in S3, against the MinIO server that ./dev test installs."""

import contextlib
import gzip
import http.client
import json
import os
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import sheafdb
from iceberg_tables import (
    PEOPLE,
    commit,
    data_paths,
    equality_deletes,
    open_catalog,
    people,
    position_deletes,
    read,
    use_graph,
)
from test_iceberg_catalog import failure, serve

KEY, SECRET, REGION = "sheaf-test-key", "sheaf-test-secret", "us-east-1"

pytestmark = pytest.mark.skipif("SHEAF_S3_SERVER" not in os.environ, reason="SHEAF_S3_SERVER names no MinIO program")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_ready(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        try:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("minio"), free_port()
    variables = {"HOME": str(home), "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    variables |= {"MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_BROWSER": "off"}
    variables |= {"AWS_EC2_METADATA_DISABLED": "true"}
    command = [os.environ["SHEAF_S3_SERVER"], "server", "--quiet", "--address", f"127.0.0.1:{port}", home / "data"]
    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(command, env=variables) as server:
        try:
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                patch.delenv(name)
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            # So that not even a mistake in a test reaches another server.
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
            deadline = time.monotonic() + 30
            while not is_ready(port):
                assert server.poll() is None and time.monotonic() < deadline, "the S3 server did not start"
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def s3(endpoint):
    return pyarrow.fs.S3FileSystem(
        endpoint_override=endpoint, access_key=KEY, secret_key=SECRET, region=REGION, allow_bucket_creation=True
    )


@pytest.fixture
def keys(endpoint):
    return {"s3_endpoint": endpoint, "s3_region": REGION, "s3_access_key_id": KEY, "s3_secret_access_key": SECRET}


@pytest.fixture
def bucket(s3):
    s3.create_dir(name := uuid.uuid4().hex)
    return name


@pytest.fixture
def table(endpoint, bucket, tmp_path):
    access = {"s3.endpoint": endpoint, "s3.access-key-id": KEY, "s3.secret-access-key": SECRET, "s3.region": REGION}
    made = open_catalog(tmp_path, f"s3://{bucket}/house", **access).create_table("ns.t", PEOPLE)
    made.append(people((1, "a"), (2, "b"), (3, "c")))
    return made


def put(s3, path, data):
    with s3.open_output_stream(path, compression=None) as out:
        out.write(data)


def test_files_globs_and_folders(db, s3, bucket, keys):
    for path, row in {"t/year=2024/a b.parquet": (1, "a"), "t/year=2025/b.parquet": (2, "b")}.items():
        pq.write_table(people(row), f"{bucket}/{path}", filesystem=s3)
    put(s3, f"{bucket}/t/_SUCCESS", b"")
    put(s3, f"{bucket}/one.csv", b"id,name\n5,e\n")
    put(s3, f"{bucket}/two.csv.gz", gzip.compress(b"id,name\n6,f\n"))
    assert read(db, f"s3://{bucket}/t/year=2024/a b.parquet", **keys) == [(1, "a")]
    for location in ("t", "t/", "t/*/*.parquet", "**/*.parquet"):
        assert read(db, f"s3://{bucket}/{location}", **keys) == [(1, "a", 2024), (2, "b", 2025)]
    assert read(db, f"s3://{bucket}/*.csv*", **keys) == [(5, "e"), (6, "f")]
    assert "no file matches" in failure(db, f"s3://{bucket}/*.parquet", **keys)
    assert "no such object" in failure(db, f"s3://{bucket}/none.csv", **keys)


def test_an_object_that_changes_at_once_to_the_same_size_is_read_again(db, s3, bucket, keys):
    pq.write_table(people((0, "a")), f"{bucket}/t/a.parquet", filesystem=s3)
    use_graph(db, f"s3://{bucket}/t", **keys)
    for number in range(1, 4):
        pq.write_table(people((number, "a")), f"{bucket}/t/a.parquet", filesystem=s3)
        assert db.execute("MATCH (n) RETURN n.id").fetchall() == [(number,)]


def test_iceberg_with_deletes_and_new_commits(db, table, keys):
    use_graph(db, table.location(), **keys)
    assert db.execute("MATCH (n) RETURN sum(n.id)").fetchall() == [(6,)]
    commit(table, position_deletes(table, (data_paths(table)[0], 0)), equality_deletes(table, {"name": ["b"]}))
    assert db.execute("MATCH (n) RETURN n.name").fetchall() == [("c",)]


def test_a_catalog_leads_to_s3_only_when_asked_and_cannot_choose_the_endpoint(db, table, keys):
    with serve(table) as server:
        reply = {"metadata": json.loads(table.metadata.model_dump_json()), "config": {"s3.endpoint": server.url}}
        server.answer = lambda handler: handler.reply(200, reply)
        assert "only when asked for" in failure(db, "ns.t", **server.options)
        assert len(read(db, "ns.t", **server.options, **keys)) == 3
        assert all(path.startswith("/v1/") for path in server.paths)


def test_metadata_cannot_lead_to_another_place(db, s3, bucket, table, keys, tmp_path):
    metadata = json.loads(table.metadata.model_dump_json())
    (tmp_path / "v1.metadata.json").write_text(json.dumps(metadata))
    assert "must all be local" in failure(db, tmp_path / "v1.metadata.json", **keys)
    for elsewhere in (str(tmp_path / "list.avro"), f"s3://{bucket}-other/list.avro"):
        metadata["snapshots"][0]["manifest-list"] = elsewhere
        put(s3, f"{bucket}/v1.metadata.json", json.dumps(metadata).encode())
        assert f"must all be in s3://{bucket}/" in failure(db, f"s3://{bucket}/v1.metadata.json", **keys)


def test_bad_keys_are_reported_but_not_shown(db, table, keys, endpoint):
    message = failure(db, table.location(), **keys | {"s3_secret_access_key": "hunter2"})
    assert table.location() in message
    assert "hunter2" not in message and KEY not in message
    assert "no keys were given" in failure(db, table.location(), s3_endpoint=endpoint)
    assert "both" in failure(db, table.location(), s3_endpoint=endpoint, s3_access_key_id=KEY)


def test_keys_are_not_stored_and_the_shell_takes_them_from_the_environment(table, keys, tmp_path):
    with sheafdb.connect(tmp_path / "db") as db:
        use_graph(db, table.location(), **keys)
    assert not any(SECRET.encode() in path.read_bytes() for path in Path(tmp_path / "db").rglob("*") if path.is_file())
    command = [
        os.environ["SHEAF_SHELL"],
        tmp_path / "db",
        "--format",
        "csv",
        "-c",
        "USE g MATCH (n) RETURN count(*) AS n",
    ]
    variables = os.environ | {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "n\n3\n", "")
