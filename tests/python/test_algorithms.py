"""The native algorithms against NetworkX, on untidy graphs in each state of storage."""

import collections
import contextlib
import itertools
import math
import random
import threading
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb

AS20 = Path(__file__).parents[3] / "shared" / "data" / "snap-as20" / "as20graph.txt"
Edge = collections.namedtuple("Edge", "id src dst w label")


def load(nodes, sources, targets, weights=None, **settings):
    db = sheafdb.connect(**{"threads": 2} | settings)
    db.execute("COPY NODES V FROM $t KEY id", {"t": pa.table({"id": nodes})})
    columns = {"src": sources, "dst": targets} | ({} if weights is None else {"w": weights})
    db.execute("COPY EDGES E FROM $t SOURCE V(src) DESTINATION V(dst)", {"t": pa.table(columns)})
    return db


def load_graph(graph, **settings):
    return load(list(graph), *zip(*graph.edges(), strict=True), **settings)


def by_node(db, name, column, **options):
    query = f"CALL algo.{name}($options) YIELD node, {column} RETURN node.id, {column}"
    rows = db.execute(query, {"options": options or None}).fetchall()
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def groups(labels):
    found = collections.defaultdict(set)
    for node, label in labels.items():
        found[label].add(node)
    assert sorted(found) == list(range(len(found)))
    return {frozenset(group) for group in found.values()}


@dataclass
class Case:
    """A database, and the nodes and edges that the options choose from it. Edges labelled U have no direction."""

    db: object
    options: dict
    nodes: list
    edges: list

    def run(self, name, column, **options):
        return by_node(self.db, name, column, **self.options, **options)

    def graph(self, direction="out"):
        """Parallel edges count as the lightest."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for edge in sorted(self.edges, key=lambda edge: -edge.w):
            if direction != "in" or edge.label == "U":
                graph.add_edge(edge.src, edge.dst, w=edge.w)
            if direction != "out" or edge.label == "U":
                graph.add_edge(edge.dst, edge.src, w=edge.w)
        return graph

    def loopless(self, direction):
        graph = self.graph(direction)
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        return graph

    def simple(self):
        return nx.Graph(self.loopless("both"))

    def multigraph(self):
        graph = nx.MultiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((edge.src, edge.dst, {"w": edge.w}) for edge in self.edges)
        return graph


def add_tables(db, labels, edges, folder):
    """Copies them in, or with a folder makes a virtual graph."""
    parts = [
        (f"NODES {label}", pa.table({"id": [node for node in labels if labels[node] == {label}]}), "KEY id")
        for label in sorted(set.union(*labels.values()))
    ]
    tables = collections.defaultdict(list)
    for edge in edges:
        tables[edge.label, min(labels[edge.src]), min(labels[edge.dst])].append(edge._asdict())
    for (label, source, target), rows in tables.items():
        kind = "UNDIRECTED EDGES" if label == "U" else "EDGES"
        table = pa.Table.from_pylist(rows).drop_columns("label")
        parts.append((f"{kind} {label}", table, f"SOURCE {source}(src) DESTINATION {target}(dst)"))
    if folder is None:
        for head, table, tail in parts:
            db.execute(f"COPY {head} FROM $t {tail}", {"t": table})
        return
    for number, (_, table, _) in enumerate(parts):
        pq.write_table(table, folder / f"{number}.parquet")
    body = ", ".join(f"{head} FROM '{folder}/{i}.parquet' {tail}" for i, (head, _, tail) in enumerate(parts))
    db.execute(f"CREATE VIRTUAL GRAPH g {{ {body} }}")
    db.execute("SESSION SET GRAPH g")


def change(db, labels, edges, draw):
    for node in draw.sample(sorted(labels), 8):
        db.execute("MATCH (n {id: $id}) DETACH DELETE n", {"id": node})
        del labels[node]
    gone = {edge.id for edge in draw.sample(edges, 20)}
    db.execute("MATCH ()-[e]-() WHERE e.id IN $ids DELETE e", {"ids": list(gone)})
    edges[:] = [edge for edge in edges if edge.id not in gone and edge.src in labels and edge.dst in labels]
    for node in range(500, 505):
        db.execute("INSERT (:A {id: $id})", {"id": node})
        labels[node] = {"A"}
    for number in range(1000, 1025):
        edges.append(Edge(number, *draw.choices(sorted(labels), k=2), draw.randint(1, 4), "E"))
        query = "MATCH (a {id: $src}), (b {id: $dst}) INSERT (a)-[:E {id: $id, w: $w}]->(b)"
        db.execute(query, {name: value for name, value in edges[-1]._asdict().items() if name != "label"})
    for node in draw.sample(sorted(labels), 10):
        db.execute(f"MATCH (n {{id: {node}}}) {'REMOVE' if 'A' in labels[node] else 'SET'} n:A")
        labels[node] ^= {"A"}
    for index in draw.sample([i for i, edge in enumerate(edges) if edge.label != "U"], 30):
        old, new = ("E", "F") if edges[index].label == "E" else ("F", "E")
        db.execute(f"MATCH ()-[e {{id: {edges[index].id}}}]->() REMOVE e:{old} SET e:{new}")
        edges[index] = edges[index]._replace(label=new)


CASES = {
    "one table": ("A", "E", {}),
    "undirected": ("A", "U", {}),
    "several tables": ("AAB", "EEEFU", {}),
    "chosen labels": ("ABBC", "EEFU", {"nodes": ["B", "C"], "edges": ["E", "U"]}),
    "one table of several": ("AAB", "EEF", {"nodes": "A", "edges": "E"}),
    "changed": ("AAB", "EEEFU", {}),
    "changed labels": ("AAB", "EEEF", {"nodes": "A", "edges": "E"}),
    "changed, uncommitted": ("A", "E", {"edges": "E"}),
    "changed, checkpointed": ("A", "EEEF", {"nodes": "A", "edges": "E"}),
    "virtual": ("A", "E", {}),
    "virtual tables": ("AAB", "EF", {"edges": ["E", "F"]}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    name = request.param
    node_labels, edge_labels, options = CASES[name]
    draw = random.Random(name)
    labels = {node: {draw.choice(node_labels)} for node in draw.sample(range(80), 80)}
    # Node 0 is a hub, and the last few nodes have no edges.
    ends = [(int(74 * draw.random() ** 3), draw.randrange(74))[:: draw.choice((1, 1, -1))] for _ in range(210)]
    ends += draw.sample(ends, 20) + [(node, node) for node in draw.sample(range(76), 6)]
    edges = [Edge(i, *pair, draw.randint(1, 4), draw.choice(edge_labels)) for i, pair in enumerate(ends)]
    folder = tmp_path_factory.mktemp("graph")
    with contextlib.ExitStack() as stack:
        db = stack.enter_context(sheafdb.connect(folder / "db" if "checkpointed" in name else None, threads=2))
        add_tables(db, labels, edges, folder if "virtual" in name else None)
        if "uncommitted" in name:
            stack.enter_context(db.transaction())
        if "changed" in name:
            change(db, labels, edges, draw)
        if "checkpointed" in name:
            db.execute("CHECKPOINT")
        if "tables" in name:
            db.execute("SESSION SET OPTION batch_size = 7")
        nodes = [node for node in labels if "nodes" not in options or labels[node] & set(options["nodes"])]
        edges = [
            edge for edge in edges if edge.label in options.get("edges", "EFU") and {edge.src, edge.dst} <= set(nodes)
        ]
        yield Case(db, options, nodes, edges)


def test_strong_components(case):
    assert groups(case.run("scc", "component")) == set(map(frozenset, nx.strongly_connected_components(case.graph())))


def test_triangles_and_cores(case):
    simple = case.simple()
    assert case.run("triangles", "triangles") == nx.triangles(simple)
    assert case.run("clustering_coefficient", "coefficient") == pytest.approx(nx.clustering(simple))
    assert case.run("kcore", "core") == nx.core_number(simple)


def test_directed_clustering(case):
    simple, directed = case.simple(), case.loopless("out")
    expected = {
        node: directed.subgraph(simple[node]).number_of_edges() / max(degree * (degree - 1), 1)
        for node, degree in simple.degree
    }
    assert case.run("clustering_coefficient", "coefficient", directed=True) == pytest.approx(expected)


@pytest.mark.parametrize(("direction", "weight"), [("out", None), ("both", None), ("in", "w"), ("both", "w")])
def test_betweenness(case, direction, weight):
    graph = case.graph(direction)
    if direction == "both" or all(edge.label == "U" for edge in case.edges):
        graph = nx.Graph(graph)
    normalized = direction == "in"
    found = case.run("betweenness", "score", direction=direction, weight=weight, normalized=normalized)
    assert found == pytest.approx(nx.betweenness_centrality(graph, weight=weight, normalized=normalized), rel=1e-12)


@pytest.mark.parametrize("direction", ["both", "out"])
def test_jaccard(case, direction):
    neighbors = {node: set(others) for node, others in case.loopless(direction).adjacency()}
    expected = {
        (a, b): len(neighbors[a] & neighbors[b]) / max(len(neighbors[a] | neighbors[b]), 1)
        for a, b in itertools.product(neighbors, repeat=2)
    }
    options = case.options | {"direction": direction}
    query = "MATCH (a), (b) CALL algo.jaccard(a, b, $options) YIELD similarity RETURN a.id, b.id, similarity"
    rows = case.db.execute(query, {"options": options}).fetchall()
    assert {(a, b): similarity for a, b, similarity in rows if similarity is not None} == expected

    query = "CALL algo.jaccard_top($options) YIELD node, other, similarity RETURN node.id, other.id, similarity"
    best = collections.defaultdict(list)
    for node, other, similarity in case.db.execute(query, {"options": options | {"top": 3}}).fetchall():
        assert node != other
        assert similarity == expected[node, other]
        best[node].append(similarity)
    for node in neighbors:
        others = [expected[node, other] for other in neighbors if other != node and expected[node, other]]
        assert best[node] == sorted(others, reverse=True)[:3]


@pytest.mark.parametrize(("weight", "resolution"), [(None, 1), ("w", 1.5)])
@pytest.mark.parametrize("name", ["louvain", "leiden"])
def test_communities(case, name, weight, resolution):
    graph = case.multigraph()
    settings = {"weight": weight, "resolution": resolution}
    found = groups(case.run(name, "community", **settings))
    theirs = nx.community.louvain_communities(graph, seed=1, **settings)
    assert (
        nx.community.modularity(graph, found, **settings) > nx.community.modularity(graph, theirs, **settings) - 0.025
    )
    assert name == "louvain" or all(nx.is_connected(graph.subgraph(group)) for group in found)


@pytest.mark.parametrize(("direction", "weight"), [("out", None), ("in", "w"), ("both", "w")])
def test_walks_follow_edges_until_there_is_none(case, direction, weight):
    graph = case.graph(direction)
    given = {"options": case.options | {"direction": direction, "weight": weight, "steps": 5, "walks": 3, "seed": 2}}
    ending = "RETURN node.id, [n IN walk | n.id]"
    rows = case.db.execute(f"CALL algo.random_walks($options) YIELD node, walk {ending}", given).fetchall()
    assert sorted(node for node, _ in rows) == sorted(case.nodes * 3)
    for node, walk in rows:
        assert walk[0] == node
        assert nx.is_path(graph, walk)
        assert len(walk) == 6 or (len(walk) < 6 and not graph[walk[-1]])
    each = case.db.execute(f"MATCH (node) CALL algo.random_walk(node, $options) YIELD walk {ending}", given).fetchall()
    assert sorted(each) == sorted(rows)


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, {1: 0.5, 2: 0.25, 3: 0.25}),
        ({"weight": "w"}, {1: 0.3, 2: 0.7}),
        ({"direction": "both"}, {1: 0.4, 2: 0.2, 3: 0.2, 4: 0.2}),
        ({"direction": "both", "weight": "w"}, {1: 0.15, 2: 0.35, 4: 0.5}),
    ],
)
def test_walks_choose_edges_by_weight(options, shares):
    db = load(range(5), [0, 0, 0, 0, 4], [1, 1, 2, 3, 0], [1, 2, 7, 0, 10])
    query = "MATCH (s {id: 0}) CALL algo.random_walk(s, $options) YIELD walk RETURN walk[1].id, count(*) / 20000e0"
    found = db.execute(query, {"options": options | {"steps": 1, "walks": 20000}}).fetchall()
    assert dict(found) == pytest.approx(shares, abs=0.015)


def test_topological_sort():
    draw = random.Random(3)
    order = draw.sample(range(5000), 5000)
    edges = [(order[a], order[b]) for a, b in (sorted(draw.sample(range(4900), 2)) for _ in range(9000))]
    graph = nx.MultiDiGraph(edges + edges[:50])
    graph.add_nodes_from(order)
    db = load_graph(graph, threads=4)
    for direction, expected in (("out", graph), ("in", graph.reverse())):
        depths = {node: depth for depth, nodes in enumerate(nx.topological_generations(expected)) for node in nodes}
        assert by_node(db, "topological_sort", "depth", direction=direction) == depths
        positions = by_node(db, "topological_sort", "position", direction=direction)
        assert list(positions.values()) == list(range(5000))
        assert all(positions[a] < positions[b] for a, b in expected.edges())


@pytest.mark.parametrize(
    ("pattern", "length"),
    [("(a)-[:E]->()-[:E]->()-[:E]->(a)-[:E]->()", "3 edges"), ("(a)-[:E]->(a)", "one edge"), ("()~[:E]~()", "2 edges")],
)
def test_a_cycle_has_no_topological_order(db, pattern, length):
    db.execute(f"INSERT (:First)<-[:E]-(:Second), {pattern}")
    with pytest.raises(sheafdb.Error, match=f"has a cycle of {length}"):
        db.execute("CALL algo.topological_sort()")


@pytest.fixture(scope="module")
def large():
    """Large enough for many tasks and waves: 200 planted groups, with hubs."""
    draw = np.random.default_rng(1)
    sources = (20000 * draw.random(120000) ** 2).astype(np.int64)
    near = draw.integers(100, size=len(sources)) * 200 + sources % 200
    targets = np.where(draw.random(len(sources)) < 0.7, near, (20000 * draw.random(len(sources)) ** 4).astype(np.int64))
    return np.arange(20000), sources, targets, draw.random(len(sources)) + 0.01


def test_a_large_graph_agrees_with_igraph(large):
    igraph = pytest.importorskip("igraph")
    nodes, sources, targets, weights = large
    db = load(*large, threads=4)
    graph = igraph.Graph(len(nodes), list(zip(sources.tolist(), targets.tolist(), strict=True)), directed=True)
    assert groups(by_node(db, "scc", "component")) == set(map(frozenset, graph.connected_components()))
    graph.to_undirected("each")
    simple = graph.copy().simplify()
    assert list(by_node(db, "kcore", "core").values()) == simple.coreness()
    expected = simple.transitivity_local_undirected(mode="zero")
    assert list(by_node(db, "clustering_coefficient", "coefficient").values()) == pytest.approx(expected)
    planted = graph.modularity((nodes % 200).tolist(), weights.tolist())
    for name in ("louvain", "leiden"):
        labels = list(by_node(db, name, "community", weight="w").values())
        assert graph.modularity(labels, weights.tolist()) > planted
    inside = [i for i, (a, b) in enumerate(graph.get_edgelist()) if labels[a] == labels[b]]
    assert len(graph.subgraph_edges(inside, delete_vertices=False).connected_components()) == len(set(labels))


@pytest.mark.parametrize(
    "call",
    [
        "louvain({weight: 'w', seed: $seed})",
        "leiden({seed: $seed})",
        "betweenness({samples: 12, seed: $seed})",
        "betweenness({samples: 6, weight: 'w', seed: $seed})",
        "random_walks({steps: 2, weight: 'w', seed: $seed})",
    ],
)
def test_only_the_seed_changes_a_result(large, call):
    def run(threads, seed):
        with load(*large, threads=threads) as db:
            return db.execute(f"CALL algo.{call}", {"seed": seed}).to_arrow()

    assert run(1, 5) == run(4, 5) != run(4, 6)


def test_sampled_betweenness_estimates_the_exact_scores():
    db = load_graph(nx.barabasi_albert_graph(1000, 3, seed=1))
    exact = by_node(db, "betweenness", "score", direction="both")
    assert by_node(db, "betweenness", "score", direction="both", samples=5000) == exact
    sampled = by_node(db, "betweenness", "score", direction="both", samples=300)
    assert sampled != exact
    assert sum(sampled.values()) == pytest.approx(sum(exact.values()), rel=0.05)


def test_betweenness_with_more_paths_than_a_float_can_count():
    """A chain of 1,100 diamonds has 2^1100 shortest paths."""
    edges = [(3 * i + a, 3 * i + b) for i in range(1100) for a, b in ((0, 1), (0, 2), (1, 3), (2, 3))]
    scores = by_node(load_graph(nx.DiGraph(edges)), "betweenness", "score")
    for i in range(1100):
        assert scores[3 * i] == pytest.approx(3 * i * (3300 - 3 * i))
        assert scores[3 * i + 1] == pytest.approx((3 * i + 1) * (3298 - 3 * i) / 2)


def test_short_lists():
    graph = nx.convert_node_labels_to_integers(
        nx.disjoint_union(nx.triangular_lattice_graph(9, 9), nx.complete_graph(17))
    )
    both_ways = nx.MultiDiGraph(nx.DiGraph(graph))
    repeated, looped = both_ways.copy(), both_ways.copy()
    last = len(graph) - 1
    repeated.add_edges_from([(last, last - 1), (last - 1, last)])
    looped.add_edge(last, last)
    for stored in (graph, both_ways, repeated, looped):
        assert by_node(load_graph(stored), "triangles", "triangles") == nx.triangles(graph)


def test_hubs():
    graph = nx.powerlaw_cluster_graph(1500, 15, 0.5, seed=1)
    db = load_graph(graph)
    assert by_node(db, "triangles", "triangles") == nx.triangles(graph)
    query = "MATCH (a)->(b) CALL algo.jaccard(b, a) YIELD similarity RETURN a.id, b.id, similarity"
    assert set(db.execute(query).fetchall()) == set(nx.jaccard_coefficient(graph, graph.edges))


def test_long_paths_need_no_stack():
    size = 300_000
    nodes = np.arange(size)
    db = load(nodes, nodes[:-1], nodes[1:])
    assert db.execute("CALL algo.scc() YIELD component RETURN max(component)").fetchall() == [(size - 1,)]
    assert db.execute("CALL algo.topological_sort() YIELD depth RETURN max(depth)").fetchall() == [(size - 1,)]
    assert db.execute("CALL algo.kcore() YIELD core RETURN sum(core)").fetchall() == [(size,)]
    # Each node has exactly one edge, which is stored without offsets.
    rings = load(nodes, nodes, np.where(nodes % 100_000 == 99_999, nodes - 99_999, nodes + 1))
    assert rings.execute("CALL algo.scc() YIELD component RETURN max(component)").fetchall() == [(2,)]


@pytest.mark.skipif(not AS20.exists(), reason="../shared/data is missing")
def test_the_published_triangles_of_as20():
    pairs = np.loadtxt(AS20, dtype=np.int64)
    db = load(np.unique(pairs), pairs[:, 0].copy(), pairs[:, 1].copy())
    query = "CALL algo.triangles({edges: 'E'}) YIELD triangles RETURN count(*), sum(triangles) / 3"
    assert db.execute(query).fetchall() == [(6474, 6584)]


WHOLE_GRAPH = "scc louvain leiden triangles clustering_coefficient kcore betweenness topological_sort random_walks"


@pytest.mark.parametrize("name", WHOLE_GRAPH.split())
def test_graphs_without_nodes_or_edges(db, name):
    query = f"CALL algo.{name}() YIELD node RETURN count(*)"
    assert db.execute(query).fetchall() == [(0,)]
    db.execute("INSERT (:A), (:A), ()")
    assert db.execute(query).fetchall() == [(3,)]
    assert db.execute(query.replace("()", "({nodes: []})")).fetchall() == [(0,)]


def test_options_may_differ_by_row(db):
    db.execute("INSERT (a:A)-[:E]->(b:A)-[:E]->(c:A)-[:E]->(a), (a)-[:F]->(b)")
    query = """FOR label IN ['E', 'E', 'F', 'E', NULL] WITH OFFSET i
               CALL algo.kcore({edges: label}) YIELD core RETURN i, sum(core) ORDER BY i"""
    assert db.execute(query).fetchall() == [(0, 6), (1, 6), (2, 2), (3, 6), (4, 6)]


def test_null_nodes(social):
    start = "OPTIONAL MATCH (a {id: 99}) MATCH (b {id: 1})"
    assert social.execute(f"{start} CALL algo.jaccard(a, b) YIELD similarity RETURN similarity").fetchall() == [(None,)]
    assert social.execute(f"{start} CALL algo.random_walk(a) YIELD walk RETURN walk").fetchall() == []


@pytest.mark.parametrize(
    ("call", "gqlstatus", "words"),
    [
        ("scc('KNOWS')", "22G03", "must be a record, not 'KNOWS'"),
        ("scc({edge: 'KNOWS'})", "42002", "did you mean 'edges'"),
        ("triangles({weight: 'since'})", "42002", "the options are edges, nodes"),
        ("scc({edges: 'KNOWS', EDGES: 'KNOWS'})", "42000", "given twice"),
        ("scc({edges: 'KNOW'})", "42002", "did you mean 'KNOWS'"),
        ("scc({nodes: ['Person', 'KNOWS']})", "42002", "no nodes have the label 'KNOWS'"),
        ("scc({nodes: 1})", "22000", "a label or a list of labels, not 1"),
        ("louvain({weight: 'sinse'})", "42002", "did you mean 'since'"),
        ("louvain({resolution: -1})", "22000", "at least 0, not -1"),
        ("leiden({seed: 1.5})", "22000", "integer, not 1.5"),
        ("betweenness({direction: 'up'})", "22000", "'out', 'in' or 'both', not 'up'"),
        ("betweenness({samples: 0})", "22000", "at least 1, not 0"),
        ("betweenness({normalized: 1})", "22000", "TRUE or FALSE"),
        ("topological_sort({direction: 'both'})", "22000", "'out' or 'in'"),
        ("random_walks({steps: 1000000000})", "22000", "from 0 to 100000000"),
        ("jaccard_top({top: 0})", "22000", "from 1 to 1000000"),
    ],
)
def test_bad_options(social, call, gqlstatus, words):
    with pytest.raises(sheafdb.Error, match=words) as raised:
        social.execute(f"CALL algo.{call}")
    assert raised.value.gqlstatus == gqlstatus


@pytest.mark.parametrize(
    ("name", "weight", "words"),
    [
        ("louvain", None, "'w' of an edge labelled E is NULL"),
        ("leiden", -1, "is -1"),
        ("random_walks", math.nan, "is (?i:nan)"),
        ("random_walks", math.inf, "is (?i:inf)"),
        ("louvain", "heavy", "is of type STRING"),
        ("louvain", 1e308, "too large"),
        ("betweenness", 0, "above 0"),
    ],
)
def test_bad_weights(db, name, weight, words):
    db.execute("INSERT ()-[:E {w: 1}]->()-[:E {w: $w}]->()", {"w": weight})
    with pytest.raises(sheafdb.Error, match=words):
        db.execute(f"CALL algo.{name}({{weight: 'w'}})")


@pytest.mark.parametrize("call", ["betweenness()", "betweenness({weight: 'w'})", "random_walks({walks: 1000000000})"])
def test_cancellation_and_timeout(large, call):
    db = load(*large)
    query = f"CALL algo.{call} YIELD node RETURN count(*)"
    timer = threading.Timer(0.1, db.interrupt)
    timer.start()
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(query)
    timer.join()
    assert raised.value.gqlstatus == "57000"
    db.execute("SESSION SET OPTION timeout_ms = 50")
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(query)
    assert raised.value.gqlstatus == "57001"


def test_a_limit_stops_walks(large):
    query = "CALL algo.random_walks({walks: 1000000000}) YIELD node RETURN node.id LIMIT 2"
    assert load(*large, memory_limit="256MB").execute(query).fetchall() == [(0,), (0,)]


def test_the_memory_limit_fails_only_the_statement(tmp_path):
    nodes = np.arange(500_000)
    with sheafdb.connect(tmp_path / "db") as db:
        db.execute("COPY NODES V FROM $t KEY id", {"t": pa.table({"id": nodes})})
        edges = pa.table({"src": nodes, "dst": nodes // 2})
        db.execute("COPY EDGES E FROM $t SOURCE V(src) DESTINATION V(dst)", {"t": edges})
    with sheafdb.connect(tmp_path / "db", threads=2, memory_limit="16MB") as db:
        for name in ("leiden", "betweenness"):
            with pytest.raises(sheafdb.Error) as raised:
                db.execute(f"CALL algo.{name}() YIELD node RETURN count(*)")
            assert raised.value.gqlstatus == "53000"
        assert db.execute("CALL algo.scc() YIELD component RETURN max(component)").fetchall() == [(499_999,)]


def test_results_are_joined_by_hashing(db):
    db.execute("INSERT (:V)-[:E]->(:V)")
    plan = db.execute(
        "EXPLAIN CALL algo.wcc() YIELD node, component CALL algo.pagerank() YIELD node AS b, score "
        "CALL algo.kcore() YIELD node AS c, core FILTER core * 2 > 0 AND b = node AND c = node RETURN component, score"
    ).fetchall()
    assert [line[1] for line in plan].count("HashJoin") == 2
