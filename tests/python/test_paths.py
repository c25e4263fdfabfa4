"""Path searches on graphs too large to list by hand, against NetworkX, and the operators that serve them."""

import itertools
import random

import networkx as nx
import pyarrow as pa
import pytest

import sheafdb

NODES = 3000


def load(nodes, edges):
    db = sheafdb.connect(memory_limit="256MB")
    db.execute("COPY NODES N FROM $t KEY id", {"t": pa.table({"id": range(nodes)})})
    table = pa.table(dict(zip(("src", "dst", "w"), zip(*edges, strict=True), strict=True)))
    db.execute("COPY EDGES E FROM $t SOURCE N(src) DESTINATION N(dst)", {"t": table})
    return db


@pytest.fixture(scope="module")
def graphs():
    graph = nx.DiGraph()
    graph.add_nodes_from(range(NODES))
    draw = random.Random(5)
    for _ in range(6 * NODES):
        graph.add_edge(int(NODES * draw.random() ** 2), draw.randrange(NODES), w=draw.randrange(20))
    return load(NODES, list(graph.edges(data="w"))), graph


def operators(db, query):
    return {row[1].strip() for row in db.execute("EXPLAIN " + query).fetchall()}


def test_reach_from_many_sources(graphs):
    db, graph = graphs
    query = "MATCH p = ANY SHORTEST (a WHERE a.id < 150)->*(b) RETURN a.id, count(*), sum(path_length(p))"
    lengths = {source: nx.single_source_shortest_path_length(graph, source) for source in range(150)}
    assert set(db.execute(query).fetchall()) == {(a, len(own), sum(own.values())) for a, own in lengths.items()}
    assert "Reach" in operators(db, query)


@pytest.mark.parametrize("source", [0, 7, 900])
def test_cheapest_from_one_source_and_between_two(graphs, source):
    db, graph = graphs
    expected = nx.single_source_dijkstra_path_length(graph, source, weight="w")
    query = (
        "MATCH ANY CHEAPEST ({id: $a})-[e COST e.w]->*(b FILTER) LET total = coalesce(sum(e.w), 0) RETURN b.id, total"
    )
    assert dict(db.execute(query.replace("FILTER", ""), {"a": source}).fetchall()) == expected
    for target in list(expected)[::200]:
        found = db.execute(query.replace("FILTER", "{id: $b}"), {"a": source, "b": target}).fetchall()
        assert found == [(target, expected[target])]


def test_all_shortest_and_the_next_shortest(graphs):
    db, graph = graphs
    pair = "({id: 3})->+({id: 2000}) RETURN [n IN nodes(p) | n.id]"
    found = db.execute("MATCH p = ALL SHORTEST " + pair).fetchall()
    assert sorted(row[0] for row in found) == sorted(nx.all_shortest_paths(graph, 3, 2000))
    assert "MeetPaths" in operators(db, "MATCH p = ALL SHORTEST " + pair)
    found = db.execute("MATCH p = CHEAPEST 12 ACYCLIC " + pair.replace("->", "-[e COST e.w]->")).fetchall()
    best = itertools.islice(nx.shortest_simple_paths(graph, 3, 2000, weight="w"), 12)
    costs = [nx.path_weight(graph, path, "w") for path in best]
    assert sorted(nx.path_weight(graph, row[0], "w") for row in found) == costs


def test_a_limit_stops_listing_for_each_row(graphs):
    db, _ = graphs
    query = "MATCH (a WHERE a.id < 50) CALL (a) { MATCH p = (a)-{12}(b) RETURN p LIMIT 3 } RETURN count(p)"
    assert db.execute(query).fetchall() == [(150,)]


@pytest.mark.parametrize("prefix", ["", "TRAIL", "ACYCLIC", "ANY SHORTEST", "ALL SHORTEST", "ANY CHEAPEST"])
def test_a_long_chain(prefix):
    length = 30_000
    db = load(length + 1, [(i, i + 1, 1) for i in range(length)])
    query = f"MATCH p = {prefix} ({{id: 0}})-[COST 1]->+(b) RETURN count(*), max(path_length(p))"
    assert db.execute(query).fetchall() == [(length, length)]


def test_a_bound_edge_finds_its_ends_without_a_scan(graphs):
    db, graph = graphs
    query = "MATCH ({id: 0})-[e]->() ORDER BY e.w LIMIT 1000 MATCH (x)-[e]->(y) RETURN x.id, y.id"
    assert sorted(db.execute(query).fetchall()) == sorted(graph.out_edges(0))
    assert "Scan" not in operators(db, query)


@pytest.mark.parametrize(
    ("after", "inside"),
    [
        ("-[e]-{1,9}(b) WHERE all(x IN e WHERE x.w < 1)", "-[e WHERE e.w < 1]-{1,9}(b)"),
        ("-[e]-{1,9}(b) WHERE b.id > 5 AND none(x IN edges(p) WHERE x.w > 0)", "-[{w: 0}]-{1,9}(b WHERE b.id > 5)"),
        ("-{1,9}(b) WHERE all(n IN nodes(p) WHERE n.id < 40)", "(-(n WHERE n.id < 40)){1,9}(b)"),
        ("-+(b) WHERE path_length(p) < 3", "-{1,2}(b)"),
    ],
)
def test_a_condition_after_the_pattern_prunes_the_search(graphs, after, inside):
    db, _ = graphs
    count = "MATCH p = TRAIL ({{id: 0}}){} RETURN count(*)".format
    assert db.execute(count(after)).fetchall() == db.execute(count(inside)).fetchall() != [(0,)]


def test_the_first_trail_to_a_target_comes_soon(graphs):
    db, graph = graphs
    [(length,)] = db.execute("MATCH p = TRAIL ({id: 3})->+({id: 2000}) RETURN path_length(p) LIMIT 1").fetchall()
    assert length < 2 * nx.shortest_path_length(graph, 3, 2000)


def test_a_node_inside_a_link_serves_a_later_match():
    db = sheafdb.connect()
    db.execute("INSERT (:A {id: 1})-[:E]->(:B {id: 2})-[:E]->(:C {id: 3})")
    assert db.execute("MATCH ANY (:A)->(m)->+() MATCH (m)->(n) RETURN n.id").fetchall() == [(3,)]
    assert db.execute("MATCH (:A)(->(m))? MATCH (m:B) RETURN m.id").fetchall() == [(2,)]
    assert db.execute("MATCH (:A)(->(m))? MATCH (m:C) RETURN m.id").fetchall() == []
