"""What systems that map tables to graphs are known to get wrong, with the fast paths on and off."""

import math
import os
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb
from conformance import mapped

PREFIXES = "PREFIX : <http://ex/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
SUBJECT = 'rr:subjectMap [ rr:template "http://ex/s/{id}"; rr:class :T ]'
S1, S2, S3 = (f"http://ex/s/{key}" for key in (1, 2, 3))


def objects(predicate, term_map):
    return f"rr:predicateObjectMap [ rr:predicate {predicate}; rr:objectMap [ {term_map} ] ]"


def columns(*names):
    return "; ".join(objects(f":{name}", f'rr:column "{name}"') for name in names)


def reference(predicate, parent, child_column, parent_column):
    condition = f'rr:joinCondition [ rr:child "{child_column}"; rr:parent "{parent_column}" ]'
    return objects(predicate, f"rr:parentTriplesMap :{parent}; {condition}")


class Lake:
    def __init__(self, db, folder):
        self.db, self.folder, self._maps = db, folder, []

    def write(self, name, table, **options):
        pq.write_table(pa.table(table), self.folder / f"{name}.parquet", **options)

    def add(self, name, table, *maps, **options):
        self.write(name, table, **options)
        self._maps.append(f':{name} rr:logicalTable [ rr:tableName "{name}" ]; {"; ".join(maps)} .')
        return self

    def create(self, clauses=""):
        mapping = self.folder / "mapping.ttl"
        mapping.write_text("\n".join([PREFIXES, "PREFIX rr: <http://www.w3.org/ns/r2rml#>", *self._maps]))
        mapped.use_mapping(self.db, mapping, self.folder, clauses)

    def rows(self, query):
        return self.db.sparql(PREFIXES + query).fetchall()

    def gives(self, query, *rows):
        assert Counter(self.rows(query)) == Counter(row if isinstance(row, tuple) else (row,) for row in rows), query


@pytest.fixture(params=["TRUE", "FALSE"], ids=["fast", "general"])
def lake(request, db, tmp_path):
    for switch in ("row_corridor", "fused_aggregate", "block_pruning"):
        db.execute(f"SESSION SET OPTION {switch} = {request.param}")
    return Lake(db, tmp_path)


def test_nulls_make_no_terms(lake):
    table = {"id": [1, 2, None, 3], "name": ["", None, "z", "None"], "n": [7, None, 8, 2**53 + 1]}
    lake.add("t", table, SUBJECT, columns("name", "n")).create()
    lake.gives("SELECT ?s { ?s a :T }", S1, S2, S3)
    lake.gives("SELECT ?s ?v { ?s :name ?v }", (S1, ""), (S3, "None"))
    lake.gives("SELECT ?n { ?s a :T OPTIONAL { ?s :n ?n } }", 7, None, 2**53 + 1)
    lake.gives("SELECT ?s { ?s :name ?v ; :n ?n }", S1, S3)


def test_templates_escape_only_in_iris_and_constants_match_as_terms(lake):
    lake.add(
        "t",
        {"id": [7], "v": ["a b/é"], "url": ["http://ex/x/y?z"]},
        SUBJECT,
        objects(":iri", 'rr:template "http://ex/c/{v}"'),
        objects(":text", 'rr:template "c/{v}"; rr:termType rr:Literal'),
        objects(":url", 'rr:column "url"; rr:termType rr:IRI'),
    ).create()
    lake.gives(
        "SELECT ?a ?b ?c { ?s :iri ?a; :text ?b; :url ?c }", ("http://ex/c/a%20b%2Fé", "c/a b/é", "http://ex/x/y?z")
    )
    lake.gives("SELECT ?s { ?s :iri <http://ex/c/a%20b%2Fé> }", "http://ex/s/7")
    lake.gives("SELECT ?s { ?s :iri <http://ex/c/a%20b%2fé> }")
    lake.gives("SELECT ?c { <http://ex/s/007> a ?c }")


def test_different_rows_may_make_one_iri(lake):
    subject = 'rr:subjectMap [ rr:template "http://ex/{a}-{b}" ]'
    lake.add("t", {"a": ["1-2", "1"], "b": ["3", "2-3"]}, subject, columns("a", "b"))
    lake.add("u", {"n": [1]}, 'rr:subjectMap [ rr:template "http://ex/r{n}" ]', columns("n"))
    lake.add("v", {"id": [1]}, SUBJECT, objects(":to", "rr:constant :r1")).create()
    lake.gives("SELECT (COUNT(DISTINCT ?s) AS ?n) (COUNT(*) AS ?all) { ?s :a ?a ; :b ?b }", (1, 4))
    lake.gives("SELECT ?n { ?s :to ?r . ?r :n ?n }", 1)


def test_the_mapped_graph_is_a_set(lake):
    lake.add("t", {"id": [1, 1, 1], "x": list("aab"), "y": list("ppq")}, SUBJECT, columns("x", "y")).create()
    lake.gives("SELECT ?s { ?s :x ?x }", S1, S1)
    lake.gives("SELECT ?s { ?s :x ?x } LIMIT 3", S1, S1)
    lake.gives("SELECT ?x ?y { ?s :x ?x ; :y ?y }", ("a", "p"), ("a", "q"), ("b", "p"), ("b", "q"))
    lake.gives('SELECT ?s { ?s :x "a" ; :y "q" }', S1)
    lake.gives('SELECT ?s { ?s :x "a" ; :y "q" } LIMIT 1', S1)


def test_a_join_finds_every_parent(lake):
    table = {"id": [1, 2, 3, 4], "team": ["r", "r", "g", None]}
    lake.add("t", table, SUBJECT, reference(":mate", "t", "team", "team")).create()
    lake.gives("SELECT ?a ?b { ?a :mate ?b }", (S1, S1), (S1, S2), (S2, S1), (S2, S2), (S3, S3))


@pytest.mark.parametrize(("clauses", "large"), [("", [S1, S2]), ("DUPLICATE KEYS KEEP MIN", [S2])])
def test_keep_min_chooses_before_it_filters(lake, clauses, large):
    customers = {"key": [7, 7, 8], "name": ["b", "a", "c"], "size": ["large", "small", "large"]}
    lake.add("c", customers, 'rr:subjectMap [ rr:template "http://ex/c/{name}" ]', columns("size"))
    lake.add("t", {"id": [1, 2], "buyer": [7, 8]}, SUBJECT, reference(":buyer", "c", "buyer", "key")).create(clauses)
    lake.gives('SELECT ?s { ?s :buyer ?c . ?c :size "large" }', *large)
    lake.gives('SELECT (COUNT(*) AS ?n) { ?s :buyer ?c . ?c :size "large" }', len(large))


STAFF = {"id": [1, 2, 3], "kind": ["A", "B", "B"], "boss": [None, 1, 2]}
STAFF_MAPS = [objects("<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", 'rr:template "http://ex/{kind}"')]
STAFF_MAPS += [objects(":boss", 'rr:template "http://ex/s/{boss}"')]


def test_classes_and_references_from_templates(lake):
    lake.add("t", STAFF, 'rr:subjectMap [ rr:template "http://ex/s/{id}" ]', *STAFF_MAPS).create()
    lake.gives("SELECT ?s { ?s a :B }", S2, S3)
    lake.gives("SELECT ?b { <http://ex/s/3> :boss+ ?b }", S2, S1)
    assert len(lake.rows("SELECT * { ?s ?p ?o }")) == 5


def test_graphs_from_templates(lake):
    subject = 'rr:subjectMap [ rr:template "http://ex/s/{id}"; rr:graphMap [ rr:template "http://ex/g/{kind}" ] ]'
    lake.add("t", STAFF, subject, *STAFF_MAPS).create()
    assert len(lake.rows("SELECT * { GRAPH <http://ex/g/B> { ?s ?p ?o } }")) == 4
    lake.gives("SELECT * { ?s ?p ?o }")


def test_scope_and_term_identity(lake):
    table = {"id": [1, 2, 3], "v": ["1", "2", "01"], "w": ["k", "k", None]}
    lake.add("t", table, SUBJECT, columns("w"), objects(":v", 'rr:column "v"; rr:datatype xsd:integer')).create()
    lake.gives("SELECT ?s ?w { ?s :v ?v OPTIONAL { ?s :w ?w FILTER(?v > 1) } }", (S1, None), (S2, "k"), (S3, None))
    lake.gives("SELECT ?s { ?s :v 1 }", S1)
    lake.gives("SELECT ?s { ?s :v ?v FILTER(?v = 1) }", S1, S3)
    lake.gives("SELECT (COUNT(DISTINCT ?v) AS ?n) { ?s :v ?v }", 3)


def test_statistics_hide_no_nan(lake):
    lake.add("t", {"id": [1, 2], "x": [1.0, math.nan]}, SUBJECT, columns("x")).create()
    lake.gives("SELECT ?s { ?s :x ?x FILTER(?x != 1.0e0) }", S2)
    lake.gives("SELECT ?s { ?s :x ?x FILTER(?x >= 1.0e0) }", S1)


def declare(lake):
    nodes, edges = (mapped.quoted(lake.folder / name) for name in ("n*.parquet", "e.parquet"))
    lake.db.execute(
        f"CREATE VIRTUAL GRAPH d {{ NODES N FROM {nodes} KEY id, EDGES E FROM {edges} SOURCE N(a) DESTINATION N(b) }};"
        "SESSION SET GRAPH d"
    )
    return lambda query: sorted(value for (value,) in lake.db.execute(query).fetchall())


def test_gql_over_untidy_files(lake):
    lake.write("n1", {"id": [1, 2]}, row_group_size=1)
    lake.write("n2", {"id": [3]})
    lake.write("e", {"a": [1, 1, 2, 2, None], "b": [2, 2, 3, 9, 1]})
    values = declare(lake)
    assert values("MATCH ()-[e]->() RETURN count(*)") == [3]
    assert values("MATCH ({id: 1})-[]->{1,2}(b) RETURN b.id") == [2, 2, 3, 3]
    lake.write("n3", {"id": [2]})
    with pytest.raises(sheafdb.Error, match=r"52000.*\b2\b"):
        values("MATCH ()-[e]->() RETURN count(*)")


def rewrite_unnoticeably(lake, name, table):
    """The file keeps its inode, its size and its time of modification."""
    path = lake.folder / f"{name}.parquet"
    before = path.stat()
    lake.write(name, table, compression="none", use_dictionary=False)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_ino, path.stat().st_size) == (before.st_ino, before.st_size)


def test_gql_sees_each_change_of_a_file(lake):
    lake.write("n1", {"id": [1, 2, 3], "v": [10, 20, 30]}, compression="none", use_dictionary=False)
    lake.write("e", {"a": [1], "b": [2]}, compression="none", use_dictionary=False)
    values = declare(lake)
    query = "MATCH ({id: 1})-[]->(b) RETURN b.v"
    for step in range(10):
        target = 2 + step % 2
        rewrite_unnoticeably(lake, "e", {"a": [1], "b": [target]})
        rewrite_unnoticeably(lake, "n1", {"id": [1, 2, 3], "v": [10, 20, 30]})
        assert values(query) == [target * 10]
        rewrite_unnoticeably(lake, "n1", {"id": [3, 2, 1], "v": [step, step + 1, 0]})
        assert values(query) == [step + 3 - target]
    lake.write("n2", {"id": [4], "v": [40]})
    assert values("MATCH (n) RETURN n.id") == [1, 2, 3, 4]
    (lake.folder / "n1.parquet").unlink()
    assert values("MATCH (n) RETURN n.id") == [4]
    assert values(query) == []


def test_sparql_proves_uniqueness_anew_for_a_changed_file(lake):
    table = {"id": [1, 2], "x": [1, 2], "y": [3, 4]}
    lake.add("t", table, SUBJECT, columns("x", "y"), compression="none", use_dictionary=False).create()
    query = "SELECT ?x ?y { ?s :x ?x ; :y ?y }"
    for _ in range(5):
        lake.gives(query, (1, 3), (2, 4))
        rewrite_unnoticeably(lake, "t", table | {"id": [1, 1]})
        lake.gives(query, (1, 3), (1, 4), (2, 3), (2, 4))
        rewrite_unnoticeably(lake, "t", table)
