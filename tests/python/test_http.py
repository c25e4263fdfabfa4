"""The server's HTTP routes and their guards, through ordinary clients and raw sockets on loopback."""

import base64
import csv
import gzip
import http.client
import io
import json
import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pyarrow as pa
import pytest
import rdflib
import SPARQLWrapper
from rdflib.compare import isomorphic

from servers import Server, make_certificate, wait_until

R2RML = Path(__file__).parents[2] / "examples" / "r2rml"
ARROW = "application/vnd.apache.arrow.stream"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
NAMES = "PREFIX : <http://example.com/> SELECT ?name { ?p a :Person ; :name ?name } ORDER BY ?name"
THOUSAND = list(range(1000))
MILLION_ROWS = f"FOR a IN {THOUSAND} FOR b IN {THOUSAND}"
ENDLESS_ROWS = f"{MILLION_ROWS} FOR c IN {THOUSAND} FOR d IN {THOUSAND} RETURN a, b, c, d"


def address(server):
    url = urlsplit(server.http_url)
    return url.hostname, url.port


def connect(server):
    return closing(http.client.HTTPConnection(*address(server), timeout=20))


def begin(connection, server, path, body=None, headers=None, method=None):
    """A header that is None is left out."""
    headers = {"Authorization": f"Bearer {server.token}", **(headers or {})}
    body = json.dumps(body) if isinstance(body, dict) else body
    body = body.encode() if isinstance(body, str) else body
    kept = {name: value for name, value in headers.items() if value is not None}
    connection.request(method or ("GET" if body is None else "POST"), path, body, kept)


def send(server, *arguments, **options):
    with connect(server) as connection:
        begin(connection, server, *arguments, **options)
        response = connection.getresponse()
        response.body = response.read()
    return response


def answer(response):
    assert response.status == 200, response.body
    return json.loads(response.body)


def rows(server, query, **fields):
    return answer(send(server, "/gql", {"query": query, **fields}))["rows"]


def failure(response):
    return response.status, json.loads(response.body)["error"]["gqlstatus"]


def head(server, *lines):
    start = ["POST /gql HTTP/1.1", "Host: localhost", f"Authorization: Bearer {server.token}"]
    return "\r\n".join([*start, *lines, "", ""]).encode()


def exchange(server, data):
    """All that the server sends before it closes the connection."""
    with socket.create_connection(address(server), timeout=20) as raw:
        raw.sendall(data)
        return raw.makefile("rb").read()


def metric(server, name):
    return float(re.search(rf"^{name} (\S+)$", send(server, "/metrics").body.decode(), re.MULTILINE)[1])


def wait_for_running(server, count):
    wait_until(lambda: metric(server, "sheaf_running_statements") == count)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    flags = ["--allow", R2RML, "--allow", folder / "in", "--http-host", "graph.example"]
    (folder / "in").mkdir()
    with Server(folder / "db", *flags, http=True, env={"SHEAF_TOKEN": "a%41b+c/0123456789abcdef="}) as started:
        started.inputs = folder / "in"
        rows(started, "INSERT (:Person {id: 1, name: 'Ada'})-[:KNOWS {since: 2001}]->(:Person {id: 2, name: 'Čeněk'})")
        rows(started, f"CREATE VIRTUAL GRAPH org FROM R2RML '{R2RML}/mapping.ttl' TABLES '{R2RML}'")
        yield started


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = ["--max-request", "64KiB", "--max-sessions", "2", "--timeout", "2", "--abandon-timeout", "0.5"]
    with Server(tmp_path_factory.mktemp("strict") / "db", *limits, http=True) as started:
        yield started


BY_ID = "MATCH (p:Person {id: $id}) RETURN p.name AS name"
SECOND = "MATCH (p:Person {id: 2}) WHERE 1 + 1 = 2 RETURN p.name AS name"


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/gql", {"query": BY_ID, "parameters": {"id": 2}}, JSON),
        ("/gql/", {"statement": BY_ID, "params": {"$id": 2}}, FORM),
        ("/gql", SECOND, {"Content-Type": "text/plain; charset=UTF-8"}),
        ("/gql", SECOND, FORM),
        ("/gql", SECOND, {"Accept": "text/html, image/gif, *; q=.2, */*; q=.2", "Range": "bytes=0-3"}),
        ("/gql", iter([SECOND[:9].encode(), SECOND[9:].encode()]), {}),
        ("/gql", urlencode({"query": BY_ID, "parameters": '{"id": 2}'}), FORM),
        ("/gql?" + urlencode({"query": BY_ID, "parameters": '{"id": 2}'}), None, {}),
    ],
)
def test_spellings_of_a_query(server, path, body, headers):
    expected = {"columns": ["name"], "types": ["STRING"], "rows": [["Čeněk"]], "row_count": 1}
    assert answer(send(server, path, body, headers)) == expected


def test_values_keep_every_digit_and_character(server):
    values = [
        2**63 - 1,
        -(2**63),
        2**64,
        10**40,
        0.1,
        1.0,
        True,
        None,
        'a"\\\n\0</script>😀',
        [1, [2]],
        {"a": {"b": 1}},
    ]
    parameters = {f"p{i}": value for i, value in enumerate(values)}
    (row,) = rows(server, "RETURN " + ", ".join(f"${name} AS {name}" for name in parameters), parameters=parameters)
    assert repr(row) == repr(values)
    assert rows(server, "RETURN DATE '2024-02-29', X'00ff', CAST('NaN' AS FLOAT64)") == [["2024-02-29", "00FF", "NaN"]]


def test_elements(server):
    ((a, edge, path),) = rows(server, "MATCH p = (a:Person)-[e]->() RETURN a, e, p")
    assert (a["labels"], a["properties"]) == (["Person"], {"id": 1, "name": "Ada"})
    assert (edge["source"], edge["destination"]) == (a["id"], path["nodes"][1]["id"])
    assert path["edges"] == [edge]


def test_large_answers_come_in_chunks(server):
    query = f"{MILLION_ROWS} FILTER a < 100 RETURN a * 1000 + b AS n"
    as_json, as_arrow = (send(server, "/gql", query, {"Accept": kind}) for kind in ("application/json", ARROW))
    assert as_json.chunked and as_arrow.chunked
    assert sorted(n for (n,) in answer(as_json)["rows"]) == list(range(100_000))
    assert sorted(pa.ipc.open_stream(as_arrow.body).read_all()["n"].to_pylist()) == list(range(100_000))
    old = exchange(server, head(server, f"Content-Length: {len(query)}").replace(b"1.1", b"1.0") + query.encode())
    assert json.loads(old.partition(b"\r\n\r\n")[2])["row_count"] == 100_000


def test_empty_arrow_answers_have_their_columns(server):
    for query, names in (("MATCH (p:Person {id: 9}) RETURN p.name AS n", ["n"]), ("SESSION RESET", [])):
        table = pa.ipc.open_stream(send(server, "/gql?format=arrow", query).body).read_all()
        assert (table.column_names, table.num_rows) == (names, 0)


@pytest.mark.parametrize("kind", ["json", "arrow"])
def test_an_error_in_mid_stream_cannot_pass_for_the_end(server, kind):
    with pytest.raises(http.client.IncompleteRead) as broken:
        send(server, f"/gql?format={kind}", f"{MILLION_ROWS} RETURN a, 1 / (a * 1000 + b - 999999) AS n")
    received = broken.value.partial
    assert json.loads(received.splitlines()[-1])["error"]["gqlstatus"] == "22012"
    with pytest.raises((ValueError, OSError)):
        json.loads(received) if kind == "json" else pa.ipc.open_stream(received).read_all()


def test_max_rows_stops_a_read_and_undoes_no_write(server):
    stopped = answer(send(server, "/gql", {"query": ENDLESS_ROWS, "max_rows": 3}))
    assert (len(stopped["rows"]), stopped["truncated"]) == (3, True)
    assert "truncated" not in answer(send(server, "/gql?max_rows=2", "FOR i IN [1, 2] RETURN i"))
    assert len(rows(server, f"{MILLION_ROWS} FILTER a < 50 INSERT (n:Many {{a: a}}) RETURN n.a", max_rows=1)) == 1
    assert rows(server, "MATCH (n:Many) RETURN count(*)") == [[50_000]]


def test_an_error_has_its_status_place_and_hint(server):
    query = "MATCH (čech:Person) RETURN čech.name, čeh"
    response = send(server, "/gql", query)
    error = json.loads(response.body)["error"]
    assert failure(response) == (400, "42002")
    assert query.encode()[error["span"]["begin"] : error["span"]["end"]].decode() == "čeh"
    assert "čeh" in error["message"] and "čech" in error["hint"]


@pytest.mark.parametrize(
    ("path", "body", "headers", "expected"),
    [
        ("/gql", "", {}, (400, "08P01")),
        ("/gql", '{"query": "RETURN 1"', JSON, (400, "22000")),
        ("/gql", '{"query": "RETURN 1", "query": "RETURN 2"}', JSON, (400, "22000")),
        ("/gql", "[]", JSON, (400, "08P01")),
        ("/gql", "[" * 100_000, JSON, (400, "54000")),
        ("/gql", {"query": 1}, JSON, (400, "08P01")),
        ("/gql", {"query": "RETURN 1", "read_only": True}, JSON, (400, "08P01")),
        ("/gql", {"query": "RETURN 1", "parameters": [1]}, JSON, (400, "08P01")),
        ("/gql", {"query": "RETURN 1", "max_rows": -1}, JSON, (400, "08P01")),
        ("/gql", {"query": "RETURN 1", "graph": "home; INSERT (:X)"}, JSON, (400, "42002")),
        ("/gql?query=RETURN+2", "RETURN 1", {}, (400, "08P01")),
        ("/gql", b"RETURN '\xff'", {}, (400, "42001")),
        ("/gql", "RETURN 1", {"Accept": "image/png, application/json;q=0"}, (406, "08P01")),
        ("/gql", "RETURN 1", {"Content-Type": "multipart/form-data; boundary=x"}, (415, "08P01")),
        ("/gql", "RETURN 1", {"Content-Type": "text/plain; charset=utf-16"}, (415, "08P01")),
        ("/gql", gzip.compress(b" " * 10**7), {"Content-Encoding": "gzip"}, (415, "08P01")),
        ("/gql?query=" + "x" * 70_000, None, {}, (414, "54000")),
        ("/health", "", {}, (405, "08P01")),
        ("/console/../assets.h", None, {}, (404, "08P01")),
        ("/gql", "FOR r IN read('/no/such/folder/a.csv') RETURN r", {}, (403, "42501")),
        ("/sparql", None, {}, (400, "08P01")),
        ("/sparql?query=ASK", None, {}, (400, "42001")),
        ("/sparql?query=ASK{}&query=SELECT*{}", None, {}, (400, "08P01")),
        ("/sparql?query=ASK{}&default-graph-uri=http://a/%3E%7B", None, {}, (400, "22000")),
        ("/sparql?query=ASK{}", None, {"Accept": "text/turtle"}, (406, "08P01")),
        ("/sparql", "ASK {}", JSON, (415, "08P01")),
        ("/sparql", "update=CLEAR+ALL", FORM, (400, "51000")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests(server, path, body, headers, expected):
    assert failure(send(server, path, body, headers)) == expected


def test_nothing_outlives_a_request(server):
    with connect(server) as connection:

        def run(query):
            begin(connection, server, "/gql", query)
            return json.load(connection.getresponse())

        assert run("START TRANSACTION; INSERT (:Kept {n: 1})")["error"]["gqlstatus"] == "25G01"
        first = connection.sock
        run("START TRANSACTION; INSERT (:Kept {n: 2}); COMMIT; SESSION SET GRAPH org")
        assert run("MATCH (k:Kept) RETURN k.n")["rows"] == [[2]]
        assert connection.sock is first


def test_a_body_that_is_cut_short_does_not_run(server):
    with socket.create_connection(address(server), timeout=20) as raw:
        raw.sendall(head(server, "Content-Length: 99") + b"MATCH (p:Person) DETACH DELETE p")
        raw.shutdown(socket.SHUT_WR)
        assert raw.recv(100).startswith(b"HTTP/1.1 400")
    assert rows(server, "MATCH (p:Person) RETURN count(*)") == [[2]]


def test_framing(server):
    pipelined = head(server, "Content-Length: 8") + b"RETURN 1"
    pipelined += head(server, "Content-Length: 8", "Connection: close", "Expect: 100-continue") + b"RETURN 2"
    assert re.findall(rb"HTTP/1.1 \d+|\[\d\]", exchange(server, pipelined)) == [
        *(b"HTTP/1.1 200", b"[1]", b"HTTP/1.1 100", b"HTTP/1.1 200", b"[2]")
    ]
    unclear = (["Content-Length: 8", "Content-Length: 0"], ["Content-Length: 8x"], ["Transfer-Encoding: gzip"])
    for lines in unclear:
        assert re.findall(rb"HTTP/1.1 \d+", exchange(server, head(server, *lines) + pipelined)) == [b"HTTP/1.1 400"]
    assert exchange(server, b"nonsense\r\n\r\n").startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize("path", ["/gql?query=RETURN+1", "/sparql?query=ASK{}", "/metrics"])
def test_data_needs_a_token(server, path):
    def basic(password):
        return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

    for wrong in (None, "Bearer", f"Bearer {server.token}x", server.token, basic("x"), "Basic !"):
        response = send(server, path, headers={"Authorization": wrong})
        assert failure(response) == (401, "28000") and response.headers["WWW-Authenticate"].startswith("Bearer")
    for right in (f"bearer {server.token}", f"Bearer {server.read_token}", basic(server.token)):
        assert send(server, path, headers={"Authorization": right}).status == 200


def test_the_read_only_token_and_get_change_nothing(server):
    reader = {"Authorization": f"Bearer {server.read_token}"}
    for write in ("INSERT (:Person {id: 3})", "DROP GRAPH org"):
        assert failure(send(server, "/gql", write, reader)) == (403, "25G03")
        assert failure(send(server, "/gql?" + urlencode({"query": write}))) == (403, "25G03")


def test_health_metrics_and_the_console_page(server):
    assert answer(send(server, "/health", headers={"Authorization": None})) == {"status": "ok"}
    before = metric(server, "sheaf_rows_sent_total")
    rows(server, "FOR i IN [1, 2, 3] RETURN i")
    assert metric(server, "sheaf_rows_sent_total") == before + 3
    page = send(server, "/", headers={"Authorization": None})
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert server.token.encode() not in page.body
    assert b"Permission is hereby granted" in send(server, "/console/cytoscape.js").body[:1000]


def test_host_and_origin(server):
    port = address(server)[1]
    own = f"http://127.0.0.1:{port}"
    for host in (f"LOCALHOST:{port}", f"[::1]:{port}", "graph.example"):
        assert send(server, "/gql", "RETURN 1", {"Host": host}).status == 200
    for origin in (own, "https://graph.example"):
        assert send(server, "/gql", "RETURN 1", {"Origin": origin}).status == 200
    for host in (f"other.example:{port}", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", ""):
        for path in ("/gql?query=RETURN+1", "/", "/health"):
            assert failure(send(server, path, headers={"Host": host})) == (403, "42501")
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}", own + ".other.example"):
        response = send(server, "/gql", "INSERT (:Forged)", {"Origin": origin})
        assert failure(response) == (403, "42501") and "Access-Control-Allow-Origin" not in response.headers


def test_no_other_socket_can_share_the_port(server):
    with socket.socket() as rival, pytest.raises(OSError, match="in use"):
        rival.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        rival.bind(address(server))


def test_short_queries_answer_beside_long_ones_which_end_with_their_clients(server, endless_query):
    with ExitStack() as stack:
        for query in (endless_query, endless_query, ENDLESS_ROWS):
            begin(stack.enter_context(connect(server)), server, "/gql", query)
        wait_for_running(server, 3)
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda i: rows(server, f"RETURN {i}"), range(40))) == [[[i]] for i in range(40)]
    wait_for_running(server, 0)


def test_idle_connections_give_way(server):
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address(server), timeout=5)) for _ in range(340)]
        assert rows(server, "RETURN 1") == [[1]]
        assert idle[0].recv(1) == b""


def test_request_size(strict):
    assert rows(strict, "RETURN 1" + " " * 60_000) == [[1]]
    for body in (b" " * 2_000_000, iter([b" " * 40_000] * 2)):
        assert failure(send(strict, "/gql", body)) == (413, "54000")
    announced = head(strict, "Content-Length: 99999999999", "Expect: 100-continue")
    assert exchange(strict, announced).startswith(b"HTTP/1.1 413")


def test_sessions_and_time(strict, endless_query):
    with connect(strict) as first, connect(strict) as second:
        for connection in (first, second):
            begin(connection, strict, "/gql", endless_query)
        wait_for_running(strict, 2)
        assert failure(send(strict, "/gql", "RETURN 1")) == (503, "54000")
        assert [connection.getresponse().status for connection in (first, second)] == [504, 504]
    assert rows(strict, "RETURN 1") == [[1]]


def test_stalled_clients_are_dropped(strict):
    stalls = [b"", b"GET /health HTTP/1.1\r\nHo", head(strict, "Content-Length: 9") + b"RET"]
    with connect(strict) as not_reading, ThreadPoolExecutor() as pool:
        begin(not_reading, strict, "/gql", ENDLESS_ROWS)
        assert [reply[:12] for reply in pool.map(lambda data: exchange(strict, data), stalls)] == [
            *(b"", b"HTTP/1.1 400", b"HTTP/1.1 400")
        ]
        wait_for_running(strict, 0)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            not_reading.getresponse().read()
    wait_until(lambda: metric(strict, "sheaf_abandoned_total") >= 2)


def test_tls(tmp_path, endless_query):
    certificate, key = make_certificate(tmp_path)
    trusting = ssl.create_default_context(cafile=certificate)
    with Server(tmp_path / "db", "--tls-cert", certificate, "--tls-key", key, http=True) as secure:
        with closing(http.client.HTTPSConnection(*address(secure), context=trusting, timeout=20)) as connection:
            begin(connection, secure, "/gql", f"{MILLION_ROWS} FILTER a < 200 RETURN a, b", {"Origin": secure.http_url})
            assert json.load(connection.getresponse())["row_count"] == 200_000
            begin(connection, secure, "/gql", endless_query)
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            send(secure, "/health")


def wrapper(server, query, kind):
    endpoint = SPARQLWrapper.SPARQLWrapper(server.http_url + "/sparql", returnFormat=kind)
    endpoint.addCustomHttpHeader("Authorization", f"Bearer {server.token}")
    endpoint.setQuery(query)
    return endpoint


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "encoding"), [("GET", "urlencoded"), ("POST", "urlencoded"), ("POST", "postdirectly")]
)
def test_sparqlwrapper(server, method, encoding):
    def ask(query, kind):
        endpoint = wrapper(server, query, kind)
        endpoint.setMethod(method)
        endpoint.setRequestMethod(encoding)
        return endpoint.queryAndConvert()

    names = ["Ada", "Bo", "Cy"]
    assert [row["name"]["value"] for row in ask(NAMES, "json")["results"]["bindings"]] == names
    assert [node.firstChild.data for node in ask(NAMES, "xml").getElementsByTagName("literal")] == names
    assert list(csv.reader(io.StringIO(ask(NAMES, "csv").decode()))) == [[name] for name in ["name", *names]]
    assert ask(NAMES, "tsv").decode().split() == ["?name", *(f'"{name}"' for name in names)]
    assert ask("ASK { ?s ?p 'Ada' FILTER('a&b=c+é%41' != '') }", "json")["boolean"] is True

    graph = "CONSTRUCT { ?s ?p ?o . ?s <urn:x#1a> [ <urn:b> '<&\"é'@fr ] } { ?s ?p ?o }"
    triples = rdflib.Graph().parse(data=ask(graph, "turtle"), format="turtle")
    assert len(triples) == 3 * 14 and isomorphic(ask(graph, "xml"), triples)


def test_sparql_negotiation(server):
    def type_for(query, accept):
        response = send(server, "/sparql?" + urlencode({"query": query}), headers={"Accept": accept})
        return response.headers.get_content_type()

    assert type_for(NAMES, None) == "application/sparql-results+json"
    assert type_for(NAMES, "*/*;q=0.1, text/csv;q=0.5, application/xml;q=0.4") == "text/csv"
    assert type_for(NAMES, "text/*, text/csv;q=0") == "text/tab-separated-values"
    assert type_for(NAMES, ARROW) == ARROW
    assert type_for("DESCRIBE <http://example.com/team/1>", "*/*") == "text/turtle"
    assert answer(send(server, "/sparql?format=table&max_rows=1", NAMES, FORM))["rows"] == [["Ada"]]
    assert "operator" in answer(send(server, "/sparql", "PROFILE " + NAMES, FORM))["columns"]


def test_sparql_graphs_and_datasets(server):
    (server.inputs / "t.csv").write_text("id\na\nb\n")
    (server.inputs / "m.ttl").write_text("""@prefix rr: <http://www.w3.org/ns/r2rml#> .
        <urn:m> rr:logicalTable [ rr:tableName "t" ] ;
                rr:subjectMap [ rr:template "urn:{id}" ; rr:class <urn:T> ;
                                rr:graphMap [ rr:template "urn:g{id}" ] ] .""")
    rows(server, f"CREATE VIRTUAL GRAPH named FROM R2RML '{server.inputs}/m.ttl' TABLES '{server.inputs}'")

    def subjects(query, **fields):
        fields = {name.replace("_", "-"): value for name, value in fields.items()}
        return sorted(
            answer(send(server, "/sparql?" + urlencode({"query": query, "format": "table", **fields}, True)))["rows"]
        )

    try:
        assert failure(send(server, "/sparql?query=ASK{}")) == (400, "42002")
        assert subjects(NAMES, default_graph_uri="org") == [["Ada"], ["Bo"], ["Cy"]]
        from_a = "SELECT ?s FROM <urn:ga> # its own\n{ ?s ?p ?o }"
        assert subjects(from_a, graph="/named") == [["urn:a"]]
        assert subjects(from_a, graph="named", default_graph_uri="urn:gb") == [["urn:b"]]
        assert subjects(from_a, graph="named", default_graph_uri=["urn:ga", "urn:gb"]) == [["urn:a"], ["urn:b"]]
        assert subjects("SELECT ?g { GRAPH ?g { ?s ?p ?o } }", graph="named", named_graph_uri="urn:gb") == [["urn:gb"]]
        assert len(subjects("DESCRIBE <urn:a> # no more", graph="named", default_graph_uri="urn:ga")) == 1
    finally:
        rows(server, "DROP GRAPH named")
