"""Iceberg's REST catalog, against a small server on loopback."""

import contextlib
import json
import threading
import urllib.parse
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import sheafdb
from iceberg_tables import PEOPLE, open_catalog, people, read, use_graph

SECRET = "hunter2 &=secret"


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        self.server.paths.append(self.path)
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if form == {"grant_type": "client_credentials", "client_id": "me", "client_secret": SECRET, "scope": "catalog"}:
            self.reply(200, {"access_token": self.server.token})
        else:
            self.reply(401, {"error": f"invalid_client {form['client_secret']}"})

    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        if self.headers["Authorization"] != f"Bearer {server.token}":
            self.reply(401, {"error": {"message": f"who is {self.headers['Authorization']}?"}})
        elif self.path.startswith("/v1/config"):
            self.reply(200, {"defaults": {"prefix": "other"}, "overrides": {"prefix": "shop", **server.overrides}})
        elif server.answer:
            server.answer(self)
        elif self.path == "/v1/shop/namespaces/ns/tables/t":
            self.reply(200, {"metadata": json.loads(server.table.metadata.model_dump_json())})
        else:
            self.reply(404, {"error": {"message": "Table does not exist"}})

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(table):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.table, server.token, server.paths = table, uuid.uuid4().hex, []
        server.overrides, server.answer = {}, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.options = {"catalog": server.url, "catalog_token": server.token}
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("SHEAF_CATALOG_TOKEN", raising=False)
    table = open_catalog(tmp_path).create_table("ns.t", PEOPLE)
    table.append(people((1, "a")))
    with serve(table) as running:
        yield running


def failure(db, name, **options):
    with pytest.raises(sheafdb.Error) as raised:
        read(db, name, **options)
    return str(raised.value)


def test_each_statement_loads_the_table_once(db, server):
    use_graph(db, "ns.t", catalog_warehouse="a b&c", **server.options)
    assert server.paths[0] == "/v1/config?warehouse=a%20b%26c"
    server.table.append(people((2, "b")))
    server.paths.clear()
    assert db.execute("MATCH (a:T), (b:T) RETURN count(*)").fetchall() == [(4,)]
    assert server.paths == ["/v1/shop/namespaces/ns/tables/t"]


def test_client_credentials_are_exchanged_again_when_the_token_expires(db, server):
    options = {"catalog": server.url, "catalog_client_id": "me", "catalog_client_secret": SECRET}
    for expected_exchanges in (1, 2):
        assert read(db, "ns.t", **options) == read(db, "ns.t", **options) == [(1, "a")]
        assert server.paths.count("/v1/oauth/tokens") == expected_exchanges
        server.token = uuid.uuid4().hex


def test_names_stay_text(db, server):
    assert "404: Table does not exist" in failure(db, "a/b.`..`.é?x#%", **server.options)
    assert server.paths[-1] == "/v1/shop/namespaces/a%2Fb%1F%2E%2E/tables/%C3%A9%3Fx%23%25"
    assert "namespace.table" in failure(db, "t", **server.options)


def test_the_token_goes_to_no_other_server(db, server):
    with serve(server.table) as other:
        server.overrides = {"uri": other.url}
        assert read(db, "ns.t", **server.options) == [(1, "a")]
        server.answer = lambda handler: handler.reply(307, b"", Location=other.url + handler.path)
        assert "redirects are not followed" in failure(db, "ns.t", **server.options)
        assert other.paths == []


def test_errors_show_no_secret(db, server):
    for options in ({"catalog_token": "hunter3"}, {"catalog_client_id": "me", "catalog_client_secret": "hunter3"}):
        message = failure(db, "ns.t", catalog=server.url, **options)
        assert "401" in message
        assert "hunter3" not in message


def test_the_token_is_not_stored(server, tmp_path, monkeypatch):
    with sheafdb.connect(tmp_path / "db") as db:
        use_graph(db, "ns.t", **server.options)
        shown = [db.execute(text).fetchall() for text in ("SHOW GRAPHS", "EXPLAIN MATCH (n) RETURN n.id")]
        assert server.token not in str(shown)
    assert not any(
        server.token.encode() in path.read_bytes() for path in (tmp_path / "db").rglob("*") if path.is_file()
    )
    with sheafdb.connect(tmp_path / "db") as db:
        with pytest.raises(sheafdb.Error, match="SHEAF_CATALOG_TOKEN"):
            db.execute("USE g MATCH (n) RETURN n.id")
        monkeypatch.setenv("SHEAF_CATALOG_TOKEN", server.token)
        assert db.execute("USE g MATCH (n) RETURN n.id").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("body", "message"),
    [(b"<html>", "invalid JSON"), ({}, "'format-version' is missing"), ([], "is not an object")],
)
def test_replies_that_make_no_sense(db, server, body, message):
    server.answer = lambda handler: handler.reply(200, body)
    assert message in failure(db, "ns.t", **server.options)


def test_bad_options(db, server):
    assert "no user" in failure(db, "ns.t", catalog=server.url.replace("//", "//me@"))
    assert "needs the option 'catalog'" in failure(db, "ns.t", format="iceberg", catalog_scope="x")
    assert server.paths == []
