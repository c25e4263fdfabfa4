"""The files and URLs that a server lets its clients reach."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import sheafdb
from flight_clients import Bare, command, fails_with
from iceberg_tables import PEOPLE, folder_of, open_catalog, people
from servers import Server
from test_iceberg_catalog import serve

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "r2rml"


def read(location, options="{}"):
    return f"FOR r IN read('{location}', {options}) RETURN r.id"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("access")
    for folder in ["in", "in/plain", "in/linked", "in-too", "out", "private"]:
        (root / folder).mkdir()
        (root / folder / "a.csv").write_text("id\n1\n")
    (root / "in/inner.csv").symlink_to("plain/a.csv")
    (root / "in/linked/b.csv").symlink_to(root / "private/a.csv")
    (root / "in/to-out.csv").symlink_to(root / "out/a.csv")
    (root / "in/dangling.csv").symlink_to(root / "private/none.csv")
    (root / "in/loop.csv").symlink_to("loop.csv")
    for folder in ["in", "out"]:
        (root / folder / "door").symlink_to("../private")
    for folder in ["in", "private"]:
        shutil.copytree(EXAMPLE, root / folder / "r2rml")
    with sheafdb.connect(str(root / "out/db")) as db:
        db.execute(f"CREATE VIRTUAL GRAPH old {{ NODES N FROM '{root}/private/a.csv' KEY id }}")
        db.execute(f"EXPORT DATABASE '{root}/private/export'")
    return root


@pytest.fixture(scope="module")
def bare(root):
    with Server("out/db", "--allow", root / "in", "--allow-write", "out/", cwd=root) as server, Bare(server) as client:
        yield client


def test_nothing_is_allowed_by_default(root):
    with Server(cwd=root) as server, Bare(server) as bare:
        for text in [read("in/a.csv"), read(root / "in/a.csv"), "COPY (RETURN 1 AS a) TO 'out/x.csv'"]:
            with fails_with("42501"):
                bare.rows(text)


@pytest.mark.parametrize("path", ["in/a.csv", "./in/../out/a.csv", "in/inner.csv", "in/plain", "in/pl*/*.csv"])
def test_allowed_files_are_read(root, bare, path):
    assert bare.rows(read(path)) == bare.rows(read(root / path)) == [(1,)]


@pytest.mark.parametrize(
    "path",
    [
        "private/a.csv",
        "in-too/a.csv",
        "in*/a.csv",
        "in/../private/a.csv",
        "private/../in/a.csv",
        "in/none/../door/a.csv",
        "in/door/a.csv",
        "in/door/../in-too/a.csv",
        "in/linked",
        "in/linked/*.csv",
        "in/*/a.csv",
        "in/**/a.csv",
        "in/p*/../../private/a.csv",
        "in/dangling.csv",
        "in/loop.csv",
        "out/db",
        "out/db/*",
        "~/a.csv",
        ".",
    ],
)
def test_other_files_are_not(bare, path):
    for text in [
        read(path),
        f"COPY NODES N FROM '{path}'",
        f"CREATE VIRTUAL GRAPH v {{ NODES N FROM '{path}' KEY id }}",
    ]:
        with fails_with("42501"):
            bare.rows(text)


def test_a_refusal_does_not_tell_what_exists(bare):
    def refusal(text):
        with fails_with("42501") as failure:
            bare.rows(text)
        return str(failure.value).partition("gRPC")[0]

    for text in [read("private/a.csv"), read("private/../in/a.csv"), "COPY (RETURN 1 AS a) TO 'private/a.csv'"]:
        assert refusal(text) == refusal(text.replace("private", "missing")).replace("missing", "private")


def test_mappings_imports_and_graphs_of_the_catalog(bare):
    mapped = "CREATE VIRTUAL GRAPH mapped FROM R2RML '{}/r2rml/mapping.ttl' TABLES '{}/r2rml'"
    bare.rows(mapped.format("in", "in"))
    for text in [
        mapped.format("private", "in").replace("mapped", "other"),
        mapped.format("in", "private").replace("mapped", "other"),
        "COPY GRAPH mapped TO 'in/all.nq'",
        "USE old MATCH (n) RETURN n",
        "IMPORT DATABASE 'private/export'",
        "IMPORT DATABASE 'private/none'",
    ]:
        with fails_with("42501"):
            bare.rows(text)
    assert {row[1] for row in bare.rows(command("CommandGetTables"))} == {"mapped"}


def test_writing_needs_its_own_permission(root, bare):
    before = sorted(root.rglob("*"))
    for path in [
        "in/x.csv",
        "in/to-out.csv",
        "out/door/x.csv",
        "out/../x.csv",
        "out/db/x.csv",
        "in/new/../../out/x.csv",
    ]:
        for text in [
            f"COPY (RETURN 1 AS a) TO '{path}'",
            f"COPY NODES N FROM 'in/a.csv' ON ERROR SKIP REJECTS '{path}'",
            f"EXPORT DATABASE '{path}'",
        ]:
            with fails_with("42501"):
                bare.rows(text)
    assert sorted(root.rglob("*")) == before
    bare.rows("COPY (RETURN 7 AS id) TO 'out/x.parquet'; EXPORT DATABASE 'out/new/export'")
    assert bare.rows(read("out/x.parquet")) == [(7,)]


def test_iceberg_stays_within_the_prefixes(tmp_path):
    (tmp_path / "tables").mkdir()
    catalog = open_catalog(tmp_path / "tables")
    inside = catalog.create_table("ns.t", PEOPLE)
    outside = catalog.create_table("ns.u", PEOPLE, properties={"write.data.path": str(tmp_path / "elsewhere")})
    for table in [inside, outside]:
        table.append(people((1, "Ada")))
    with serve(inside) as own, serve(inside) as allowed, serve(inside) as unknown:
        allowed.token = unknown.token = own.token
        variables = {"SHEAF_CATALOG_TOKEN": own.token, "SHEAF_CATALOG_URL": own.url}
        prefixes = ["--allow", tmp_path / "tables", "--allow", own.url, "--allow", allowed.url]
        with Server(None, *prefixes, env=variables) as server, Bare(server) as bare:
            assert bare.rows(read(folder_of(inside))) == bare.rows(read("ns.t", f"{{catalog: '{own.url}'}}")) == [(1,)]
            with fails_with("42501"):
                bare.rows(read(folder_of(outside)))
            with fails_with("58000") as failure:
                bare.rows(read("ns.t", f"{{catalog: '{allowed.url}'}}"))
            assert "who is None" in str(failure.value)
            oauth = f"catalog_client_id: 'me', catalog_client_secret: 's', catalog_oauth_url: '{unknown.url}'"
            for options in [
                f"catalog: '{unknown.url}'",
                f"catalog: '{own.url}/a/%2E%2e'",
                f"catalog: '{own.url}', {oauth}",
            ]:
                with fails_with("42501"):
                    bare.rows(read("ns.t", f"{{{options}}}"))
            own.answer = lambda handler: handler.reply(302, b"", Location=unknown.url)
            with fails_with("58000"):
                bare.rows(read("ns.t", f"{{catalog: '{own.url}'}}"))
        assert unknown.paths == []


class EmptyBucket(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.seen.append((self.path, "own-key" in str(self.headers)))
        self.send_response(403)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def test_the_servers_s3_keys_go_only_to_its_own_endpoint():
    with HTTPServer(("127.0.0.1", 0), EmptyBucket) as store:
        store.seen = []
        threading.Thread(target=store.serve_forever, args=(0.01,), daemon=True).start()
        own, allowed, unknown = (
            f"http://127.0.0.1:{store.server_port}/{name}" for name in ["own", "allowed", "unknown"]
        )
        variables = {"AWS_ENDPOINT_URL": own, "AWS_ACCESS_KEY_ID": "own-key", "AWS_SECRET_ACCESS_KEY": "own-secret"}
        with (
            Server(None, "--allow", "s3://lake/open", "--allow", allowed, env=variables) as server,
            Bare(server) as bare,
        ):
            for location in [
                "s3://lake/opened/a.csv",
                "s3://lake/open/../a.csv",
                "s3://lake2/open/a.csv",
                "s3://lake/*",
            ]:
                with fails_with("42501"):
                    bare.rows(read(location))
            with fails_with("42501"):
                bare.rows(read("s3://lake/open/a.csv", f"{{s3_endpoint: '{unknown}'}}"))
            assert store.seen == []
            for options in ["{}", f"{{s3_endpoint: '{allowed}'}}"]:
                with fails_with("58000") as failure:
                    bare.rows(read("s3://lake/open/a.csv", options))
                assert "own-" not in str(failure.value)
        store.shutdown()
    assert {(path.split("/")[1], has_key) for path, has_key in store.seen} == {("own", True), ("allowed", False)}
