"""Cypher's clauses."""

from __future__ import annotations

import re
from dataclasses import dataclass

from conformance.cypher.expressions import ExpressionReader, Scope
from conformance.expression import Expression, Kind, listed, variable
from conformance.model import NotTranslatable
from conformance.tokens import ParseError


@dataclass(frozen=True)
class _Projection:
    """What follows RETURN or WITH."""

    items: list[str]
    scope: Scope
    distinct: str
    aggregates: bool
    order_and_page: str

    def text(self, *extra_items: str) -> str:
        return f"RETURN {self.distinct}{', '.join([*self.items, *extra_items])}{self.order_and_page}"


class _ClauseReader(ExpressionReader):
    _has_own_variables = False
    """Whether the translation has added a variable, which * must leave out."""

    def query(self) -> str:
        text = self._linear_query()
        while self.accept("UNION"):
            self.scope = {}
            operator = "UNION ALL" if self.accept("ALL") else "UNION"
            text += f" {operator} {self._linear_query()}"
        return text

    def subquery(self) -> str:
        aggregates = self.aggregates_read
        text = self.query()
        self.aggregates_read = aggregates
        return text

    def _linear_query(self) -> str:
        start, clauses = self.position, [self._clause()]
        while not self.at_any("", ";", "}", "UNION"):
            clauses.append(self._clause())
        text = " ".join(filter(None, clauses))
        in_union = self.at("UNION") or (start > 0 and self.tokens[start - 1].text.upper() in ("UNION", "ALL"))
        # NEXT binds more loosely than UNION.
        return f"CALL {{ {text} }} RETURN *" if in_union and " NEXT " in text else text

    def _clause(self) -> str:
        keyword = self.next().text.upper()
        match keyword:
            case "MATCH":
                return self.match()
            case "OPTIONAL":
                self.expect("MATCH")
                return f"OPTIONAL {self.match()}"
            case "UNWIND":
                source = self.expression()
                self.expect("AS")
                return f"FOR {self.declare(variable(self.name()), source.item_kind)} IN {source.text}"
            case "WITH":
                return self._with()
            case "RETURN":
                return self._projection(needs_aliases=False).text()
            case "CREATE":
                return self._create()
            case "SET":
                return f"SET {', '.join(self.separated(self._set_item))}"
            case "REMOVE":
                return f"REMOVE {', '.join(self.separated(self._remove_item))}"
            case "DELETE":
                return self._delete("DELETE")
            case "DETACH":
                self.expect("DELETE")
                return self._delete("DETACH DELETE")
            case "MERGE":
                return self._merge()
            case "FOREACH":
                raise NotTranslatable(keyword)
            case "CALL":
                raise NotTranslatable("procedures that the kit defines")
        raise ParseError(keyword)

    def _create(self) -> str:
        """A path that reads the properties of an earlier one needs an INSERT of its own."""
        text, older = "", set(self.scope)
        while not text or self.accept(","):
            if self.peek(1).text == "=":
                raise NotTranslatable("a path variable in CREATE")
            fresh = self.scope.keys() - older
            path = self.path_pattern()
            if not text or fresh & set(re.findall(r"(\w+)\.`", path)):
                text, older = f"{text} INSERT {path}", older | fresh
            else:
                text += f", {path}"
        return text.lstrip()

    def _set_item(self) -> str:
        target = self.postfix()
        if self.at(":"):
            return ", ".join(f"{target}:{label}" for label in self.labels())
        if not (operator := self.accept_any("=", "+=")):
            raise self.unexpected()
        value = self.expression()
        if target.name and value.kind is Kind.ELEMENT:
            raise NotTranslatable("SET from another element")
        return f"{target} {operator} {value.text}"

    def _remove_item(self) -> str:
        target = self.postfix()
        return ", ".join(f"{target}:{label}" for label in self.labels()) or target.text

    def _delete(self, keywords: str) -> str:
        items = self.separated(self.expression)
        if len(items) > 1 or items[0].kind is not Kind.PATH:
            return f"{keywords} {listed(items)}"
        return " ".join(f"CALL {{ FOR part IN {of}({items[0].text}) {keywords} part }}" for of in ("edges", "nodes"))

    def _merge(self) -> str:
        """A CALL that writes runs row by row, and so sees what the earlier rows have inserted."""
        known = set(self.scope)
        pattern = self.path_pattern()
        if re.search(r"`: NULL\b", pattern):
            raise NotTranslatable("the ban on null properties in MERGE")
        # An edge without a direction is made from left to right.
        insertion = re.sub(r"(?<!<)(-\[[^]]*\]-)\(", r"\1>(", re.sub(r"^\w+ = ", "", pattern))
        found, match = f"found{self.position}", f"MATCH DIFFERENT EDGES {pattern}"
        body = f"LET {found} = EXISTS {{ {match} }} CALL {{ FILTER NOT {found} INSERT {insertion} }} {match}"
        while self.accept("ON"):
            condition = found if self.accept_any("MATCH", "CREATE") == "MATCH" else f"NOT {found}"
            self.expect("SET")
            body += f" CALL {{ FILTER {condition} SET {', '.join(self.separated(self._set_item))} }}"
        self._has_own_variables = True
        return f"CALL {{ {body} RETURN {', '.join([found, *(name for name in self.scope if name not in known)])} }}"

    def _item(self, needs_alias: bool) -> tuple[str, Expression]:
        start = self.peek().start
        value = self.expression()
        if self.accept("AS"):
            return variable(self.name()), value
        if needs_alias and not value.name:
            raise NotTranslatable("the need for an alias in WITH")
        return variable(self.text[start : self.peek().start].strip()), value

    def _sort_key(self) -> str:
        key = self.expression()
        descending = self.accept_any("ASC", "ASCENDING", "DESC", "DESCENDING").startswith("DESC")
        return key.text + " DESC" * descending

    def _projection(self, needs_aliases: bool) -> _Projection:
        distinct = "DISTINCT " * self.accept("DISTINCT")
        aggregates = self.aggregates_read
        star = self.accept("*")
        own = self.separated(lambda: self._item(needs_aliases)) if not star or self.accept(",") else []
        items = [*self.scope.items(), *own] if star else own
        scope = {name: Expression(name, each.kind, name=name, item_kind=each.item_kind) for name, each in items}
        texts = [name if name == value.text else f"{value.text} AS {name}" for name, value in items]
        aggregated = self.aggregates_read > aggregates
        self.scope = self.scope | scope
        tail = f" ORDER BY {', '.join(self.separated(self._sort_key))}" if self.accept("ORDER", "BY") else ""
        for keyword, counterpart in (("SKIP", "OFFSET"), ("LIMIT", "LIMIT")):
            if self.accept(keyword):
                tail += f" {counterpart} {self.expression().text}"
        is_star = star and not own and not self._has_own_variables
        return _Projection(["*"] if is_star else texts, scope, distinct, aggregated, tail)

    def _with(self) -> str:
        projection = self._projection(needs_aliases=True)
        self.variables_read = set()
        condition = f" FILTER {self.condition().text}" if self.accept("WHERE") else ""
        dropped = sorted(self.variables_read & self.scope.keys() - projection.scope.keys())
        self.scope = projection.scope
        if not self.scope:
            return projection.order_and_page + condition
        if not dropped or projection.aggregates:
            return f"{projection.text()} NEXT{condition}"
        # Cypher's WHERE still sees the variables that WITH drops.
        return f"{projection.text(*dropped)} NEXT{condition} RETURN {projection.distinct}{', '.join(self.scope)} NEXT"


def translate(text: str) -> str:
    reader = _ClauseReader(text)
    try:
        gql = reader.query()
        reader.expect_end()
    except ParseError:
        # Sheaf must refuse such text too, which proves something only where the two languages spell alike.
        words = {token.text.upper() for token in reader.tokens}
        if words & {"WITH", "UNWIND", "CREATE", "MERGE"} or re.search(r"--|\[[^]]*\*", text):
            raise NotTranslatable("text that is not valid Cypher") from None
        return text
    return gql
