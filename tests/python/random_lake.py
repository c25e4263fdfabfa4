"""Random untidy tables, random R2RML mappings over them, and a mapper that shares nothing with Sheaf's."""

import datetime
import decimal
import os
import re
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq
import pyoxigraph as ox

from conformance.rdf import RDF, XSD

EX = "http://ex/"
TABLES = ("t0", "t1", "t2")
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "code": pa.string(),
        "fk": pa.int32(),
        "fcode": pa.string(),
        "n": pa.int64(),
        "s": pa.string(),
        "d": pa.date32(),
        "x": pa.float64(),
        "m": pa.decimal128(9, 2),
    }
)
# Some collide once they are joined by a dash, some read as numbers, and some need escapes in an IRI.
CODES = ["1", "2", "1-2", "2-1", "01", "a b", "é/", ""]
VALUES = {
    "n": [-3, 0, 1, 2, 7, 10],
    "s": ["", "a", "ab", "b", "B", "é", "a string that is too long to be inlined"],
    "d": [datetime.date(2020, month, 1) for month in (1, 2, 6, 12)],
    "x": [-1.5, 0.25, 1.0, 2.0, 100.0],
    "m": [decimal.Decimal(text) for text in ("-0.50", "1.00", "2.25", "10.10")],
}
JOINS = [[("fk", "id")]] * 3 + [[("fk", "id"), ("fcode", "code")], [("fcode", "code")], [("n", "n")], [("id", "fk")]]


def seeds(default):
    """SHEAF_SEEDS=500 runs longer, and SHEAF_SEEDS=17:18 repeats one seed."""
    return range(*map(int, os.environ.get("SHEAF_SEEDS", str(default)).split(":")))


def random_rows(rng, unique):
    def maybe(values):
        return None if rng.random() < null_share else rng.choice(values)

    null_share = rng.choice([0, 0.2, 0.2])
    count = rng.choice([0, 1, 6, 9, 9, 12, 12, 12, 14, 14])
    rows = [
        {
            "id": key if unique else maybe(range(6)),
            "code": rng.choice(CODES[:3]) if unique else maybe(CODES),
            "fk": maybe(range(12)),
            "fcode": maybe(CODES[: rng.choice([2, 8])]),
            **{column: maybe(values) for column, values in VALUES.items()},
        }
        for key in rng.sample(range(14), count)
    ]
    if rows and not unique:
        rows += rng.choices(rows, k=2)
    if rng.random() < 0.5:
        column = rng.choice(["id", "id", "n"])
        rows.sort(key=lambda row: (row[column] is None, row[column]))
    return rows


def write_table(rng, rows, folder, name):
    """As one file or a folder of several, in random row groups, pages and encodings. Returns the location."""
    table = pa.Table.from_pylist(rows, SCHEMA)
    if rng.random() < 0.5:
        location = folder / f"{name}.parquet"
        parts = {location: table}
    else:
        location, cut = folder / name, rng.randint(0, len(rows))
        location.mkdir()
        parts = {location / "a.parquet": table[:cut], location / "b.parquet": table[cut:]}
    for path, part in parts.items():
        pq.write_table(
            part,
            path,
            row_group_size=rng.choice([1, 3, 100]),
            write_batch_size=2,
            data_page_size=rng.choice([1, 1 << 20]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            use_dictionary=rng.random() < 0.5,
            write_page_index=rng.random() < 0.5,
            write_statistics=rng.random() < 0.8,
        )
    return location


def literal(value):
    """The natural RDF literal of R2RML 10.2, though doubles and decimals are only right in value."""
    names = {int: "integer", str: "string", datetime.date: "date", float: "double", decimal.Decimal: "decimal"}
    return ox.Literal(str(value), datatype=ox.NamedNode(XSD + names[type(value)]))


def _fill(template, row, escape):
    if any(row[column] is None for column in re.findall(r"{(\w+)}", template)):
        return None
    return re.sub(r"{(\w+)}", lambda column: escape(str(row[column[1]])), template)


def iri(template, row):
    text = _fill(template, row, lambda text: re.sub(r"[^\w.~-]", lambda unsafe: f"%{ord(unsafe[0]):02X}", text))
    return None if text is None else ox.NamedNode(text)


@dataclass
class Property:
    predicate: str
    kind: str
    """A key of VALUES, "iri", or "other" for terms that have no order among each other."""
    column: str = ""
    template: str = ""
    language: str = ""
    target: "TriplesMap | None" = field(default=None, repr=False)
    join: list = field(default_factory=list)

    def turtle(self):
        if self.join:
            conditions = ", ".join(f'[ rr:child "{child}"; rr:parent "{parent}" ]' for child, parent in self.join)
            return f"rr:parentTriplesMap :map{self.target.name}; rr:joinCondition {conditions}"
        if self.template:
            return f'rr:template "{self.template}"' + ("" if self.kind == "iri" else "; rr:termType rr:Literal")
        return f'rr:column "{self.column}"' + (f'; rr:language "{self.language}"' if self.language else "")

    def objects(self, row, tables, keep_min):
        if self.join:
            parents = [
                iri(self.target.subject, parent)
                for parent in tables[self.target.table]
                if all(row[child] is not None and row[child] == parent[key] for child, key in self.join)
            ]
            parents = sorted(filter(None, parents), key=lambda parent: parent.value)
            return parents[:1] if keep_min else parents
        if self.kind == "iri":
            return filter(None, [iri(self.template, row)])
        value = _fill(self.template, row, str) if self.template else row[self.column]
        if value is None:
            return []
        return [ox.Literal(value, language=self.language) if self.language else literal(value)]


@dataclass
class TriplesMap:
    name: str
    table: str
    subject: str
    graph: str = ""
    properties: list = field(default_factory=list)

    def turtle(self):
        graph = f'; rr:graphMap [ rr:template "{self.graph}" ]' if self.graph else ""
        parts = [
            f':map{self.name} rr:logicalTable [ rr:tableName "{self.table}" ]',
            f'rr:subjectMap [ rr:template "{self.subject}"; rr:class :{self.name}{graph} ]',
        ]
        for each in self.properties:
            parts.append(f"rr:predicateObjectMap [ rr:predicate :{each.predicate}; rr:objectMap [ {each.turtle()} ] ]")
        return ";\n  ".join(parts) + " .\n"

    def quads(self, tables, keep_min):
        for row in tables[self.table]:
            subject, graph = iri(self.subject, row), iri(self.graph, row) if self.graph else ox.DefaultGraph()
            if subject is not None and graph is not None:
                yield ox.Quad(subject, ox.NamedNode(RDF + "type"), ox.NamedNode(EX + self.name), graph)
                for each in self.properties:
                    for term in each.objects(row, tables, keep_min):
                        yield ox.Quad(subject, ox.NamedNode(EX + each.predicate), term, graph)


def random_mapping(rng, colliding):
    maps = []
    for name, table in zip("ABCD", [*TABLES, rng.choice(TABLES)][: rng.choice([3, 3, 4])], strict=False):
        subjects = [name + "/{id}", name + "/{id}", name + "/{id}/{code}"]
        if colliding:
            subjects += ["e/{id}", "e/{id}", "e/{code}", "e/{code}-{fcode}", "e/{id}-{fk}", "e/{id}{fk}"]
        graph = EX + "g/{fcode}" if name == "D" and rng.random() < 0.5 else ""
        maps.append(TriplesMap(name, table, EX + rng.choice(subjects), graph))
    for each in maps:
        own = rng.choice(["", each.name])  # Whether other maps may have the same predicates.
        each.properties += [Property(column + own, column, column) for column in rng.sample(list(VALUES), 4)]
        each.properties += [
            Property("label" + own, "s", template="{s} #{n}"),
            Property("any", "other", rng.choice(list(VALUES))),
            Property("said", "other", "s", language=rng.choice(["en", "fr"])),
        ][: rng.randint(0, 3)]
        for name in ("p", "q"):
            each.properties.append(Property(name + own, "iri", target=rng.choice(maps), join=rng.choice(JOINS)))
        target = rng.choice(maps)
        template = target.subject.replace("{id}", "{fk}").replace("{code}", "{fcode}")
        each.properties.append(Property("link" + own, "iri", template=template, target=target))
    return maps


def turtle(maps):
    return f"@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix : <{EX}> .\n" + "".join(each.turtle() for each in maps)
