"""Compares RDF datasets and SPARQL solutions term by term, up to the renaming of blank nodes."""

from __future__ import annotations

import decimal
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import pyoxigraph as ox

from conformance.engine import brief
from conformance.model import Failed

XSD = "http://www.w3.org/2001/XMLSchema#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"

Term = ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple
Row = tuple[Term | None, ...]

# The digits that count in a computed number. XPath leaves the precision of a decimal division open.
_DIGITS = {XSD + "integer": 100, XSD + "decimal": 15, XSD + "double": 14, XSD + "float": 6}


@dataclass(frozen=True)
class Solutions:
    variables: Sequence[str]
    rows: Sequence[Row]

    def project(self, variables: Sequence[str]) -> Solutions:
        places = [self.variables.index(name) for name in variables]
        return Solutions(variables, [tuple(row[place] for place in places) for row in self.rows])

    def by_value(self, variables: Collection[str]) -> Solutions:
        """Gives each number in these variables one spelling. Its datatype stays."""
        chosen = [name in variables for name in self.variables]
        rows = [tuple(_respelled(t) if c else t for t, c in zip(row, chosen, strict=True)) for row in self.rows]
        return Solutions(self.variables, rows)


def _respelled(term: Term | None) -> Term | None:
    if not isinstance(term, ox.Literal) or term.datatype.value not in _DIGITS:
        return term
    context = decimal.Context(prec=_DIGITS[term.datatype.value])
    try:
        return ox.Literal(str(context.plus(decimal.Decimal(term.value)).normalize(context)), datatype=term.datatype)
    except decimal.InvalidOperation:
        return term


def solutions_of(parsed: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples) -> Solutions:
    """The answer of ASK is one row, and a graph has a row for each triple."""
    if isinstance(parsed, ox.QueryBoolean):
        return boolean(bool(parsed))
    if isinstance(parsed, ox.QueryTriples):
        return dataset(ox.Quad(triple.subject, triple.predicate, triple.object) for triple in parsed)
    names = [variable.value for variable in parsed.variables]
    return Solutions(names, [tuple(solution[name] for name in names) for solution in parsed])


def boolean(answer: bool) -> Solutions:
    return Solutions(["(ask)"], [(ox.Literal(answer),)])


def dataset(quads: Iterable[ox.Quad]) -> Solutions:
    rows: list[Row] = [
        (q.subject, q.predicate, q.object, None if isinstance(q.graph_name, ox.DefaultGraph) else q.graph_name)
        for q in quads
    ]
    return Solutions(["s", "p", "o", "g"], list(dict.fromkeys(rows)))


def _shown(row: Row) -> str:
    """Hides the names of blank nodes."""
    cells = ("-" if term is None else "[]" if isinstance(term, ox.BlankNode) else str(term) for term in row)
    return " ".join(cells).replace("<" + XSD, "<xsd:")


def _canonical(rows: Sequence[Row]) -> set[ox.Quad]:
    """The rows that hold blank nodes, as a graph whose blank nodes are named by its shape alone."""
    graph = ox.Dataset()
    for row, count in Counter(rows).items():
        if any(isinstance(term, ox.BlankNode) for term in row):
            node = ox.BlankNode()
            graph.add(ox.Quad(node, ox.NamedNode("row:count"), ox.Literal(count)))
            for place, term in enumerate(row):
                if term is not None:
                    graph.add(ox.Quad(node, ox.NamedNode(f"row:{place}"), term))
    graph.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(graph)


def require_same(expected: Solutions, got: Solutions, order: Sequence[str] = ()) -> None:
    """The rows are a bag, except that the values of the variables in `order` must come in the same sequence."""
    if sorted(expected.variables) != sorted(got.variables):
        raise Failed(f"expected the variables {list(expected.variables)}, got {list(got.variables)}")
    got = got.project(expected.variables)
    wanted, found = Counter(map(_shown, expected.rows)), Counter(map(_shown, got.rows))
    if wanted != found:
        missing, extra = (brief(" | ".join(rows.elements()), 500) for rows in (wanted - found, found - wanted))
        raise Failed(
            f"expected {len(expected.rows)} rows of {' '.join(expected.variables)}, got {len(got.rows)}\n"
            f"missing: {missing}\nextra: {extra}"
        )
    if _canonical(expected.rows) != _canonical(got.rows):
        raise Failed(f"no renaming of blank nodes makes the rows equal\ngot: {brief(str(got.rows))}")
    first, second = (" | ".join(map(_shown, each.project(order).rows)) for each in (expected, got))
    if first != second:
        raise Failed(f"the rows are in another order\nexpected: {brief(first)}\ngot: {brief(second)}")
