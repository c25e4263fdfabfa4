"""What the translators know of a GQL expression that they have written."""

from __future__ import annotations

import enum
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


class Kind(enum.Enum):
    """As much of a type as a choice between two spellings needs."""

    UNKNOWN = enum.auto()
    NUMBER = enum.auto()
    STRING = enum.auto()
    BOOLEAN = enum.auto()
    LIST = enum.auto()
    RECORD = enum.auto()
    ELEMENT = enum.auto()
    GROUP = enum.auto()
    """The elements that a variable under a quantifier matched."""
    PATH = enum.auto()
    TEMPORAL = enum.auto()


@dataclass(frozen=True)
class Expression:
    text: str
    kind: Kind = Kind.UNKNOWN
    is_compound: bool = False
    name: str = ""
    """The name of the column that it makes without an alias, if any."""
    item_kind: Kind = Kind.UNKNOWN
    """Of a list's elements."""

    def __str__(self) -> str:
        """As an operand. The languages differ in precedence, so every operation gets brackets."""
        return f"({self.text})" if self.is_compound else self.text


def operation(text: str, kind: Kind = Kind.BOOLEAN) -> Expression:
    return Expression(text, kind, is_compound=True)


def listed(expressions: Iterable[Expression]) -> str:
    return ", ".join(expression.text for expression in expressions)


def common_kind(kinds: Iterable[Kind]) -> Kind:
    distinct = set(kinds)
    return distinct.pop() if len(distinct) == 1 else Kind.UNKNOWN


def variable(name: str) -> str:
    """A regular identifier for `name` that is none of GQL's many reserved words."""
    if re.fullmatch(r"[a-zA-Z]\d*", name):
        return name
    return f"{name}_" if name.isidentifier() else f"name{zlib.crc32(name.encode()):08x}"


def call(templates: Mapping[str, str], name: str, arguments: list[Expression]) -> str | None:
    """Fills the template for `name/count`, or else for `name`. `{all}` is every argument."""
    template = templates.get(f"{name}/{len(arguments)}") or templates.get(name)
    return template and template.format(*arguments, all=listed(arguments))
