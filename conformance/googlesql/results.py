"""Reads the typed values in which GoogleSQL's tests print tables and answers."""

from __future__ import annotations

import datetime
import decimal
import json
import re
from dataclasses import dataclass, field
from typing import Any

from conformance.compare import Bag
from conformance.model import NotTranslatable
from conformance.tokens import Cursor, unescape

_LEXICON = re.compile(
    r"""(?P<space>\s+) | (?P<string>b?'(?:\\.|[^'\\])*'|b?"(?:\\.|[^"\\])*") | (?P<quoted>`[^`]*`)
      | (?P<time>\d{4}-\d\d-\d\d(?:\ [\d:.]+(?:[-+][\d:]+)?)?)
      | (?P<number>-?(?:\d[\d.]*(?:e[-+]?\d+)?|inf\b|nan\b)) | (?P<word>[\w.]+) | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class _Type:
    name: str
    members: list[tuple[str, _Type]] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    """A column without a name has an empty one."""
    rows: list[list[Any]]
    is_ordered: bool


class _Reader(Cursor):
    def member(self) -> tuple[str, _Type]:
        name = self.name() if self.at_name(1) else ""
        return name, self.type()

    def type(self) -> _Type:
        name = self.name().upper()
        if name.startswith("GRAPH_") or name == "PATH":
            raise NotTranslatable("graph elements as results")
        return _Type(name, self.until(">", self.member) if self.accept("<") else [])

    def order(self) -> bool:
        self.expect("[")
        return not self.accept("UNKNOWN", "ORDER", ":") and self.accept("KNOWN", "ORDER", ":")

    def array(self) -> list[Any] | None:
        """An array prints its own type."""
        members = self.type().members
        if self.accept("(", "NULL", ")"):
            return None
        is_ordered = self.order()
        items = self.until("]", lambda: self.value(members[0][1]))
        return items if is_ordered else Bag(items)

    def fields(self, struct: _Type) -> list[Any]:
        self.expect("{")
        members = iter(struct.members)
        return self.until("}", lambda: self.value(next(members)[1]))

    def message(self) -> dict[str, Any]:
        self.expect("{")
        fields = {}
        while not self.accept("}"):
            name = self.name().lower()
            self.accept(":")
            fields[name] = self.message() if self.at("{") else self.scalar("")
        return fields

    def json(self) -> Any:
        value, end = json.JSONDecoder().raw_decode(self.text, self.peek().start)
        while self.peek().start < end:
            self.next()
        return value

    def scalar(self, type_name: str) -> Any:
        token = self.next()
        if token.kind == "string":
            is_bytes = token.text[0] == "b"
            return unescape(token.text[2:-1]).encode("latin-1") if is_bytes else unescape(token.text[1:-1])
        if token.kind == "time":
            return (datetime.date if type_name == "DATE" else datetime.datetime).fromisoformat(token.text)
        if token.text in ("true", "false"):
            return token.text == "true"
        if token.kind != "number":
            raise NotTranslatable(f"values of type {type_name}")
        if type_name.endswith("NUMERIC"):
            return decimal.Decimal(token.text)
        return float(token.text) if type_name in ("DOUBLE", "FLOAT") or "." in token.text else int(token.text)

    def value(self, of: _Type) -> Any:
        if self.accept("NULL"):
            return None
        match of.name:
            case "ARRAY":
                return self.array()
            case "STRUCT":
                names = [name.lower() or f"field{place}" for place, (name, _) in enumerate(of.members)]
                return dict(zip(names, self.fields(of), strict=True))
            case "PROTO":
                return self.message()
            case "JSON":
                return self.json()
        return self.scalar(of.name)


def table(text: str) -> Table:
    reader = _Reader(text, _LEXICON)
    row = reader.type().members[0][1]
    is_ordered = reader.order()
    if row.name != "STRUCT":
        return Table([""], reader.until("]", lambda: [reader.value(row)]), is_ordered)
    return Table([name for name, _ in row.members], reader.until("]", lambda: reader.fields(row)), is_ordered)
