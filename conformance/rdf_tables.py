"""Turns any RDF dataset into Parquet tables and an R2RML mapping that gives it back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox

from conformance.rdf import XSD, Term

_COLUMNS = ("s", "p", "o", "g")


def _term_map(column: str, term: Term) -> str:
    if isinstance(term, ox.Literal):
        kind = f'rr:language "{term.language}"' if term.language else f"rr:datatype {term.datatype}"
        if term.datatype.value == XSD + "string":
            kind = "rr:termType rr:Literal"
    else:
        kind = "rr:termType rr:BlankNode" if isinstance(term, ox.BlankNode) else "rr:termType rr:IRI"
    return f'rr:column "{column}"; {kind}'


def _triples_map(quad: ox.Quad, by_predicate: bool) -> str:
    graph = "" if isinstance(quad.graph_name, ox.DefaultGraph) else '; rr:graphMap [ rr:column "g" ]'
    predicate = f"rr:predicate {quad.predicate}" if by_predicate else 'rr:predicateMap [ rr:column "p" ]'
    return (
        f"rr:subjectMap [ {_term_map('s', quad.subject)}{graph} ];"
        f" rr:predicateObjectMap [ {predicate}; rr:objectMap [ {_term_map('o', quad.object)} ] ]"
    )


def write(quads: Iterable[ox.Quad], folder: Path, *, by_predicate: bool) -> Path:
    """Quads whose terms are of the same kinds share a table, if `by_predicate` only with the same predicate.

    Returns the mapping's path.
    """
    tables: dict[str, list[dict[str, str | None]]] = defaultdict(list)
    for quad in quads:
        texts = [getattr(term, "value", None) for term in (quad.subject, quad.predicate, quad.object, quad.graph_name)]
        tables[_triples_map(quad, by_predicate)].append(dict(zip(_COLUMNS, texts, strict=True)))
    schema = pa.schema([(name, pa.string()) for name in _COLUMNS])
    lines = ["@prefix rr: <http://www.w3.org/ns/r2rml#> ."]
    for number, (triples_map, rows) in enumerate((tables or {'rr:subjectMap [ rr:column "s" ]': []}).items()):
        pq.write_table(pa.Table.from_pylist(rows, schema), folder / f"t{number}.parquet")
        lines.append(f'<urn:map:{number}> rr:logicalTable [ rr:tableName "t{number}" ]; {triples_map} .')
    mapping = folder / "mapping.ttl"
    mapping.write_text("\n".join(lines), encoding="utf-8")
    return mapping
