"""GoogleSQL's expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from conformance.expression import Expression, Kind, call, listed, operation, variable
from conformance.literals import approximate, literal, quoted
from conformance.model import NotTranslatable
from conformance.tokens import Cursor, unescape

_LEXICON = re.compile(
    r"""(?P<space>\s+|\#[^\n]*|--[^\n]*|/\*.*?\*/|@\{[^}]*\}) | (?P<string>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
      | (?P<quoted>`[^`]*`) | (?P<parameter>@\w+) | (?P<float>\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)
      | (?P<integer>\d\w*) | (?P<word>\w+) | (?P<symbol>->|<>|!=|<=|>=|\|\||.)""",
    re.VERBOSE | re.DOTALL,
)

_SAME_NAME = """abs all_different avg ceil ceiling char_length coalesce count edges element_id ends_with exp floor
    is_acyclic is_simple is_trail labels ln log10 lower max min mod nodes nullif path_length power replace reverse
    round same sign sqrt starts_with stddev_pop stddev_samp sum upper any_value"""
_FUNCTIONS = {name: name + "({all})" for name in _SAME_NAME.split()} | {
    "array_agg": "collect_list({all})",
    "string_agg/1": "string_agg({all}, ',')",
    "string_agg/2": "string_agg({all})",
    "logical_and": "bool_and({all})",
    "logical_or": "bool_or({all})",
    "countif/1": "count(CASE WHEN {0} THEN 1 END)",
    "array_length": "size({all})",
    "array_first/1": "{0}[0]",
    "array_last/1": "{0}[-1]",
    "array_reverse": "reverse({all})",
    "array_includes/2": "({1} IN {0})",
    "array_is_distinct/1": "(size(list_distinct({0})) = size({0}))",
    "array_sum": "list_sum({all})",
    "array_min": "list_min({all})",
    "array_max": "list_max({all})",
    "array_to_string/2": "array_to_string({all})",
    "flatten/1": "{0}",
    "generate_array": "range({all})",
    "if/3": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "ifnull": "coalesce({all})",
    "length": "char_length({all})",
    "pow": "power({all})",
    "substr": "substring({all})",
    "path": "PATH[{all}]",
    "path_first/1": "nodes({0})[0]",
    "path_last/1": "nodes({0})[-1]",
    "property_names": "keys({all})",
    "source_node_id/1": "element_id(start_node({0}))",
    "destination_node_id/1": "element_id(end_node({0}))",
}
_AGGREGATES = {"count", "countif", "sum", "avg", "min", "max", "array_agg", "string_agg", "any_value"}
_AGGREGATES |= {"logical_and", "logical_or", "stddev_pop", "stddev_samp"}
_LISTS = {"array_agg", "array_reverse", "flatten", "generate_array", "labels", "property_names", "nodes", "edges"}
_TYPES = {"DOUBLE": "FLOAT64", "FLOAT": "FLOAT32", "NUMERIC": "DECIMAL(38, 9)", "TIMESTAMP": "ZONED DATETIME"}
_TYPES |= {name: name for name in ("BOOL", "BYTES", "DATE", "FLOAT64", "INT32", "INT64", "STRING", "UINT32", "UINT64")}


@dataclass
class Spellings:
    """GoogleSQL's labels and properties ignore case, and GQL's do not. The first spelling met is the one used."""

    labels: dict[str, str] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)

    def label(self, name: str) -> str:
        return self.labels.setdefault(name.lower(), name)

    def property(self, name: str) -> str:
        return self.properties.setdefault(name.lower(), name)


class ExpressionReader(Cursor):
    def __init__(self, text: str, spellings: Spellings, parameters: Mapping[str, Expression] | None = None) -> None:
        super().__init__(text, _LEXICON)
        self.spellings = spellings
        self.parameters = parameters or {}
        self.scope: dict[str, Expression] = {}
        self.table_aliases: set[str] = set()
        self.aggregates_lists = False
        """Set in LET and FILTER, where an aggregate runs over the elements of a list and not over rows."""
        self._aggregated: dict[str, Expression] | None = None

    def subquery(self) -> str:
        raise NotTranslatable("subqueries in a graph's definition")

    def identifier(self) -> str:
        return variable(self.name().lower())

    def declare(self, name: str, kind: Kind = Kind.UNKNOWN) -> str:
        self.scope[name] = Expression(name, kind, name=name)
        return name

    def label_expression(self) -> str:
        text = "!" * self.accept("!")
        if self.accept("("):
            text += f"({self.label_expression()})"
            self.expect(")")
        else:
            text += "%" if self.accept("%") else quoted(self.spellings.label(self.name()))
        operator = self.accept_any("&", "|")
        return text + operator + self.label_expression() if operator else text

    def expression(self, operators: tuple[str, ...] = ("OR", "AND")) -> Expression:
        if not operators:
            return operation(f"NOT {self.expression(())}") if self.accept("NOT") else self._comparison()
        operands = [self.expression(operators[1:])]
        while self.accept(operators[0]):
            operands.append(self.expression(operators[1:]))
        return operation(f" {operators[0]} ".join(map(str, operands))) if operands[1:] else operands[0]

    def _comparison(self) -> Expression:
        left = self._sum()
        if operator := self.accept_any("=", "<>", "!=", "<", "<=", ">", ">="):
            return operation(f"{left} {operator.replace('!=', '<>')} {self._sum()}")
        if self.accept("IS"):
            return operation(f"{left} IS {'NOT ' * self.accept('NOT')}{self._test()}")
        negated = self.accept("NOT")
        if self.accept("BETWEEN"):
            low = self._sum()
            self.expect("AND")
            left = operation(f"{left} >= {low} AND {left} <= {self._sum()}")
        elif self.accept("LIKE"):
            left = operation(f"{left} LIKE {self._sum()}")
        elif self.accept("IN"):
            left = operation(f"{left} IN {self._candidates()}")
        return operation(f"NOT {left}") if negated else left

    def _test(self) -> str:
        if self.accept("LABELED"):
            return f"LABELED {self.label_expression()}"
        if self.accept("DISTINCT", "FROM"):
            return f"DISTINCT FROM {self._sum()}"
        if end := self.accept_any("SOURCE", "DESTINATION"):
            self.accept("OF")
            return f"{end} OF {self._sum()}"
        return self.name().upper()

    def _at_subquery(self) -> bool:
        return self.at("{") or self.at("(", "SELECT") or self.at("(", "WITH")

    def _candidates(self) -> str:
        if self._at_subquery():
            return f"COLLECT {{ {self.subquery()} }}"
        is_list = self.accept("UNNEST")
        self.expect("(")
        items = listed(self.until(")", self.expression))
        return f"({items})" if is_list else f"[{items}]"

    def _sum(self) -> Expression:
        left = self._product()
        while operator := self.accept_any("+", "-"):
            left = operation(f"{left} {operator} {self._product()}", Kind.UNKNOWN)
        return left

    def _product(self) -> Expression:
        left = self._signed()
        while operator := self.accept_any("*", "/", "||"):
            # The quotient of two integers is a float.
            operand = f"CAST({left.text} AS FLOAT64)" if operator == "/" else str(left)
            left = operation(f"{operand} {operator} {self._signed()}", left.kind)
        return left

    def _signed(self) -> Expression:
        if sign := self.accept_any("-", "+"):
            return operation(f"{sign}{self._signed()}", Kind.UNKNOWN)
        value = self._atom()
        while self.at_any(".", "["):
            value = self._field(value) if self.next().text == "." else self._subscript(value)
        return value

    def _field(self, value: Expression) -> Expression:
        if self.at("*"):
            raise NotTranslatable("an element's properties as columns, x.*")
        name = self.name()
        access = f".{quoted(self.spellings.property(name))}"
        if value.kind in (Kind.GROUP, Kind.LIST):
            return Expression(f"[member IN {value} | member{access}]", Kind.LIST)
        return Expression(f"{value}{access}", name=variable(name.lower()))

    def _subscript(self, value: Expression) -> Expression:
        style = self.accept_any("OFFSET", "SAFE_OFFSET", "ORDINAL", "SAFE_ORDINAL") if self.peek(1).text == "(" else ""
        index = self.expression()
        self.expect("]")
        return Expression(f"{value}[{index} - 1]" if style.endswith("ORDINAL") else f"{value}[{index.text}]")

    def _type(self) -> str:
        name = self.name().upper()
        if name == "ARRAY":
            self.expect("<")
            element = self._type()
            self.expect(">")
            return f"LIST<{element}>"
        if name not in _TYPES:
            raise NotTranslatable(f"values of type {name}")
        return _TYPES[name]

    def _atom(self) -> Expression:
        match self.peek().kind:
            case "string":
                return Expression(literal(unescape(self.next().text[1:-1])))
            case "integer":
                return Expression(self.next().text, Kind.NUMBER)
            case "float":
                return Expression(approximate(self.next().text))
            case "parameter":
                return self.parameters[variable(self.next().text[1:].lower())]
        if self.at("("):
            if self._at_subquery():
                return Expression(f"VALUE {{ {self.subquery()} }}")
            self.next()
            inner = self.expression()
            self.expect(")")
            return inner
        if self.accept("["):
            return Expression(f"[{listed(self.until(']', self.expression))}]", Kind.LIST)
        return self._named()

    def _named(self) -> Expression:
        if constant := self.accept_any("TRUE", "FALSE", "NULL"):
            return Expression(constant)
        if self.accept("CASE"):
            return self._case()
        if self.at("ARRAY", "<"):
            self._type()
            return self._atom()
        if self.peek(1).kind == "string":
            target = self._type()
            return Expression(f"CAST({self._atom().text} AS {target})")
        word = self.name().lower()
        if word in ("exists", "array", "value") and self._at_subquery():
            keyword, kind = ("COLLECT", Kind.LIST) if word == "array" else (word.upper(), Kind.UNKNOWN)
            return Expression(f"{keyword} {{ {self.subquery()} }}", kind)
        if word == "array":
            return self._atom()
        if word == "safe" and self.at("."):
            raise NotTranslatable("SAFE calls")
        if self.accept("("):
            return self._call(word)
        name = variable(word)
        if name in self.table_aliases and self.accept("."):
            name = self.identifier()
        return self._reference(name)

    def _reference(self, name: str) -> Expression:
        value = self.scope.get(name, Expression(name, name=name))
        if self._aggregated is None or value.kind not in (Kind.GROUP, Kind.LIST):
            return value
        self._aggregated[name] = value
        return Expression(name if value.kind is Kind.GROUP else f"{name}item")

    def _case(self) -> Expression:
        text = "CASE" if self.at("WHEN") else f"CASE {self.expression()}"
        while keyword := self.accept_any("WHEN", "THEN", "ELSE"):
            text += f" {keyword} {self.expression()}"
        self.expect("END")
        return Expression(f"{text} END")

    def _call(self, name: str) -> Expression:
        if name in ("cast", "safe_cast"):
            value = self.expression()
            self.expect("AS")
            text = f"{'CAST' if name == 'cast' else 'TRY_CAST'}({value.text} AS {self._type()})"
            self.expect(")")
            return Expression(text, Kind.LIST if "LIST<" in text else Kind.UNKNOWN)
        if name == "property_exists":
            element = self.expression()
            self.expect(",")
            text = f"PROPERTY_EXISTS({element}, {quoted(self.spellings.property(self.name()))})"
            self.expect(")")
            return Expression(text)
        if name == "struct":
            return Expression("{" + ", ".join(self.until(")", self._struct_field)) + "}")
        if name in ("array_transform", "array_filter"):
            return self._comprehension("|" if name == "array_transform" else "WHERE")
        if name in ("concat", "array_concat"):
            joined = " || ".join(map(str, self.until(")", self.expression)))
            return operation(joined, Kind.LIST if name == "array_concat" else Kind.UNKNOWN)
        if not any(known.partition("/")[0] == name for known in _FUNCTIONS):
            raise NotTranslatable("JSON functions" if "json" in name else f"{name.upper()}()")
        return self._aggregate(name) if name in _AGGREGATES else _function(name, self.until(")", self.expression))

    def _struct_field(self) -> str:
        value = self.expression()
        self.expect("AS")
        return f"{quoted(self.spellings.property(self.name()))}: {value.text}"

    def _comprehension(self, connector: str) -> Expression:
        source = self.expression()
        self.expect(",")
        if self.at("("):
            raise NotTranslatable("lambdas that take an index")
        outer = dict(self.scope)
        name = self.declare(self.identifier())
        self.expect("->")
        body = self.expression()
        self.scope = outer
        self.expect(")")
        return Expression(f"[{name} IN {source.text} {connector} {body.text}]", Kind.LIST)

    def _aggregate(self, name: str) -> Expression:
        outer, self._aggregated = self._aggregated, {} if self.aggregates_lists else None
        distinct = "DISTINCT " * self.accept("DISTINCT")
        arguments = [Expression("*")] if self.accept("*") else self.separated(self.expression)
        lists, self._aggregated = self._aggregated or {}, outer
        if not self.accept(")"):
            raise NotTranslatable("HAVING, ORDER BY, LIMIT or a null treatment inside an aggregate")
        if self.at("OVER"):
            raise NotTranslatable("window functions")
        result = _function(name, [replace(arguments[0], text=distinct + arguments[0].text), *arguments[1:]])
        # GQL aggregates over a group variable by itself, and over any other list in a subquery.
        loops = " ".join(f"FOR {each}item IN {each}" for each, value in lists.items() if value.kind is Kind.LIST)
        return replace(result, text=f"VALUE {{ {loops} RETURN {result.text} AS total }}") if loops else result


def _function(name: str, arguments: list[Expression]) -> Expression:
    if not (text := call(_FUNCTIONS, name, arguments)):
        raise NotTranslatable(f"{name.upper()}() with {len(arguments)} arguments")
    return Expression(text, Kind.LIST if name in _LISTS else Kind.UNKNOWN)
