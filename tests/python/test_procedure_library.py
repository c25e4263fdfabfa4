"""The algorithms that are written in the procedure language agree with NetworkX, or with their definitions."""

import random
from collections import Counter

import networkx as nx
import pytest

import sheafdb
from procedure_graphs import STATES, held, random_graph
from random_lake import seeds

FILTERS = [{}, {"edges": "E"}, {"nodes": "A"}, {"nodes": ["A", "N"], "edges": "E"}]


def as_networkx(graph, options):
    """An arc for each way in which an edge is followed. A loop is followed once."""

    def chosen(element, option):
        names = options.get(option, element.labels)
        return not set(element.labels).isdisjoint([names] if isinstance(names, str) else names)

    arcs = nx.MultiDiGraph()
    arcs.add_nodes_from(node.properties["id"] for node in graph.nodes if chosen(node, "nodes"))
    for edge in graph.edges:
        if chosen(edge, "edges") and chosen(edge.source, "nodes") and chosen(edge.target, "nodes"):
            ends = edge.source.properties["id"], edge.target.properties["id"]
            ways = {"out": {ends}, "in": {ends[::-1]}, "both": {ends, ends[::-1]}}
            arcs.add_edges_from(ways[options["direction"] if edge.directed else "both"], **edge.properties)
    return arcs


def by_id(db, call, column, parameters):
    rows = db.execute(f"{call} YIELD node, {column} RETURN node.id, {column}", parameters).fetchall()
    assert len(rows) == len(dict(rows))
    return dict(rows)


@pytest.fixture(params=seeds(10))
def cases(request, tmp_path):
    """For each direction: a connection, options, and the graph that they select."""
    rng = random.Random(request.param)
    graph = random_graph(rng, sizes=(20, 70, 300))
    with held(graph, STATES[request.param % len(STATES)], rng, tmp_path) as db:
        db.execute(f"SESSION SET OPTION eager_parallelism = {request.param % 2 == 0}")
        db.execute(f"SESSION SET OPTION batch_size = {rng.choice([7, 4096])}")
        options = [rng.choice(FILTERS) | {"direction": direction} for direction in ("out", "in", "both")]
        yield [(db, each, as_networkx(graph, each)) for each in options]


def busiest(arcs, count=1):
    return sorted(arcs, key=arcs.out_degree, reverse=True)[:count]


def test_searches(cases):
    for db, options, arcs in cases:
        for source in [*busiest(arcs), min(arcs)]:
            start = f"MATCH (s:N {{id: {source}}})"
            depths = by_id(db, f"{start} CALL algo.bfs(s, $options)", "depth", {"options": options})
            assert depths == nx.single_source_shortest_path_length(arcs, source)
            for weight in ("c", "k"):
                call, parameters = (
                    f"{start} CALL algo.shortest_paths(s, $options)",
                    {"options": options | {"weight": weight}},
                )
                expected = nx.single_source_dijkstra_path_length(arcs, source, weight=weight)
                assert by_id(db, call, "distance", parameters) == expected


def test_pagerank(cases):
    """With NetworkX's own iteration in Python, since its usual one needs SciPy."""
    pagerank = nx.algorithms.link_analysis.pagerank_alg._pagerank_python
    for (db, options, arcs), weight, sources in zip(cases, [None, "c", "k"], [0, 2, 0], strict=True):
        chosen = busiest(arcs, sources)
        expected = pagerank(arcs, 0.6, dict.fromkeys(chosen, 1) or None, tol=1e-13, weight=weight or "no weight")
        given = options | {"damping": 0.6, "iterations": 200, "tolerance": 1e-12, "weight": weight}
        starts = "COLLECT { MATCH (s:N) WHERE s.id IN $ids RETURN s }" if chosen else "null"
        call = f"CALL algo.pagerank({{{', '.join(f'{name}: ${name}' for name in given)}, sources: {starts}}})"
        assert by_id(db, call, "score", given | {"ids": chosen}) == pytest.approx(expected, abs=1e-9)


def test_weak_components(cases):
    for db, options, arcs in cases:
        filters = {name: value for name, value in options.items() if name != "direction"}
        members = {}
        for node, component in by_id(db, "CALL algo.wcc($options)", "component", {"options": filters}).items():
            members.setdefault(component, set()).add(node)
        assert sorted(members.values(), key=min) == sorted(nx.weakly_connected_components(arcs), key=min)


def test_label_propagation(cases):
    """All nodes at once take the commonest label among their neighbours, and the least on a tie."""
    for db, options, arcs in cases:
        if options["direction"] == "both":
            labels = {node: node for node in arcs}
            for _ in range(4):
                votes = {node: Counter(labels[other] for other, _ in arcs.in_edges(node)) for node in arcs}
                labels = {node: max(sorted(each), key=each.get, default=labels[node]) for node, each in votes.items()}
            given = {"options": options | {"iterations": 4, "initial": "id"}}
            assert by_id(db, "CALL algo.label_propagation($options)", "community", given) == labels


@pytest.mark.parametrize(
    ("longest", "first", "step"),
    [
        (8, 0, 1),
        (12, -5, 3),
        (16, -(2**63), 1),
        (16, 2**63 - 1, -1),
        (17, 0, 1),
        (16, 0, 2**24),
        (16, -(2**63), 2**61),
    ],
)
def test_votes_of_few_neighbours(longest, first, step):
    """Short lists of labels that lie close together have a loop of their own. These are at its limits, and past."""
    rng = random.Random(longest)
    labels = [first + step * rng.randrange(6) for _ in range(301)]
    voters = [rng.sample(range(node), rng.randint(0, min(node, longest))) for node in range(len(labels))]
    with sheafdb.connect() as db:
        db.execute("FOR label IN $labels WITH OFFSET id INSERT (:V {id: id, label: label})", {"labels": labels})
        edges = [[other, node] for node, others in enumerate(voters) for other in others]
        insert = "FOR ends IN $edges MATCH (s:V {id: ends[0]}), (t:V {id: ends[1]}) INSERT (s)-[:E]->(t)"
        db.execute(insert, {"edges": edges})
        call = "CALL algo.label_propagation({direction: 'out', iterations: 1, initial: 'label'})"
        votes = [Counter(labels[other] for other in others) for others in voters]
        expected = [max(sorted(each), key=each.get, default=label) for each, label in zip(votes, labels, strict=True)]
        assert by_id(db, call, "community", {}) == dict(enumerate(expected))
