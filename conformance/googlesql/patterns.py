"""GoogleSQL's graph patterns. They are GQL's, but for the case of names and the expressions inside."""

from __future__ import annotations

import re

from conformance.expression import Kind
from conformance.googlesql.expressions import ExpressionReader
from conformance.literals import quoted

_PREFIXES = ("ALL", "ANY", "SHORTEST", "CHEAPEST", "WALK", "TRAIL", "SIMPLE", "ACYCLIC", "PATH", "PATHS")
_STARTS = ("(", "-", "<", "->")


class PatternReader(ExpressionReader):
    def graph_pattern(self) -> str:
        return ", ".join(self.separated(self._whole_path)) + self._condition("WHERE")

    def _condition(self, keyword: str) -> str:
        if not self.accept(keyword):
            return ""
        outer, self.aggregates_lists = self.aggregates_lists, True
        value = self.expression()
        self.aggregates_lists = outer
        return f" {keyword} {value.text}"

    def count(self) -> str:
        """A literal or a parameter."""
        return self.expression().text if self.peek().kind == "parameter" else self.next().text

    def _whole_path(self) -> str:
        """With the node that a last edge implies written out."""
        path = self._path()
        return path + "()" if re.search(r"[->]([+*]|\{[^{]*\})?$", path) else path

    def _path(self) -> str:
        text = ""
        if self.peek(1).text == "=":
            text = f"{self.declare(self.identifier(), Kind.PATH)} = "
            self.next()
        while self.at_any(*_PREFIXES) or self.peek().kind in ("integer", "parameter"):
            text += self.count().upper() + " "
        if not self.at_any(*_STARTS):
            raise self.unexpected()
        while self.at_any(*_STARTS):
            text += self._factor()
        return text

    def _factor(self) -> str:
        known = set(self.scope)
        text = self._parenthesized() if self.accept("(") else self._edge()
        if quantifier := self._quantifier():
            for name in self.scope.keys() - known:
                self.declare(name, Kind.GROUP)
        return text + quantifier

    def _quantifier(self) -> str:
        if not self.accept("{"):
            return self.accept_any("+", "*")
        text = "{"
        while not self.accept("}"):
            text += self.count()
        return text + "}"

    def _parenthesized(self) -> str:
        has_mode = self.at_any(*_PREFIXES) and self.peek(1).text.upper() in (*_STARTS, "PATH", "PATHS")
        is_subpath = self.at_any(*_STARTS) or has_mode
        text = self._path() + self._condition("WHERE") if is_subpath else self._filler()
        self.expect(")")
        return f"({text})"

    def _edge(self) -> str:
        text = " " + "<" * self.accept("<") + self.next().text
        if self.accept("["):
            text += f"[{self._filler()}]"
            self.expect("]")
            text += self.next().text
        return text

    def _property(self) -> str:
        name = quoted(self.spellings.property(self.name()))
        self.expect(":")
        return f"{name}: {self.expression().text}"

    def _filler(self) -> str:
        text = ""
        if self.at_name() and not self.at_any("IS", "WHERE", "COST"):
            text = self.declare(self.identifier(), Kind.ELEMENT)
        if self.accept_any("IS", ":"):
            text += f":{self.label_expression()}"
        if self.accept("{"):
            text += " {" + ", ".join(self.until("}", self._property)) + "}"
        return text + self._condition("WHERE") + self._condition("COST")
