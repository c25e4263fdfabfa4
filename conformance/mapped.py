"""A fresh database whose current graph is an R2RML mapping over a folder of tables."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pyoxigraph as ox

import sheafdb
from conformance import rdf
from conformance.engine import refusal

Form = Literal["json", "xml", "csv", "tsv", "ntriples"]

RESULT_FORMATS = {
    "json": ox.QueryResultsFormat.JSON,
    "xml": ox.QueryResultsFormat.XML,
    "tsv": ox.QueryResultsFormat.TSV,
}


def quoted(text: str | Path) -> str:
    return "@'" + str(text).replace("'", "''") + "'"


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sheaf-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def connection() -> Iterator[sheafdb.Connection]:
    """An error of Sheaf's that leaves the block becomes the verdict."""
    try:
        with sheafdb.connect(threads=2, memory_limit="2GB") as database:
            yield database
    except sheafdb.Error as error:
        raise refusal(error) from None


def use_mapping(database: sheafdb.Connection, mapping: Path, tables: Path, clauses: str = "") -> None:
    database.execute(f"CREATE VIRTUAL GRAPH g FROM R2RML {quoted(mapping)} TABLES {quoted(tables)} {clauses}")
    database.execute("SESSION SET GRAPH g")


def answer(database: sheafdb.Connection, query: str, form: Form = "json") -> rdf.Solutions:
    """Asks for a W3C document, which keeps each term whole, and reads it with another party's parser."""
    document = database.sparql(query, format=form)
    if form == "ntriples":
        return rdf.dataset(ox.parse(document, ox.RdfFormat.N_TRIPLES))
    return rdf.solutions_of(ox.parse_query_results(document, RESULT_FORMATS[form]))


def written_quads(database: sheafdb.Connection) -> rdf.Solutions:
    with scratch() as folder:
        database.execute(f"COPY GRAPH g TO {quoted(folder / 'graph.nq')}")
        return rdf.dataset(ox.parse(path=folder / "graph.nq"))


def queried_quads(database: sheafdb.Connection) -> rdf.Solutions:
    return answer(database, "SELECT ?s ?p ?o ?g { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }")
