"""Random nestings of SPARQL's graph patterns over a few terms, against pyoxigraph. They probe variable scope."""

import collections
import random

import pyoxigraph as ox
import pytest

from conformance import mapped, rdf_tables


class Patterns:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def variable(self):
        return "?" + self.random.choice("abcd")

    def node(self):
        return self.variable() if self.random.random() < 0.85 else f":n{self.random.randrange(4)}"

    def triple(self):
        return f"{self.node()} {self.random.choice([':p', ':q', ':r', ':r', self.variable()])} {self.node()} ."

    def path(self, depth):
        if depth == 0:
            return self.random.choice([":p", ":q", "^:p", ":r"])
        return self.one_of(
            lambda: self.path(0),
            lambda: f"({self.path(depth - 1)} {self.random.choice('/|')} {self.path(depth - 1)})",
            lambda: f"({self.path(depth - 1)}){self.random.choice('*+?')}",
        )

    def condition(self):
        return self.one_of(
            lambda: f"{self.random.choice(['BOUND', '!BOUND', 'isIRI'])}({self.variable()})",
            lambda: f"{self.variable()} {self.random.choice(['=', '!='])} {self.node()}",
            lambda: f"{self.variable()} > 1",
            lambda: f"{self.random.choice(['EXISTS', 'NOT EXISTS'])} {{ {self.triple()} }}",
            lambda: f"({self.condition()} {self.random.choice(['||', '&&'])} {self.condition()})",
        )

    def values(self, first, second):
        cells = [":n0", ":n1", "UNDEF", "1"]
        rows = (f"({' '.join(self.random.choices(cells, k=2))})" for _ in range(self.random.randint(1, 3)))
        return f"VALUES (?{first} ?{second}) {{ {' '.join(rows)} }}"

    def element(self, depth):
        if depth == 0 or self.random.random() < 0.3:
            return self.triple()
        first, second = self.random.sample("abcd", 2)
        inner = self.group(depth - 1)
        return self.one_of(
            lambda: inner,
            lambda: f"OPTIONAL {inner}",
            lambda: f"MINUS {inner}",
            lambda: f"{inner} UNION {self.group(depth - 1)}",
            lambda: f"FILTER({self.condition()})",
            lambda: f"GRAPH {self.random.choice([':g1', '?g'])} {{ {self.triple()} OPTIONAL {{ {self.triple()} }} }}",
            lambda: self.values(first, second),
            lambda: f"{{ SELECT {self.random.choice(['', 'DISTINCT'])} ?{first} ?{second} {inner} }}",
            lambda: f"{{ SELECT ?{first} (COUNT(*) AS ?{second}) {inner} GROUP BY ?{first} }}",
            lambda: f"BIND(COALESCE(?{first} + 1, {self.node()}) AS ?{second})",
            lambda: f"{self.variable()} ({self.path(2)})+ {self.variable()} .",
        )

    def group(self, depth):
        return "{ " + " ".join(self.element(depth) for _ in range(self.random.randint(1, 3))) + " }"

    def quad(self):
        def named(name):
            return ox.NamedNode("http://e/" + name)

        subject, other = (named(f"n{self.random.randrange(4)}") for _ in range(2))
        predicate = self.random.choice("pqr")
        value = ox.Literal(self.random.randint(1, 3)) if predicate == "r" else other
        graph = self.random.choice([ox.DefaultGraph()] * 3 + [named("g1"), named("g2")])
        return ox.Quad(subject, named(predicate), value, graph)


def tally(solutions):
    return collections.Counter(tuple(map(str, solution)) for solution in solutions)


@pytest.mark.parametrize("seed", range(6))
def test_nested_patterns(db, tmp_path, seed):
    patterns = Patterns(seed)
    quads = list(dict.fromkeys(patterns.quad() for _ in range(18)))
    store = ox.Store()
    store.extend(quads)
    mapped.use_mapping(db, rdf_tables.write(quads, tmp_path, by_predicate=seed % 2 == 0), tmp_path)
    db.execute(f"SESSION SET OPTION optimize = {seed % 3 != 0}")
    answered = 0
    for _ in range(100):
        query = "PREFIX : <http://e/> SELECT ?a ?b ?c ?d ?g " + patterns.group(patterns.random.randint(1, 3))
        try:
            expected = tally(store.query(query))
        except SyntaxError:  # It binds a variable that is in use.
            continue
        document = db.sparql(query, format="json")
        assert tally(ox.parse_query_results(document, ox.QueryResultsFormat.JSON)) == expected, query
        answered += bool(expected)
    assert answered > 20
