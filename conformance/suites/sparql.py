"""sparql: the W3C query tests. Each case's RDF is turned into tables and a mapping, in two layouts."""

from __future__ import annotations

import csv
import functools
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlparse
from urllib.request import url2pathname

import pyoxigraph as ox

import sheafdb
from conformance import mapped, rdf, rdf_tables
from conformance.engine import NOT_SUPPORTED, about, require_status
from conformance.model import Case, Failed
from conformance.rdf import RDF, Solutions

MF = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#"
QT = "http://www.w3.org/2001/sw/DataAccess/tests/test-query#"
RS = "http://www.w3.org/2001/sw/DataAccess/tests/result-set#"

_FORMS: dict[str, mapped.Form] = {".srx": "xml", ".srj": "json", ".tsv": "tsv"}
_IRI = r"<[^<>\"{}|^`\\\s]*>"
_OPAQUE = re.compile(
    _IRI + r"""|'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|\\.|#[^\n]*""", re.DOTALL
)


def _path(iri: str) -> Path:
    return Path(url2pathname(urlparse(iri).path))


def _read(path: Path) -> list[ox.Quad]:
    return list(ox.parse(path=path, base_iri=path.as_uri(), rename_blank_nodes=True))


class _Graph:
    """Unlike pyoxigraph's store, keeps the spelling of literals."""

    def __init__(self, path: Path) -> None:
        self.quads = _read(path)
        self._objects: dict[tuple[Any, str], list[Any]] = defaultdict(list)
        for quad in self.quads:
            self._objects[quad.subject, quad.predicate.value].append(quad.object)

    def all(self, subject: Any, predicate: str) -> list[Any]:
        return self._objects[subject, predicate]

    def one(self, subject: Any, predicate: str) -> Any:
        return next(iter(self.all(subject, predicate)), None)

    def instances(self, kind: str) -> list[Any]:
        return [q.subject for q in self.quads if q.predicate.value == RDF + "type" and q.object == ox.NamedNode(kind)]

    def members(self, head: Any) -> Iterator[Any]:
        while (first := self.one(head, RDF + "first")) is not None:
            yield first
            head = self.one(head, RDF + "rest")


@dataclass(frozen=True)
class _Query:
    path: Path

    @property
    def text(self) -> str:
        return f"BASE <{self.path.as_uri()}> " + self.path.read_bytes().decode()

    @property
    def _words(self) -> str:
        """The text without IRIs, strings and comments."""
        return _OPAQUE.sub(" ", self.text)

    def dataset_files(self) -> list[Path]:
        text = _OPAQUE.sub(lambda token: token[0] if token[0].startswith("<") else " ", self.text)
        iris = re.findall(rf"\bFROM\s*(?:NAMED\s*)?({_IRI})", text, re.IGNORECASE)
        return [_path(urljoin(self.path.as_uri(), iri[1:-1])) for iri in iris]

    def computed(self) -> list[str]:
        return re.findall(r"\bAS\s*[?$](\w+)", self._words, re.IGNORECASE)

    def order(self, projected: Sequence[str]) -> Sequence[str]:
        """The variables whose sequence ORDER BY fixes. If it sorts by one that is not shown, that is all of them."""
        outermost, nested = self._words, 1
        while nested:
            outermost, nested = re.subn(r"\{[^{}]*\}", " ", outermost)
        clause = re.search(r"\bORDER\s+BY\b(.*?)(\bVALUES\b|$)", outermost, re.IGNORECASE | re.DOTALL)
        if not clause:
            return []
        keys = re.findall(r"[?$](\w+)", clause[1])
        return keys if keys and set(keys) <= set(projected) else projected


def _result_set(graph: _Graph, node: Any) -> Solutions:
    if (answer := graph.one(node, RS + "boolean")) is not None:
        return rdf.boolean(answer.value == "true")
    names = [name.value for name in graph.all(node, RS + "resultVariable")]
    rows = []
    for solution in graph.all(node, RS + "solution"):
        bindings = graph.all(solution, RS + "binding")
        values = {graph.one(each, RS + "variable").value: graph.one(each, RS + "value") for each in bindings}
        index = graph.one(solution, RS + "index")
        rows.append((0 if index is None else int(index.value), tuple(map(values.get, names))))
    return Solutions(names, [row for _, row in sorted(rows, key=lambda pair: pair[0])])


def _from_csv(text: str) -> Solutions:
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    cells = [[ox.BlankNode(cell[2:]) if cell.startswith("_:") else ox.Literal(cell) for cell in row] for row in rows]
    return Solutions(names, list(map(tuple, cells)))


def _expected(path: Path) -> tuple[Solutions, mapped.Form]:
    """Also gives the format to ask Sheaf for: the file's own, where Sheaf writes it."""
    if path.suffix == ".csv":
        return _from_csv(path.read_bytes().decode()), "csv"
    if form := _FORMS.get(path.suffix):
        return rdf.solutions_of(ox.parse_query_results(path.read_bytes(), mapped.RESULT_FORMATS[form])), form
    graph = _Graph(path)
    if result_sets := graph.instances(RS + "ResultSet"):
        return _result_set(graph, result_sets[0]), "json"
    return rdf.dataset(graph.quads), "ntriples"


def _compare(database: sheafdb.Connection, query: _Query, result: Path, lax: bool) -> None:
    expected, form = _expected(result)
    if form == "csv":
        got = _from_csv(database.sparql(query.text, format="csv"))
    else:
        got = mapped.answer(database, query.text, form)
    # The spelling of a computed number is left to the implementation, and so is that of a bare number in TSV.
    respelled: Sequence[str] = query.computed()
    if form == "tsv" or (form == "ntriples" and respelled):
        respelled = expected.variables
    expected, got = expected.by_value(respelled), got.by_value(respelled)
    if lax:
        if len(got.rows) > len(expected.rows):
            raise Failed(f"expected at most {len(expected.rows)} rows, got {len(got.rows)}")
        expected, got = (Solutions(each.variables, list(Counter(each.rows))) for each in (expected, got))
    rdf.require_same(expected, got, [] if form == "ntriples" else query.order(expected.variables))


def _check_answer(query: _Query, default: Sequence[Path], named: Sequence[Path], result: Path, lax: bool) -> None:
    quads = [quad for path in default for quad in _read(path)]
    for path in dict.fromkeys([*named, *query.dataset_files()]):
        quads += [ox.Quad(q.subject, q.predicate, q.object, ox.NamedNode(path.as_uri())) for q in _read(path)]
    for by_predicate in (True, False):
        layout = "a table for each predicate" if by_predicate else "predicates in a column"
        with about(f"{query.path.name}, with {layout}"), mapped.scratch() as folder, mapped.connection() as database:
            mapped.use_mapping(database, rdf_tables.write(quads, folder, by_predicate=by_predicate), folder)
            _compare(database, query, result, lax)


def _check_syntax(query: _Query, valid: bool) -> None:
    with about(query.path.name), mapped.scratch() as folder, mapped.connection() as database:
        mapped.use_mapping(database, rdf_tables.write([], folder, by_predicate=True), folder)
        try:
            database.sparql(query.text).fetchall()
        except sheafdb.Error as error:
            # A valid query may call an extension function or a SERVICE, which Sheaf refuses once it has parsed it.
            require_status(error, [NOT_SUPPORTED if valid else "42"])
        else:
            if not valid:
                raise Failed("expected a syntax error")


def _case(manifest: _Graph, entry: Any, name: str) -> Case | None:
    """None if the entry is not about queries, or if the data lacks one of its files."""
    kind = manifest.one(entry, RDF + "type").value.removeprefix(MF)
    action = manifest.one(entry, MF + "action")
    if syntax := re.fullmatch(r"(Positive|Negative)SyntaxTest(11)?", kind):
        query = _Query(_path(action.value))
        check = functools.partial(_check_syntax, query, syntax[1] == "Positive")
        return Case(name, check, "syntax") if query.path.exists() else None
    if kind not in ("QueryEvaluationTest", "CSVResultFormatTest"):
        return None
    query = _Query(_path(manifest.one(action, QT + "query").value))
    default, named = ([_path(file.value) for file in manifest.all(action, QT + role)] for role in ("data", "graphData"))
    result = _path(manifest.one(entry, MF + "result").value)
    if not all(path.exists() for path in (query.path, result, *default, *named)):
        return None
    if not all(path.exists() for path in query.dataset_files()):
        return None
    lax = manifest.one(entry, MF + "resultCardinality") == ox.NamedNode(MF + "LaxCardinality")
    return Case(name, functools.partial(_check_answer, query, default, named, result, lax), "evaluation")


def cases(folder: Path) -> Iterator[Case]:
    folder = folder.resolve()
    for path in sorted(folder.rglob("manifest.ttl")):
        manifest = _Graph(path)
        for root in manifest.instances(MF + "Manifest"):
            for entry in manifest.members(manifest.one(root, MF + "entries")):
                name = f"{path.parent.relative_to(folder)}/{re.split('[#/]', entry.value)[-1]}"
                if case := _case(manifest, entry, name):
                    yield case
