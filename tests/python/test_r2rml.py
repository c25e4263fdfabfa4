"""Mappings: their syntax and errors, terms, SQL views, property graphs, and the joins that fast paths get wrong."""

import datetime as dt
import re
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest

import sheafdb

PREFIXES = """PREFIX : <http://ex/> PREFIX rr: <http://www.w3.org/ns/r2rml#>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> """
XSD = "http://www.w3.org/2001/XMLSchema#"


def triples_map(name, subject, *properties, table=None, sql=None):
    logical = f"rr:sqlQuery '''{sql} '''" if sql else f'rr:tableName "{table or name}"'
    pairs = "".join(f"; rr:predicateObjectMap [ rr:predicate :{p}; rr:objectMap [ {o} ] ]" for p, o in properties)
    return f":{name} rr:logicalTable [ {logical} ]; rr:subjectMap [ {subject} ] {pairs} .\n"


def template(text, label=None):
    return f'rr:template "http://ex/{text}"' + (f"; rr:class :{label}" if label else "")


def column(name, more=""):
    return name, f'rr:column "{name}"; {more}'


def reference(name, parent, *pairs):
    conditions = "".join(f'; rr:joinCondition [ rr:child "{a}"; rr:parent "{b}" ]' for a, b in pairs)
    return name, f"rr:parentTriplesMap :{parent} {conditions}"


class Graph:
    def __init__(self, db, folder):
        self.db, self.folder = db, folder

    def create(self, mapping, clauses="", **tables):
        for name, table in tables.items():
            pq.write_table(pa.table(table), self.folder / f"{name}.parquet")
        (self.folder / "m.ttl").write_text(PREFIXES + mapping)
        self.db.execute(
            f"CREATE OR REPLACE VIRTUAL GRAPH g FROM R2RML '{self.folder}/m.ttl' TABLES '{self.folder}' {clauses}"
        )
        self.db.execute("SESSION SET GRAPH g")

    def lines(self):
        (count,) = self.db.execute(f"COPY GRAPH g TO '{self.folder}/g.nq'").fetchall()[0]
        lines = (self.folder / "g.nq").read_text().splitlines()
        assert len(lines) == len(set(lines)) == count
        return lines

    def objects(self):
        return sorted(line.split(" ", 2)[2].removesuffix(" .") for line in self.lines())

    def rows(self, query):
        return Counter(self.db.sparql(PREFIXES + query).fetchall())

    def gql(self, query):
        return sorted(self.db.execute(query).fetchall(), key=repr)

    def explain(self, query):
        return str(self.db.sparql(f"EXPLAIN {PREFIXES}{query}").fetchall())


@pytest.fixture
def graph(db, tmp_path):
    return Graph(db, tmp_path)


ROW = template("s/{id}")


def test_all_of_turtle_is_read(graph):
    mapping = r'''
    @base <http://ex/a/b/> . @prefix e.x: <../c/> . BASE <./d/>  # A comment.
    [] :ignored (1 -2.5 .3e1 (true) [ :p _:b.1 ]), () ;; .
    [ rr:logicalTable _:t ; rr:subject <> ; rr:predicateObjectMap [ rr:predicate e.x:p ;
      rr:object <../../x?q#f>, e.x:a\.b%20.c, 'é\u00e9\t', """a"b""c
d""", "x"@EN-gb, "1"^^<t>, +07, 1.E2, false ; ] ] .
    _:t rr:tableName 't'.'''
    graph.create(mapping, t={"id": [1, 2]})
    assert graph.objects() == sorted(
        [
            "<http://ex/a/x?q#f>",
            "<http://ex/a/c/a.b%20.c>",
            r'"éé\t"',
            r'"a\"b\"\"c\nd"',
            '"x"@en-gb',
            '"1"^^<http://ex/a/b/d/t>',
            f'"+07"^^<{XSD}integer>',
            f'"1.E2"^^<{XSD}double>',
            f'"false"^^<{XSD}boolean>',
        ]
    )


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        (":a :b\n\n:c :d .", "line 4: expected '.', but found ':d'"),
        (':a :b "open', "line 2: the string has no end"),
        ("no:a :b :c .", "the prefix 'no:' is not declared"),
        (":a :b " + "[ :b " * 5000, "brackets nest more than 100 deep"),
        (':a rr:tablename "t" .', "R2RML has no property rr:tablename"),
        (":a a rr:TriplesMap .", "needs an rr:logicalTable"),
        (triples_map("t", template("{id")), "braces do not pair up"),
        (triples_map("t", template("{nope}")), "there is no column 'nope'"),
        (triples_map("t", ROW, table="../t"), "is not the name of a table"),
        (triples_map("t", ROW, table="u"), "there is no table 'u'"),
        (triples_map("t", ROW + '; rr:column "id"'), "exactly one of"),
        (triples_map("t", ROW + '; rr:graphMap [ rr:column "id"; rr:termType rr:Literal ]'), "a graph map cannot"),
        (triples_map("t", ROW, column("id", 'rr:language "en"; rr:datatype :d')), "both rr:language and rr:datatype"),
        (triples_map("t", ROW, column("id", "rr:termType rr:IRI; rr:datatype :d")), "only a literal"),
        (triples_map("t", ROW, reference("p", "none")), "does not name a triples map"),
        (
            triples_map("t", ROW, reference("p", "v")) + triples_map("v", ROW, sql="SELECT id FROM t WHERE id > 0"),
            "needs a join condition",
        ),
        (triples_map("t", ROW, sql="SELECT id FROM t UNION SELECT id FROM t"), "does not support UNION"),
        (triples_map("t", ROW, sql="SELECT id FROM t WHERE id = id || 'x'"), "cannot compare INT64 with STRING"),
        (triples_map("t", ROW, sql="SELECT id FROM t LIMIT 1"), "does not support LIMIT"),
        (triples_map("t", ROW, sql="SELECT id FROM t WHERE id IN (SELECT id FROM t)"), "a subquery outside FROM"),
        (triples_map("t", ROW, sql="SELECT random() AS id FROM t"), "the function RANDOM"),
        (triples_map("t", ROW, sql="SELECT id FROM t a, t b"), "more than one column 'id'"),
        (triples_map("t", ROW, sql="SELECT id, COUNT(*) FROM t"), "neither grouped nor aggregated"),
        (triples_map("t", ROW, sql="SELECT " + "(" * 999 + "id" + ")" * 999 + " FROM t"), "nests more than"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_mapping_is_refused(graph, mapping, message):
    with pytest.raises(sheafdb.Error, match=re.escape(message)):
        graph.create(mapping, t={"id": [1]})


@pytest.mark.parametrize(
    ("values", "datatype", "forms"),
    [
        (pa.array([-(2**63), 0]), "integer", [str(-(2**63)), "0"]),
        (pa.array([2**64 - 1], pa.uint64()), "integer", [str(2**64 - 1)]),
        (pa.array([Decimal("42.00"), Decimal("-0.50")]), "decimal", ["42", "-0.5"]),
        (
            pa.array([0.0, -0.0, 1e-7, 1.5e300, -float("inf")]),
            "double",
            ["0.0E0", "-0.0E0", "1.0E-7", "1.5E300", "-INF"],
        ),
        (pa.array([70.22], pa.float32()), "double", ["7.022E1"]),
        (pa.array([True, False]), "boolean", ["true", "false"]),
        (pa.array([b"\x0a\xff"]), "hexBinary", ["0AFF"]),
        (pa.array([dt.date(987, 1, 2)]), "date", ["0987-01-02"]),
        (pa.array([dt.time(10, 0), dt.time(1, 2, 3, 400)]), "time", ["10:00:00", "01:02:03.0004"]),
        (pa.array([dt.datetime(1969, 1, 2, 3, 4, 50)]), "dateTime", ["1969-01-02T03:04:50"]),
        (pa.array([dt.datetime.fromisoformat("2020-01-01T01:00+02:00")]), "dateTime", ["2019-12-31T23:00:00Z"]),
    ],
)
def test_natural_literals_are_canonical_and_found_again(graph, values, datatype, forms):
    graph.create(triples_map("t", "rr:constant :s", column("v")), t={"v": values})
    assert graph.objects() == sorted(f'"{form}"^^<{XSD}{datatype}>' for form in forms)
    for form in forms:
        assert graph.rows(f'SELECT ?s {{ ?s :v "{form}"^^xsd:{datatype} }}') == {("http://ex/s",): 1}


def test_data_errors_leave_no_file(graph):
    mapping = triples_map("t", 'rr:column "v"', column("v", "rr:datatype xsd:date"))
    graph.create(mapping, t={"v": ["x"]})
    with pytest.raises(sheafdb.Error, match="no base IRI"):
        graph.lines()
    graph.create(mapping, "WITH {base: 'http://b/', strict_literals: TRUE}")
    with pytest.raises(sheafdb.Error, match="not a valid xsd:date"):
        graph.lines()
    assert not list(graph.folder.glob("g.nq*"))
    graph.create(mapping, "WITH {base: 'http://b/'}")
    assert graph.lines() == [f'<http://b/x> <http://ex/v> "x"^^<{XSD}date> .']
    assert graph.rows("SELECT ?p { <http://b/x> ?p ?o }") == {("http://ex/v",): 1}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT id, UPPER(name) || '-' || id AS v FROM a WHERE name LIKE '_%' AND id NOT IN (2)", ["X-1"]),
        ("select *, case when id between 2 and 3 then 'hi' else trim(' lo ') end v from A;", ["hi", "hi", "lo"]),
        ("SELECT id, COALESCE(name, CAST(id * 2 AS VARCHAR(9))) v FROM a ORDER BY v DESC", ["6", "x", "y"]),
        ("SELECT id, name v FROM a WHERE id IN ('1', '2.0') AND id <> '1'", ["y"]),
        ("SELECT a.id, tag v FROM a JOIN b ON a.id = b.id", ["p", "q"]),
        ("SELECT x.id, y.tag AS v FROM a x, b y WHERE x.id = y.id AND tag > 'p'", ["q"]),
        ("SELECT id, CONCAT(k, '!') v FROM a LEFT JOIN (SELECT id, 'k' AS k FROM b) c USING (id)", ["!", "!", "k!"]),
        ("SELECT id, '' || COUNT(*) AS v FROM b GROUP BY id HAVING MIN(tag) = 'p'", ["2"]),
    ],
)
def test_views(graph, sql, expected):
    tables = {"a": {"id": [1, 2, 3], "name": ["x", "y", None]}, "b": {"id": [1, 1, 4], "tag": list("pqr")}}
    graph.create(triples_map("t", ROW, column("v"), sql=sql), **tables)
    assert graph.objects() == [f'"{text}"' for text in expected]


def test_the_property_graph_has_a_node_for_each_subject(graph):
    graph.create(
        triples_map("a", template("p/{id}", "Person"), column("name"), ("boss", template("p/{boss}")))
        + triples_map("b", template("p/{id}", "Player"), column("level", "rr:datatype xsd:integer"))
        + triples_map("link", template("p/{p}"), reference("in", "c", ("c", "code")))
        + triples_map("c", template("c/{code}", "Club")),
        a={"id": [1, 1, 2, 2, None], "name": ["A", "A", "B", "Bo", "Z"], "boss": [2, 2, 9, None, 1]},
        b={"id": [2, 3], "level": ["7", "8"]},
        link={"p": [1, 1, 3, 3], "c": ["x", "x", "x", "gone"]},
        c={"code": ["x"]},
    )
    assert graph.gql("MATCH (n:Person|Player) RETURN n.iri, labels(n), n.name, n.level") == [
        ("http://ex/p/1", ["Person"], ["A"], None),
        ("http://ex/p/2", ["Person", "Player"], ["B", "Bo"], 7),
        ("http://ex/p/3", ["Player"], None, 8),
    ]
    assert graph.gql("MATCH (a)-[e]->(b) RETURN right(a.iri, 3), type(e), right(b.iri, 3)") == [
        ("p/1", "boss", "p/2"),
        ("p/1", "in", "c/x"),
        ("p/3", "in", "c/x"),
    ]


SHOP = (
    triples_map(
        "sale",
        template("sale/{id}", "Sale"),
        column("amount"),
        column("note"),
        column("note", 'rr:language "en"'),
        reference("buyer", "client", ("buyer", "code")),
        reference("seller", "client", ("seller", "code")),
        reference("stock", "stock", ("shop", "shop"), ("sku", "sku")),
        ("shop", template("shop/{shop}")),
    )
    + triples_map("client", template("client/{name}"), column("tier"), reference("shop", "shop", ("shop", "id")))
    + triples_map("stock", 'rr:template "{shop}{sku}"; rr:termType rr:BlankNode', column("price"))
    + triples_map("shop", template("shop/{id}"), column("city"), column("site", "rr:termType rr:IRI"))
)
SHOP_TABLES = {
    "sale": {
        "id": [1, 2, 3, 4, 5, 6, None],
        "amount": [5, 6, None, 8, 9, 2**62, 1],
        "note": ["a", None, "a", "b", "b", "c", "d"],
        "buyer": [7, 7, 8, 9, None, 99, 7],
        "seller": [8, 7, 8, 7, 9, 7, 8],
        "shop": [1, 1, 11, 2, None, 3, 1],
        "sku": [11, 2, 1, 2, 2, 2, 2],
    },
    # Key 7 has two subjects, key 8 has one subject twice, and subject d has two keys.
    "client": {
        "code": [7, 7, 8, 8, 9, 10],
        "name": ["b", "a", "c", "c", "d", "d"],
        "tier": ["big", "small", "big", "small", None, "big"],
        "shop": [1, 2, 1, 2, 11, 404],
    },
    "stock": {"shop": [1, 11, 1, 2], "sku": [11, 1, 2, 2], "price": [1, 2, 3, None]},
    "shop": {"id": [1, 2, 11], "city": ["X", "X", None], "site": ["http://ex/shop/2", "http://w/", None]},
}
SHOP_QUERIES = [
    "SELECT ?t (COUNT(*) AS ?n) (SUM(?a) AS ?sum) { ?s :buyer/:tier ?t ; :amount ?a } GROUP BY ?t",
    "SELECT ?b ?e (COUNT(*) AS ?n) { ?s :buyer ?b ; :seller ?e } GROUP BY ?b ?e",
    "SELECT (COUNT(*) AS ?n) { ?s :buyer ?b }",
    "SELECT (COUNT(*) AS ?n) { ?s :amount ?a FILTER (!BOUND(?a)) }",
    'SELECT ?s { ?s :buyer [ :tier "big" ] ; :seller [ :tier "small" ] }',
    'SELECT ?s { ?s :buyer [ :tier "big" ; :shop <http://ex/shop/2> ] }',
    "SELECT ?s ?t { ?s :buyer [ :tier ?t ] ; :seller [ :tier ?t ] }",
    "SELECT ?s ?c { ?s :buyer ?c ; :seller ?c }",
    "SELECT ?s ?h { ?s :shop ?h ; :buyer [ :shop ?h ] }",
    "SELECT ?s ?p { ?s :stock/:price ?p }",
    "SELECT (COUNT(?s) AS ?n) { ?s :stock ?k } GROUP BY ?k",
    "SELECT ?n (COUNT(*) AS ?c) { ?s :note ?n } GROUP BY ?n",
    "SELECT ?site ?city (COUNT(DISTINCT ?s) AS ?n) { ?s :shop [ :site ?site ; :city ?city ] } GROUP BY ?site ?city",
    "SELECT ?a ?city { ?a :site/:city ?city }",
    "SELECT ?a ?c { [] :amount ?a . [] :city ?c }",
    "SELECT ?s ?t { ?s :amount ?a ; :buyer/:shop/:city ?city ; :seller/:tier ?t FILTER (?a > 5 || ?city = ?t) }",
    "SELECT ?s ?a ?h { ?s a :Sale OPTIONAL { ?s :amount ?a ; :shop ?h } }",
    "SELECT ?s ?t { ?s a :Sale OPTIONAL { ?s :buyer ?b } OPTIONAL { ?b :tier ?t } }",
    "SELECT ?s ?a { ?s a :Sale OPTIONAL { ?s :amount ?a } } ORDER BY ?a ?s LIMIT 2",
    "SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p",
    "SELECT ?s ?p { ?s ?p <http://ex/client/b> }",
    "SELECT ?p ?q { <http://ex/sale/1> ?p [ ?q ?o ] }",
]


@pytest.mark.parametrize("clauses", ["", "DUPLICATE KEYS KEEP MIN"])
@pytest.mark.parametrize("fast", ["TRUE", "FALSE"])
def test_untidy_joins_agree_with_the_written_triples(graph, fast, clauses):
    graph.create(SHOP, clauses, **SHOP_TABLES)
    lines = graph.lines()
    assert sum("/buyer>" in line for line in lines) == (4 if clauses else 6)
    store = ox.Store()
    store.load("\n".join(lines), ox.RdfFormat.N_QUADS)
    for switch in ("row_corridor", "fused_aggregate"):
        graph.db.execute(f"SESSION SET OPTION {switch} = {fast}")
    for query in SHOP_QUERIES:
        ours = ox.parse_query_results(graph.db.sparql(PREFIXES + query, format="json"), ox.QueryResultsFormat.JSON)
        assert Counter(map(tuple, ours)) == Counter(map(tuple, store.query(PREFIXES + query))), query
    found = graph.gql("MATCH (s)-[:buyer]->(c) RETURN s.iri, c.iri")
    assert Counter(found) == graph.rows("SELECT ?s ?c { ?s :buyer ?c }")


def test_explain_says_why_a_fast_path_declined(graph):
    graph.create(SHOP, **SHOP_TABLES)
    assert "row_corridor" not in graph.explain("SELECT * { ?s :amount ?a ; :shop [ :city ?c ] }")
    assert "row_corridor: rows of <sale> may repeat" in graph.explain("SELECT * { ?s :buyer ?b }")
    assert "fused_aggregate: the values of ?k" in graph.explain("SELECT (COUNT(*) AS ?n) { ?k :price ?p } GROUP BY ?k")


@pytest.mark.parametrize("repeated", [False, True])
def test_a_limit_tries_the_first_rows_and_then_all(graph, repeated):
    rows = 600_000
    ids = [0] * (rows - 1) + [1] if repeated else list(range(rows))
    graph.create(triples_map("t", ROW, column("v")), t={"id": ids, "v": [0] * (rows - 1) + [1]})
    assert graph.rows("SELECT ?v { ?s :v ?v FILTER (?v > 0) } LIMIT 1") == {(1,): 1}
    found = graph.rows("SELECT ?s { ?s :v ?v } LIMIT 5")
    assert list(found.values()) == [1] * (2 if repeated else 5)


def test_copy_does_not_replace_a_mapped_table(db, tmp_path):
    Graph(db, tmp_path).create(triples_map("T", template("{id}", "T"), column("id")), T={"id": [1], "other": [2]})
    with pytest.raises(sheafdb.Error, match="would replace"):
        db.execute(f"COPY (MATCH (n) RETURN n.id AS id) TO '{tmp_path}/T.parquet'")
    assert pq.read_table(tmp_path / "T.parquet").column_names == ["id", "other"]
