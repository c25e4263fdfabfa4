"""Random graphs for tests of procedures, as Python objects and in each state in which Sheaf can hold them."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa

import sheafdb

NODE_SCHEMA = pa.schema({"id": pa.int64(), "k": pa.int64(), "x": pa.int64(), "r": pa.float64(), "name": pa.string()})
EDGE_SCHEMA = pa.schema(
    {"src": pa.int64(), "dst": pa.int64(), "id": pa.int64(), "k": pa.int64(), "w": pa.int64(), "c": pa.float64()}
)
STATES = ("loaded", "changed", "reopened", "uncommitted", "virtual")


@dataclass(eq=False)
class Node:
    labels: tuple
    properties: dict


@dataclass(eq=False)
class Edge:
    labels: tuple
    properties: dict
    source: Node
    target: Node

    @property
    def directed(self):
        return self.labels != ("U",)


@dataclass
class Graph:
    """Every node is an N, and an A, a B or both. Edges are E, F or the undirected U. x, r, name and w have nulls."""

    nodes: list
    edges: list


def sometimes_null(rng, value):
    return None if rng.random() < 0.2 else value


def random_node(rng, number, labels):
    nullable = {"x": rng.randint(-3, 6), "r": rng.randint(-8, 20) / 4, "name": rng.choice(["", "a", "b", "long" * 5])}
    values = {name: sometimes_null(rng, value) for name, value in nullable.items()}
    return Node(labels, {"id": number, "k": rng.randint(0, 4), **values})


def random_edge(rng, number, label, source, target):
    values = {"k": rng.randint(0, 9), "w": sometimes_null(rng, rng.randint(-2, 5)), "c": rng.randint(1, 40) / 8}
    return Edge((label,), {"id": number, **values}, source, target)


def random_graph(rng, sizes=(2, 7, 20, 64, 70, 150)):
    """With loops, parallel edges, hubs, chains and isolated nodes. Half have one table of each, as fast paths like."""
    size, plain = rng.choice(sizes), rng.random() < 0.5
    tables = [("N", "A")] if plain else [("N", "A"), ("N", "B"), ("N", "A", "B")]
    labels = "E" if plain else rng.choice(["E", "EF", "EEFU"])
    nodes = [random_node(rng, number, rng.choice(tables)) for number in range(size)]
    rng.shuffle(nodes)
    hub, pairs = rng.choice(nodes), []
    for _ in range(max(3, int(size * rng.choice([0.6, 1.2, 3])))):
        place, other, shape = rng.randrange(size), rng.choice(nodes), rng.random()
        if shape < 0.05:
            pairs.append((other, other))
        elif shape < 0.15 and pairs:
            pairs.append(rng.choice(pairs)[:: rng.choice([1, -1])])
        elif shape < 0.35:
            pairs.append((hub, other)[:: rng.choice([1, -1])])
        else:
            pairs.append((nodes[place], nodes[place - 1] if shape < 0.6 else other))
    return Graph(nodes, [random_edge(rng, number, rng.choice(labels), *pair) for number, pair in enumerate(pairs)])


def tables_of(graph):
    """Clauses that COPY and CREATE VIRTUAL GRAPH both take, and the parameters that they name."""
    nodes, edges = defaultdict(list), defaultdict(list)
    for node in graph.nodes:
        nodes[node.labels].append(node.properties)
    for edge in graph.edges:
        ends = {"src": edge.source.properties["id"], "dst": edge.target.properties["id"]}
        edges[edge.labels[0]].append(edge.properties | ends)
    clauses = [f"NODES {'&'.join(labels)} FROM ${''.join(labels)} KEY id" for labels in nodes]
    clauses += [
        f"{'UNDIRECTED ' * (label == 'U')}EDGES {label} FROM ${label} SOURCE N(src) DESTINATION N(dst)"
        for label in edges
    ]
    tables = {"".join(labels): pa.Table.from_pylist(rows, NODE_SCHEMA) for labels, rows in nodes.items()}
    return clauses, tables | {label: pa.Table.from_pylist(rows, EDGE_SCHEMA) for label, rows in edges.items()}


def copy_into(db, graph):
    clauses, tables = tables_of(graph)
    for clause, (name, table) in zip(clauses, tables.items(), strict=True):
        db.execute(f"COPY {clause}", {name: table})


def change(db, graph, rng):
    """Deletes, inserts and updates, in the database and in `graph` alike."""

    def numbers(elements):
        return {"ids": [element.properties["id"] for element in elements]}

    def written(element):
        return ", ".join(f"{name}: ${name}" for name in element.properties)

    first_id, first_edge_id = len(graph.nodes), len(graph.edges)
    gone = rng.sample(graph.nodes, len(graph.nodes) // 7)
    db.execute("MATCH (v:N) WHERE v.id IN $ids DETACH DELETE v", numbers(gone))
    cut = rng.sample(graph.edges, len(graph.edges) // 9)
    db.execute("MATCH ()-[e]-() WHERE e.id IN $ids DELETE e", numbers(cut))
    graph.nodes = [node for node in graph.nodes if node not in gone]
    graph.edges = [edge for edge in graph.edges if edge not in cut and not {edge.source, edge.target} & set(gone)]
    for number in range(first_id, first_id + rng.randint(0, 3)):
        node = random_node(rng, number, rng.choice(graph.nodes).labels)
        db.execute(f"INSERT (:{'&'.join(node.labels)} {{{written(node)}}})", node.properties)
        graph.nodes.append(node)
    for number in range(first_edge_id, first_edge_id + rng.randint(1, 8)):
        label = rng.choice(graph.edges).labels[0] if graph.edges else "E"
        edge = random_edge(rng, number, label, *rng.choices(graph.nodes, k=2))
        arrow = f"-[:{label} {{{written(edge)}}}]->" if edge.directed else f"~[:{label} {{{written(edge)}}}]~"
        ends = {"a": edge.source.properties["id"], "b": edge.target.properties["id"]}
        db.execute(f"MATCH (a:N {{id: $a}}), (b:N {{id: $b}}) INSERT (a){arrow}(b)", edge.properties | ends)
        graph.edges.append(edge)
    for pattern, elements in (("(z:N)", graph.nodes), ("()-[z]-()", graph.edges)):
        chosen = rng.sample(elements, len(elements) // 5)
        db.execute(f"MATCH {pattern} WHERE z.id IN $ids SET z.k = 3", numbers(chosen))
        for element in chosen:
            element.properties["k"] = 3
    if rng.random() < 0.3:
        relabelled = rng.choice(graph.nodes)
        db.execute("MATCH (v:N) WHERE v.id IN $ids SET v:B", numbers([relabelled]))
        relabelled.labels += ("B",)


@contextlib.contextmanager
def held(graph, state, rng, folder):
    """A connection that sees `graph`, which this may change."""
    path = str(folder / "graph.sheaf") if state == "reopened" else None
    with contextlib.ExitStack() as connections:
        db = connections.enter_context(sheafdb.connect(path, threads=3))
        if state == "virtual":
            clauses, tables = tables_of(graph)
            db.execute(f"CREATE VIRTUAL GRAPH g {{ {', '.join(clauses)} }}", tables)
            db.execute("SESSION SET GRAPH g")
        else:
            copy_into(db, graph)
        if state == "uncommitted":
            db.execute("START TRANSACTION")
        if state in ("changed", "reopened", "uncommitted"):
            change(db, graph, rng)
        if state == "reopened":
            db.execute("CHECKPOINT")
            db.close()
            db = connections.enter_context(sheafdb.connect(path, threads=3, read_only=True))
        yield db
