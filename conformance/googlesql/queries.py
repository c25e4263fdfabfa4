"""GoogleSQL's queries: GRAPH statements, and SELECT over GRAPH_TABLE. Each becomes one chain of GQL statements."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from conformance.expression import Expression, Kind
from conformance.googlesql.expressions import ExpressionReader, Spellings
from conformance.googlesql.patterns import PatternReader
from conformance.model import NotTranslatable
from conformance.tokens import ParseError

_SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT")
_JOINS = ("JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER")
_NO_ALIAS = {*_SET_OPERATORS, *_JOINS, "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "SKIP", "WITH"}
_NO_ALIAS |= {"NEXT", "MATCH", "OPTIONAL", "LET", "FILTER", "FOR", "CALL", "RETURN", "TABLESAMPLE", "QUALIFY"}
_FOREIGN = {"TABLESAMPLE": "TABLESAMPLE", "DELETE": "SQL writes", "INSERT": "SQL writes", "UPDATE": "SQL writes"}
_FOREIGN |= dict.fromkeys(_JOINS, "SQL joins, and set operations that pad columns")

Scope = dict[str, Expression]
Item = tuple[str, Expression]


@dataclass(frozen=True)
class Query:
    text: str
    columns: Scope

    def as_operand(self, names: list[str]) -> str:
        """A statement without NEXT, whose columns have the given names."""
        items = ", ".join(f"{column} AS {name}" for column, name in zip(self.columns, names, strict=True))
        return f"CALL {{ {self.text} }} RETURN {items}"


class _QueryReader(PatternReader):
    def __init__(self, text: str, spellings: Spellings, parameters: Mapping[str, Expression]) -> None:
        super().__init__(text, spellings, parameters)
        self.graphs: set[str] = set()
        self._named_queries: dict[str, Query] = {}
        self._fresh = (f"column{number}" for number in itertools.count(1))
        self._outer: Scope = {}

    def subquery(self) -> str:
        saved = self.scope, self._outer, self.aggregates_lists
        self._outer, self.scope, self.aggregates_lists = self.scope, dict(self.scope), False
        if self.accept("("):
            text, closer = self.statement().text, ")"
        else:
            self.expect("{")
            text, closer = self._graph_subquery(), "}"
        self.expect(closer)
        self.scope, self._outer, self.aggregates_lists = saved
        return text

    def _graph_subquery(self) -> str:
        if self.accept("GRAPH"):
            self.graphs.add(self.name().lower())
        if self.at_any("MATCH", "OPTIONAL", "LET", "FOR", "FILTER", "CALL", "RETURN", "WITH"):
            return self._graph_query().text
        return f"MATCH {self.graph_pattern()}"

    def statement(self) -> Query:
        if self.accept("GRAPH"):
            self.graphs.add(self.name().lower())
            return self._graph_query()
        if self.accept("WITH"):
            self.separated(self._named_query)
        operands, operators = [self._sql_operand()], []
        while self.at_any(*_SET_OPERATORS):
            operators.append(f" {self.name()} {self.name()} ".upper())
            operands.append(self._sql_operand())
        query = operands[0]
        if operators:
            texts = [operand.as_operand(list(query.columns)) for operand in operands]
            query = Query(texts[0] + "".join(map(str.__add__, operators, texts[1:])), query.columns)
        self.scope = self._outer | query.columns
        if tail := self._order_and_page(list(query.columns)):
            return Query(f"{query.text} NEXT RETURN {', '.join(query.columns)}{tail}", query.columns)
        return query

    # SQL

    def _named_query(self) -> None:
        name = self.name().lower()
        self.expect("AS")
        self._named_queries[name] = self._bracketed()

    def _bracketed(self) -> Query:
        self.expect("(")
        query = self.statement()
        self.expect(")")
        return query

    def _sql_operand(self) -> Query:
        follows_operator = self.position > 1 and self.tokens[self.position - 2].text.upper() in _SET_OPERATORS
        if self.at("("):
            return self._bracketed()
        self.expect("SELECT")
        items_start, self.scope = self.position, dict(self._outer)
        source = self._source() if self._skip_to_from() else Query("", {})
        source_end, self.position = self.position, items_start
        self.scope = self._outer | source.columns
        quantifier, items = self._items(source.columns)
        if not self.at("FROM") and self.position != source_end:
            raise self.unexpected()
        self.position = source_end
        text = f"{source.text} NEXT " if source.text else ""
        if self.accept("WHERE"):
            text += f"FILTER {self.expression().text} "
        result = self._result(quantifier, items, is_sorted=not follows_operator)
        return Query(text + result.text, result.columns)

    def _skip_to_from(self) -> bool:
        depth = 0
        while depth > 0 or not self.at_any("", ")", ";", "FROM", "ORDER", "LIMIT", *_SET_OPERATORS):
            if not self.accept("DISTINCT", "FROM"):
                depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(self.next().text, 0)
        return self.accept("FROM")

    def _alias(self) -> str:
        return self.identifier() if self.accept("AS") or (self.at_name() and not self.at_any(*_NO_ALIAS)) else ""

    def _source(self) -> Query:
        if self.accept("UNNEST", "("):
            elements = self.expression()
            self.expect(")")
            name = self.declare(self._alias() or next(self._fresh))
            return Query(f"FOR {name} IN {elements.text} RETURN {name}", {name: self.scope[name]})
        if self.accept("GRAPH_TABLE", "("):
            self.graphs.add(self.name().lower())
            source = self._graph_query()
            if not source.columns:
                items = [(name, value) for name, value in self.scope.items() if name not in self._outer]
                if self.accept("COLUMNS", "("):
                    items = self._items(self.scope)[1]
                    self.expect(")")
                result = self._result("", items, is_sorted=False)
                source = Query(f"{source.text} {result.text}", result.columns)
            self.expect(")")
        elif self.at("("):
            source = self._bracketed()
        elif (name := self.name().lower()) in self._named_queries:
            source = self._named_queries[name]
        else:
            raise NotTranslatable("SQL tables")
        self.table_aliases.add(self._alias())
        if self.at_any(",", *_JOINS):
            raise NotTranslatable(_FOREIGN["JOIN"])
        return source

    # What SELECT, COLUMNS, WITH and RETURN share

    def _items(self, visible: Scope) -> tuple[str, list[Item]]:
        def item() -> list[Item]:
            if self.peek(1).text == "." and self.peek(2).text == "*":
                start = self.position
                if self.identifier() in self.table_aliases:
                    self.next()
                else:
                    self.position = start
            if self.accept("*"):
                return list(visible.items())
            value = self.expression()
            return [(self._alias() or value.name, value)]

        quantifier = "DISTINCT " * (self.accept_any("DISTINCT", "ALL") == "DISTINCT")
        named: Scope = {}
        for name, value in itertools.chain.from_iterable(self.separated(item)):
            named[name if name and name not in named else next(self._fresh)] = value
        return quantifier, list(named.items())

    def _key(self, columns: list[str]) -> Expression:
        key = self.expression()
        return Expression(columns[int(key.text) - 1]) if key.text.isdigit() else key

    def _order_and_page(self, columns: list[str]) -> str:
        def sort_key() -> str:
            key, descending = self._key(columns), self.accept_any("ASC", "DESC") == "DESC"
            # Null is GoogleSQL's smallest value.
            nulls = self.name().upper() if self.accept("NULLS") else "LAST" if descending else "FIRST"
            return f"{key.text}{' DESC' * descending} NULLS {nulls}"

        text = f" ORDER BY {', '.join(self.separated(sort_key))}" if self.accept("ORDER", "BY") else ""
        page = {}
        while keyword := self.accept_any("LIMIT", "OFFSET", "SKIP"):
            page[keyword] = self.count()
        return text + "".join(f" {keyword} {page[keyword]}" for keyword in sorted(page, reverse=True))

    def _result(self, quantifier: str, items: list[Item], is_sorted: bool = True) -> Query:
        names = [name for name, _ in items]
        before, grouping = "", ""
        if self.accept("GROUP", "BY") and not self.accept("ALL"):
            keys = []
            for key in self.separated(lambda: self._key(names)):
                name = next((name for name, value in items if key.text in (name, value.text)), key.text)
                if not name.isidentifier():
                    name = next(self._fresh)
                    before += f"LET {name} = {key.text} "
                keys.append(name)
            grouping = f" GROUP BY {', '.join(keys)}"
        columns = {name: Expression(name, _outside(value.kind), name=name) for name, value in items}
        self.scope = self.scope | columns
        tail = self._order_and_page(names) if is_sorted else ""
        texts = ", ".join(name if name == value.text else f"{value.text} AS {name}" for name, value in items)
        self.scope = self._outer | columns
        return Query(f"{before}RETURN {quantifier}{texts}{grouping}{tail}", columns)

    # GQL

    def _graph_query(self) -> Query:
        incoming = dict(self.scope)
        query = self._linear_query()
        while self.at_any(*_SET_OPERATORS):
            operator, self.scope = f"{self.name()} {self.name()}".upper(), dict(incoming)
            query = Query(f"{query.text} {operator} {self._linear_query().text}", query.columns)
        if not self.accept("NEXT"):
            return query
        rest = self._graph_query()
        return Query(f"{query.text} NEXT {rest.text}", rest.columns)

    def _linear_query(self) -> Query:
        statements: list[str] = []
        while not self.accept("RETURN"):
            if statements and self.at_any(")", "}", "COLUMNS"):
                return Query(" ".join(statements), {})
            statements.append(self._linear_statement())
        result = self._projection()
        return Query(" ".join([*statements, result.text]), result.columns)

    def _projection(self, is_sorted: bool = True) -> Query:
        own = {name: value for name, value in self.scope.items() if name not in self._outer}
        return self._result(*self._items(own), is_sorted=is_sorted)

    def _list_valued(self) -> Expression:
        self.aggregates_lists = True
        value = self.expression()
        self.aggregates_lists = False
        return value

    def _definition(self) -> str:
        name = self.identifier()
        self.expect("=")
        value = self._list_valued()
        return f"{self.declare(name, _outside(value.kind))} = {value.text}"

    def _linear_statement(self) -> str:
        optional = "OPTIONAL " * self.accept("OPTIONAL")
        if self.accept("MATCH"):
            return f"{optional}MATCH {self.graph_pattern()}"
        if self.accept("CALL"):
            return optional + self._inline_call()
        if self.accept("LET"):
            return f"LET {', '.join(self.separated(self._definition))}"
        if self.accept("FILTER"):
            self.accept("WHERE")
            return f"FILTER {self._list_valued().text}"
        if self.accept("WITH"):
            return f"{self._projection(is_sorted=False).text} NEXT"
        if self.accept("FOR"):
            name = self.identifier()
            self.expect("IN")
            items = self.expression()
            text = f"FOR {self.declare(name)} IN {items.text}"
            if self.accept("WITH", "OFFSET"):
                text += f" WITH OFFSET {self.declare(self.identifier() if self.accept('AS') else 'offset_')}"
            return text
        if tail := self._order_and_page([]):
            return tail.lstrip()
        raise self.unexpected()

    def _inline_call(self) -> str:
        if not self.accept("("):
            raise NotTranslatable("table-valued functions")
        imported = self.until(")", self.identifier)
        self.expect("{")
        saved = self.scope, self._outer
        self.scope, self._outer = {name: self.scope[name] for name in imported if name in self.scope}, {}
        body = self._graph_query()
        self.expect("}")
        self.scope, self._outer = saved[0] | body.columns, saved[1]
        return f"CALL ({', '.join(imported)}) {{ {body.text} }}"


def _outside(kind: Kind) -> Kind:
    """A group variable under another name, or in a later statement, is a plain list."""
    return Kind.LIST if kind is Kind.GROUP else kind


def _parameters(text: str, spellings: Spellings) -> dict[str, Expression]:
    reader = ExpressionReader(text, spellings)

    def parameter() -> Item:
        value = reader.expression()
        reader.expect("AS")
        return reader.identifier(), value

    return dict(reader.separated(parameter)) if text else {}


def translate(text: str, parameters: str, spellings: Spellings) -> tuple[str, set[str]]:
    """The query in GQL with its parameters written in, and the graphs that it names."""
    try:
        reader = _QueryReader(text, spellings, _parameters(parameters, spellings))
        query = reader.statement()
        reader.expect_end()
    except ParseError as error:
        raise NotTranslatable(_FOREIGN.get(str(error), f"SQL syntax at {error}")) from None
    return query.text, reader.graphs
