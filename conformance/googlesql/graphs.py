"""Turns CREATE PROPERTY GRAPH and the tables under it into nodes and edges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from conformance.expression import Expression, variable
from conformance.googlesql import results
from conformance.googlesql.expressions import ExpressionReader, Spellings
from conformance.literals import Gql, NewEdge, NewNode, insert_statement, literal
from conformance.model import NotTranslatable

Row = dict[str, Any]


@dataclass(frozen=True)
class _End:
    columns: list[str]
    node_table: str
    node_columns: list[str]


@dataclass
class _ElementTable:
    name: str
    columns: list[str]
    rows: list[Row]
    key: list[str] = field(default_factory=list)
    ends: list[_End] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    properties: dict[str, int | str] = field(default_factory=dict)
    """A column's name, or the position of an expression, which is read again for each row."""
    label_column: str = ""
    properties_column: str = ""


class _GraphReader(ExpressionReader):
    def __init__(self, text: str, tables: Mapping[str, str], spellings: Spellings) -> None:
        super().__init__(text, spellings)
        self._tables = tables

    def _columns(self) -> list[str]:
        return self.until(")", lambda: self.name().lower()) if self.accept("(") else []

    def _property(self, table: _ElementTable) -> None:
        start = self.position
        self.expression()
        name = self.name() if self.accept("AS") else self.tokens[self.position - 1].text.strip("`")
        table.properties[self.spellings.property(name)] = start

    def _properties(self, table: _ElementTable) -> None:
        if self.accept("PROPERTIES", "("):
            self.until(")", lambda: self._property(table))
        elif not self.accept("NO", "PROPERTIES"):
            while self.accept_any("PROPERTIES", "ARE", "ALL", "COLUMNS"):
                pass
            left_out = self._columns() if self.accept("EXCEPT") else []
            kept = (name for name in table.columns if name.lower() not in left_out)
            table.properties |= {self.spellings.property(name): name.lower() for name in kept}

    def _element_table(self) -> _ElementTable:
        name = self.name()
        if name.lower() not in self._tables:
            raise NotTranslatable("graphs over views")
        source = results.table(self._tables[name.lower()])
        name = self.name() if self.accept("AS") else name
        table = _ElementTable(
            name, source.columns, [dict(zip(map(str.lower, source.columns), row, strict=True)) for row in source.rows]
        )
        table.key = self._columns() if self.accept("KEY") else []
        while self.accept_any("SOURCE", "DESTINATION"):
            self.expect("KEY")
            columns = self._columns()
            self.expect("REFERENCES")
            table.ends.append(_End(columns, self.name().lower(), self._columns()))
        while not table.labels or self.at_any("LABEL", "DEFAULT"):
            self.accept("DEFAULT", "LABEL")
            table.labels.append(self.spellings.label(self.name() if self.accept("LABEL") else name))
            self._properties(table)
        while self.accept("DYNAMIC"):
            kind, (column,) = self.name().upper(), self._columns()
            setattr(table, "label_column" if kind == "LABEL" else "properties_column", column)
        return table

    def element_tables(self, keyword: str) -> Iterator[_ElementTable]:
        if self.accept(keyword, "TABLES", "("):
            while not self.accept(")"):
                yield self._element_table()
                self.accept(",")

    def element(self, table: _ElementTable, row: Row) -> NewNode:
        dynamic = row.get(table.label_column)
        labels = [self.spellings.label(name) for name in (dynamic if isinstance(dynamic, list) else [dynamic]) if name]
        properties = {
            self.spellings.property(name): value for name, value in (row.get(table.properties_column) or {}).items()
        }
        self.scope = {variable(name): Expression(literal(value)) for name, value in row.items()}
        for name, source in table.properties.items():
            if isinstance(source, str):
                properties[name] = row[source]
            else:
                self.position = source
                properties[name] = Gql(self.expression().text)
        return NewNode(list(dict.fromkeys(table.labels + labels)), properties)


def to_insert(definition: str, tables: Mapping[str, str], spellings: Spellings) -> str:
    """`tables` holds the rows of each table as the tests print them."""
    reader = _GraphReader(definition, tables, spellings)
    while not reader.at("NODE", "TABLES"):
        reader.next()
    node_tables = {table.name.lower(): table for table in reader.element_tables("NODE")}
    edge_tables = list(reader.element_tables("EDGE"))
    reader.expect_end()
    nodes = [(table, row) for table in node_tables.values() for row in table.rows]

    def matching_nodes(edge: Row, end: _End) -> list[int]:
        """An edge's row joins like SQL: a null finds no node, and a key that repeats finds several."""
        table, key = node_tables[end.node_table], [edge[column] for column in end.columns]
        columns = end.node_columns or table.key
        found = (place for place, (own, row) in enumerate(nodes) if own is table and [row[c] for c in columns] == key)
        return [] if None in key else list(found)

    edges = []
    for table in edge_tables:
        for row in table.rows:
            edge = reader.element(table, row)
            sources, destinations = (matching_nodes(row, end) for end in table.ends)
            edges += [NewEdge(edge.labels, edge.properties, a, b) for a in sources for b in destinations]
    return insert_statement([reader.element(table, row) for table, row in nodes], edges)
