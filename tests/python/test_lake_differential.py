"""Random queries over random tables give one answer, with fast paths or without, and from an independent system."""

import random
import re
from collections import Counter

import pyarrow as pa
import pyoxigraph as ox
import pytest

import random_lake
import sheafdb
from conformance import mapped, rdf
from conformance.model import Failed
from random_lake import SCHEMA, TABLES, seeds
from random_sparql import Generator

SWITCHES = ("row_corridor", "fused_aggregate", "block_pruning")
SETTINGS = {
    "on": {**dict.fromkeys(SWITCHES, True), "batch_size": 4096, "eager_parallelism": False},
    "off": dict.fromkeys(SWITCHES, False),
    "on, in small batches": {**dict.fromkeys(SWITCHES, True), "batch_size": 3, "eager_parallelism": True},
}


def each_setting(db):
    for name, options in SETTINGS.items():
        db.execute("; ".join(f"SESSION SET OPTION {option} = {value}" for option, value in options.items()))
        yield name


def by_value(solutions):
    """pyoxigraph's store respells numbers."""
    return solutions.by_value(solutions.variables)


def check_sparql(db, query, expected):
    if query.limit is None:
        got = by_value(mapped.answer(db, query.text))
        rdf.require_same(expected, got, expected.variables if query.ordered else ())
        return
    got = by_value(mapped.answer(db, f"{query.text} LIMIT {query.limit}")).project(expected.variables)
    if len(got.rows) != min(query.limit, len(expected.rows)) or Counter(got.rows) - Counter(expected.rows):
        raise Failed(f"with LIMIT {query.limit}, {len(got.rows)} rows are no such part of the {len(expected.rows)}")


def map_random_tables(db, folder, rng, seed):
    tidy, keep_min = seed % 3 == 0, seed % 4 == 1
    tables = {name: random_lake.random_rows(rng, unique=tidy or rng.random() < 0.5) for name in TABLES}
    for name, rows in tables.items():
        random_lake.write_table(rng, rows, folder, name)
    maps = random_lake.random_mapping(rng, colliding=seed % 3 == 2)
    (folder / "mapping.ttl").write_text(random_lake.turtle(maps))
    mapped.use_mapping(db, folder / "mapping.ttl", folder, "DUPLICATE KEYS KEEP MIN" if keep_min else "")
    return tables, maps, [quad for each in maps for quad in each.quads(tables, keep_min)]


@pytest.mark.parametrize("seed", seeds(12))
def test_gql_sees_the_classes_and_references_of_a_mapping(db, tmp_path, seed):
    _, _, quads = map_random_tables(db, tmp_path, random.Random(seed), seed)
    links = {
        (quad.subject.value, re.split("[/#]", quad.predicate.value)[-1], quad.object.value)
        for quad in quads
        if isinstance(quad.object, ox.NamedNode)
    }
    classes = {(node, kind.removeprefix(random_lake.EX)) for node, name, kind in links if name == "type"}
    nodes = {node for node, _ in classes}
    edges = {link for link in links if link[2] in nodes}
    for _ in each_setting(db):
        assert Counter(db.execute("MATCH (n) FOR label IN labels(n) RETURN n.iri, label")) == Counter(classes)
        assert Counter(db.execute("MATCH (a)-[e]->(b) RETURN a.iri, labels(e)[0], b.iri")) == Counter(edges)


@pytest.mark.parametrize("seed", seeds(18))
def test_sparql_agrees_with_oxigraph(db, tmp_path, seed):
    rng = random.Random(seed)
    tables, maps, quads = map_random_tables(db, tmp_path, rng, seed)
    rdf.require_same(by_value(rdf.dataset(quads)), by_value(mapped.written_quads(db)))
    store = ox.Store()
    store.extend(quads)
    generator = Generator(rng, maps, tables)
    cases = []
    while len(cases) < 25:
        query = generator.query()
        expected = rdf.solutions_of(store.query(query.text))
        # Half of all queries have no answer, and a few of those are enough.
        if 0 < len(expected.rows) < 3000 or (not expected.rows and rng.random() < 0.15):
            cases.append((query, by_value(expected)))
    differences = []
    for setting in each_setting(db):
        for query, expected in cases:
            try:
                check_sparql(db, query, expected)
            except (Failed, sheafdb.Error) as difference:
                differences.append(f"[{setting}] {query.text.splitlines()[1]}\n{difference}")
    if differences:
        pytest.fail("\n\n".join(differences), pytrace=False)


def random_gql(rng):
    """Returns the query, and whether it fixes the order of its rows."""

    def node(name):
        return f"({name}{rng.choice(['', ':A', ':B', ':A', ':B'])})"

    def edge(name):
        left, right = rng.choice([("-", "->"), ("-", "->"), ("<-", "-"), ("-", "-")])
        return f"{left}[{name}{rng.choice(['', ':P', ':Q', ':R', ':P|R'])}]{right}"

    def condition():
        column = rng.choice(["id", *random_lake.VALUES])
        value = rng.choice(random_lake.VALUES.get(column, range(14)))
        constant = {"s": "'{}'", "d": "DATE '{}'", "m": "{}M"}.get(column, "{}").format(value)
        tests = [f"{symbol} {constant}" for symbol in ("=", "<>", "<", "<=", ">", ">=")]
        return f"{rng.choice(names)}.{column} {rng.choice([*tests, 'IS NULL', 'IS NOT NULL', f'IN [{constant}]'])}"

    names, text = ["a"], f"MATCH {node('a')}"
    shape = rng.choice(["chain", "chain", "star", "optional", "exists", "path", "cycle", "scan"])
    if shape == "path":
        mode, bounds = rng.choice([("", "{1,2}"), ("", "{0,2}"), ("TRAIL", "{1,3}"), ("ANY SHORTEST", "+")])
        names, text = ["a", "b"], f"MATCH {mode} {node('a')}{edge('')}{bounds}{node('b')}"
    elif shape != "scan":
        names, text = ["a", "e", "b"], text + edge("e") + node("b")
    if shape in ("chain", "star"):
        names, text = [*names, "c"], text + ", (a)" * (shape == "star") + edge("") + node("c")
    elif shape == "cycle":
        text += edge("") + "(a)"
    if rng.random() < 0.6:
        text += " WHERE " + rng.choice([" AND ", " OR "]).join(condition() for _ in range(rng.choice([1, 1, 2])))
    if shape == "optional":
        names, text = [*names, "c"], f"{text} OPTIONAL MATCH (b){edge('')}{node('c')}"
    elif shape == "exists":
        text += f" FILTER {rng.choice(['', 'NOT '])}EXISTS {{ (b){edge('')}{node('')} }}"
    items = [f"{rng.choice(names)}.{rng.choice(['id', 'code', *random_lake.VALUES])}" for _ in range(rng.randint(1, 3))]
    distinct = "DISTINCT " * (rng.random() < 0.2)
    if rng.random() < 0.4:
        name = rng.choice(names)
        items[0] = rng.choice(["count(*)", f"count(DISTINCT {name})", f"sum({name}.m)", f"min({name}.s)"])
    text += f" RETURN {distinct}" + ", ".join(f"{item} AS c{place}" for place, item in enumerate(items))
    if rng.random() < 0.4:
        keys = ", ".join(f"c{place} {rng.choice(['ASC', 'DESC'])}" for place in range(len(items)))
        return f"{text} ORDER BY {keys} LIMIT {rng.choice([1, 3, 1000])}", True
    return text, False


def least_rows(rows, key):
    """For each key, the row that sorts first by its columns, in which null is the largest value."""
    kept = {}
    for row in sorted(rows, key=lambda row: [(value is None, value) for value in row.values()]):
        kept.setdefault(tuple(row[column] for column in key), row)
    return list(kept.values())


@pytest.mark.parametrize("seed", seeds(12))
def test_gql_agrees_with_the_loaded_graph(db, tmp_path, seed):
    rng = random.Random(seed)
    keep_min = seed % 3 == 1
    tables = {name: random_lake.random_rows(rng, unique=name != "t2" and not keep_min) for name in TABLES}
    keys = {"A": ("t0", ["id"]), "B": ("t1", rng.choice([["id"], ["id", "code"]]))}
    for table, key in keys.values():
        tables[table] = [row for row in tables[table] if all(row[column] is not None for column in key)]
    files = {name: mapped.quoted(random_lake.write_table(rng, rows, tmp_path, name)) for name, rows in tables.items()}

    # COPY refuses what a virtual graph passes over, so it is given only the rows that make nodes and edges.
    items, nodes = [], {}
    for label, (table, key) in keys.items():
        rows = least_rows(tables[table], key)
        nodes[label] = {tuple(row[column] for column in key) for row in rows}
        items.append((f"NODES {label} FROM {{}} KEY ({', '.join(key)})", table, rows))
    for label, table, source in (("P", "t0", "A"), ("Q", "t1", "B"), ("R", "t2", rng.choice("AB"))):
        target = rng.choice("AB")
        ends = [(source, keys[source][1]), (target, ["fk", "fcode"][: len(keys[target][1])])]
        # Under KEEP MIN, a row that lost to another of its key makes no edge from that key either.
        rows = least_rows(tables[table], keys[source][1]) if table != "t2" else tables[table]
        rows = [row for row in rows if all(tuple(row[c] for c in columns) in nodes[end] for end, columns in ends)]
        first, second = (f"{end}({', '.join(columns)})" for end, columns in ends)
        items.append((f"EDGES {label} FROM {{}} SOURCE {first} DESTINATION {second}", table, rows))
    for item, _, rows in items:
        db.execute("COPY " + item.format("$rows"), {"rows": pa.Table.from_pylist(rows, SCHEMA)})
    queries = [random_gql(rng) for _ in range(30)]
    answers = [db.execute(text).fetchall() for text, _ in queries]

    definition = ", ".join(item.format(files[table]) for item, table, _ in items)
    db.execute(f"CREATE VIRTUAL GRAPH g {{ {definition} }}" + " DUPLICATE KEYS KEEP MIN" * keep_min)
    db.execute("SESSION SET GRAPH g")
    for setting in each_setting(db):
        for (text, ordered), expected in zip(queries, answers, strict=True):
            arranged = list if ordered else Counter
            assert arranged(db.execute(text).fetchall()) == arranged(expected), f"[{setting}] {text}"
