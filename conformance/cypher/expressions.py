"""Cypher's expressions and patterns, which hold one another."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from conformance.cypher import functions
from conformance.expression import Expression, Kind, common_kind, listed, operation, variable
from conformance.literals import approximate, quoted
from conformance.model import NotTranslatable
from conformance.tokens import Cursor, ParseError

_LEXICON = re.compile(
    r"""(?P<space>\s+|//[^\n]*|/\*.*?\*/) | (?P<string>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
      | (?P<quoted>`(?:[^`]|``)*`) | (?P<parameter>\$\w+)
      | (?P<float>(?:\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)\b) | (?P<integer>\d\w*) | (?P<word>\w+)
      | (?P<symbol>\.\.|<>|<=|>=|=~|\+=|.)""",
    re.VERBOSE | re.DOTALL,
)

Scope = dict[str, Expression]
"""The variables in the order of their declaration, by their GQL names."""


class ExpressionReader(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text, _LEXICON)
        self.scope: Scope = {}
        self.variables_read: set[str] = set()
        self.aggregates_read = 0
        self._in_condition = False

    def subquery(self) -> str:
        raise NotImplementedError

    def declare(self, name: str, kind: Kind, item_kind: Kind = Kind.UNKNOWN) -> str:
        self.scope[name] = Expression(name, kind, name=name, item_kind=item_kind)
        return name

    @contextlib.contextmanager
    def inner_scope(self) -> Iterator[None]:
        outer, self.scope = self.scope, dict(self.scope)
        try:
            yield
        finally:
            self.scope = outer

    def _attempt(self, read: Callable[[], Expression]) -> Expression | None:
        start = self.position
        try:
            return read()
        except ParseError:
            self.position = start
            return None

    # Patterns

    def _pattern_variable(self, kind: Kind) -> str:
        if not self.at_name():
            return ""
        name = variable(self.name())
        self.variables_read.add(name)
        return name if name in self.scope else self.declare(name, kind)

    def _properties(self) -> str:
        if self.peek().kind == "parameter":
            return " " + self.next().text
        return " " + self._record().text if self.at("{") else ""

    def labels(self) -> list[str]:
        names = []
        while self.accept(":"):
            names.append(quoted(self.name()))
        return names

    def _node(self) -> str:
        self.expect("(")
        name, labels, properties = self._pattern_variable(Kind.ELEMENT), self.labels(), self._properties()
        self.expect(")")
        return f"({name}{':' * bool(labels)}{'&'.join(labels)}{properties})"

    def _quantifier(self) -> str:
        def bound() -> str:
            return self.next().text if self.peek().kind == "integer" else ""

        low = bound()
        if self.accept(".."):
            return f"{{{low or 1},{bound()}}}"
        return f"{{{low}}}" if low else "+"

    def _edge(self) -> str:
        left = "<" * self.accept("<")
        self.expect("-")
        filler = quantifier = ""
        if self.accept("["):
            known = set(self.scope)
            filler = name = self._pattern_variable(Kind.ELEMENT)
            if self.accept(":"):
                filler += ":" + quoted(self.name())
                while self.accept("|"):
                    self.accept(":")
                    filler += "|" + quoted(self.name())
            if self.accept("*"):
                quantifier = self._quantifier()
                if name in known and self.scope[name].kind is Kind.LIST:
                    raise NotTranslatable("matching a given list of edges")
                if name:
                    self.declare(name, Kind.LIST, Kind.ELEMENT)
            filler += self._properties()
            self.expect("]")
        self.expect("-")
        return f"{left}-[{filler}]-{'>' * self.accept('>')}{quantifier}"

    def _chain(self) -> str:
        text = self._node()
        while self.at("-") or self.at("<", "-"):
            text += self._edge() + self._node()
        return text

    def path_pattern(self) -> str:
        prefix = ""
        if self.peek(1).text == "=":
            prefix = f"{self._pattern_variable(Kind.PATH)} = "
            self.expect("=")
        if not (search := self.accept_any("SHORTESTPATH", "ALLSHORTESTPATHS")):
            return prefix + self._chain()
        self.expect("(")
        chain = self._chain()
        self.expect(")")
        return f"{prefix}{'ANY' if search == 'SHORTESTPATH' else 'ALL'} SHORTEST {chain}"

    def match(self) -> str:
        patterns = ", ".join(self.separated(self.path_pattern))
        mode = "DIFFERENT EDGES " if "-[" in patterns else ""
        return f"MATCH {mode}{patterns}{self.where()}"

    def condition(self) -> Expression:
        outer, self._in_condition = self._in_condition, True
        condition = self.expression()
        self._in_condition = outer
        return condition

    def where(self) -> str:
        return f" WHERE {self.condition().text}" if self.accept("WHERE") else ""

    # Operators, from the loosest to the tightest

    def expression(self, operators: tuple[str, ...] = ("OR", "XOR", "AND")) -> Expression:
        if not operators:
            return self._negation()
        operands = [self.expression(operators[1:])]
        while self.accept(operators[0]):
            operands.append(self.expression(operators[1:]))
        return operation(f" {operators[0]} ".join(map(str, operands))) if operands[1:] else operands[0]

    def _negation(self) -> Expression:
        return operation(f"NOT {self._negation()}") if self.accept("NOT") else self._comparison()

    def _comparison(self) -> Expression:
        left, links = self._predicate(), []
        while operator := self.accept_any("=", "<>", "<", "<=", ">", ">="):
            right = self._predicate()
            links.append(f"{left} {operator} {right}")
            left = right
        return operation(" AND ".join(links)) if links else left

    def _predicate(self) -> Expression:
        left = self._sum()
        while True:
            if self.accept("IS"):
                left = operation(f"{left} IS {'NOT ' * self.accept('NOT')}NULL")
                self.expect("NULL")
            elif operator := self.accept_any("STARTS", "ENDS"):
                self.expect("WITH")
                left = operation(f"{left} {operator} WITH {self._sum()}")
            elif operator := self.accept_any("IN", "CONTAINS", "=~"):
                left = operation(f"{left} {operator} {self._sum()}")
            else:
                return left

    def _sum(self) -> Expression:
        left = self._product()
        while operator := self.accept_any("+", "-"):
            right = self._product()
            left = _plus(left, right) if operator == "+" else operation(f"{left} - {right}", Kind.UNKNOWN)
        return left

    def _product(self) -> Expression:
        left = self._power()
        while operator := self.accept_any("*", "/", "%"):
            right = self._power()
            text = f"mod({listed([left, right])})" if operator == "%" else f"{left} {operator} {right}"
            left = operation(text, Kind.UNKNOWN)
        return left

    def _power(self) -> Expression:
        left = self._signed()
        while self.accept("^"):
            left = Expression(f"power({listed([left, self._signed()])})", Kind.NUMBER)
        return left

    def _signed(self) -> Expression:
        if sign := self.accept_any("-", "+"):
            return operation(f"{sign}{self._signed()}", Kind.NUMBER)
        value = self.postfix()
        return operation(f"{value} IS LABELED {'&'.join(self.labels())}") if self.at(":") else value

    def postfix(self) -> Expression:
        value = self._atom()
        while self.at_any(".", "["):
            value = self._field(value) if self.next().text == "." else self._subscript(value)
        return value

    def _field(self, value: Expression) -> Expression:
        return Expression(f"{value}.{quoted(self.name())}")

    def _subscript(self, value: Expression) -> Expression:
        first = "" if self.at("..") else self.expression().text
        if not self.accept(".."):
            self.expect("]")
            return Expression(f"{value}[{first}]", value.item_kind)
        last = "" if self.at("]") else self.expression().text
        self.expect("]")
        return Expression(f"{value}[{first}..{last}]", Kind.LIST, item_kind=value.item_kind)

    # Atoms

    def _atom(self) -> Expression:
        token = self.peek()
        match token.kind:
            case "string":
                return Expression(self.next().text, Kind.STRING)
            case "integer":
                return Expression(self.next().text, Kind.NUMBER)
            case "float":
                return Expression(approximate(self.next().text), Kind.NUMBER)
            case "parameter":
                return Expression(self.next().text)
            case "word" | "quoted":
                return self._named()
        if self.at("{"):
            return self._record()
        if self.accept("["):
            return self._list()
        if self._in_condition and (pattern := self._attempt(self._pattern_predicate)):
            return pattern
        self.expect("(")
        inner = self.expression()
        self.expect(")")
        return inner

    def _pattern_predicate(self) -> Expression:
        with self.inner_scope():
            known = set(self.scope)
            chain = self._chain()
            if "-[" not in chain:
                raise self.unexpected()
            if self.scope.keys() - known:
                raise NotTranslatable("the ban on new variables in a pattern that stands as a condition")
        return Expression(f"EXISTS {{ MATCH DIFFERENT EDGES {chain} }}", Kind.BOOLEAN)

    def _record(self) -> Expression:
        def field() -> str:
            name = quoted(self.name())
            self.expect(":")
            return f"{name}: {self.expression().text}"

        self.expect("{")
        return Expression("{" + ", ".join(self.until("}", field)) + "}", Kind.RECORD)

    def _iteration(self) -> str:
        name = variable(self.name())
        self.expect("IN")
        source = self.expression()
        self.declare(name, source.item_kind)
        return f"{name} IN {source.text}{self.where()}"

    def _comprehension(self) -> Expression:
        with self.inner_scope():
            text = self._iteration()
            if self.accept("|"):
                text += f" | {self.expression().text}"
        self.expect("]")
        return Expression(f"[{text}]", Kind.LIST)

    def _pattern_comprehension(self) -> Expression:
        with self.inner_scope():
            match = self.match()
            self.expect("|")
            value = self.expression()
        self.expect("]")
        return Expression(f"COLLECT {{ {match} RETURN {value.text} AS item }}", Kind.LIST, item_kind=value.kind)

    def _list(self) -> Expression:
        if self.at_name() and self.peek(1).text.upper() == "IN" and not self.at_any("TRUE", "FALSE", "NULL"):
            if comprehension := self._attempt(self._comprehension):
                return comprehension
        elif (self.at("(") or self.peek(1).text == "=") and (found := self._attempt(self._pattern_comprehension)):
            return found
        items = self.until("]", self.expression)
        return Expression(f"[{listed(items)}]", Kind.LIST, item_kind=common_kind(item.kind for item in items))

    def _case(self) -> Expression:
        text, results = "CASE" if self.at("WHEN") else f"CASE {self.expression()}", []
        while self.accept("WHEN"):
            test = self.expression()
            self.expect("THEN")
            results.append(self.expression())
            text += f" WHEN {test} THEN {results[-1].text}"
        if self.accept("ELSE"):
            results.append(self.expression())
            text += f" ELSE {results[-1].text}"
        self.expect("END")
        return Expression(f"{text} END", common_kind(result.kind for result in results if result.text != "NULL"))

    def _at_call(self) -> bool:
        ahead = 1
        while self.peek(ahead).text == "." and self.at_name(ahead + 1):
            ahead += 2
        return self.peek(ahead).text == "("

    def _named(self) -> Expression:
        if constant := self.accept_any("TRUE", "FALSE", "NULL"):
            return Expression(constant, Kind.UNKNOWN if constant == "NULL" else Kind.BOOLEAN)
        if self.accept("CASE"):
            return self._case()
        if self.at_any("EXISTS", "COUNT", "COLLECT") and self.peek(1).text == "{":
            keyword = self.next().text.upper()
            self.expect("{")
            with self.inner_scope():
                body = self.match() if self.at("(") or self.peek(1).text == "=" else self.subquery()
            self.expect("}")
            return Expression(f"{keyword} {{ {body} }}")
        if self._at_call():
            return self._call()
        name = variable(self.name())
        self.variables_read.add(name)
        return self.scope.get(name, Expression(name, name=name))

    def _call(self) -> Expression:
        name = ""
        while not self.accept("("):
            name += self.next().text.lower()
        self.aggregates_read += name in functions.AGGREGATES
        if name == "count" and self.accept("*", ")"):
            return Expression("count(*)", Kind.NUMBER)
        if name in ("all", "any", "none", "single"):
            with self.inner_scope():
                iteration = self._iteration()
            self.expect(")")
            return Expression(f"{name}({iteration})", Kind.BOOLEAN)
        distinct = self.accept("DISTINCT")
        arguments = self.until(")", self.expression)
        if distinct and arguments:
            arguments[0] = replace(arguments[0], text=f"DISTINCT {arguments[0].text}")
        return functions.translate(name, arguments)


def _plus(left: Expression, right: Expression) -> Expression:
    """Cypher's + also joins strings and lists, and appends to a list. GQL has || for that."""
    kinds = {left.kind, right.kind}
    if Kind.LIST in kinds:
        return operation(f"{_as_list(left)} || {_as_list(right)}", Kind.LIST)
    if Kind.STRING in kinds:
        texts = (f"CAST({side.text} AS STRING)" if side.kind is Kind.NUMBER else str(side) for side in (left, right))
        return operation(" || ".join(texts), Kind.STRING)
    return operation(f"{left} + {right}", common_kind(kinds))


def _as_list(value: Expression) -> str:
    if value.kind is not Kind.UNKNOWN:
        return str(value) if value.kind is Kind.LIST else f"[{value.text}]"
    anything = f"CAST({value.text} AS ANY)"
    return f"CASE WHEN {anything} IS TYPED LIST<ANY> THEN CAST({anything} AS LIST<ANY>) ELSE [{anything}] END"
