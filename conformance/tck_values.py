"""Reads values as the openCypher and GQL compatibility kits write them."""

from __future__ import annotations

import re
from typing import Any

from conformance.compare import Element, Walk
from conformance.tokens import Cursor, unescape

_LEXICON = re.compile(
    r"""(?P<space>\s+) | (?P<string>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*") | (?P<quoted>`[^`]*`)
      | (?P<number>-?(?:\d*\.?\d+(?:[eE][-+]?\d+)?|Inf(?:inity)?\b|NaN\b)) | (?P<word>\w+) | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
_CONSTANTS = {"NULL": None, "UNKNOWN": None, "TRUE": True, "FALSE": False}


class _Reader(Cursor):
    def value(self) -> Any:
        token = self.peek()
        if token.kind == "string":
            return unescape(self.next().text[1:-1])
        if token.kind == "number":
            return (int if re.fullmatch(r"-?\d+", token.text) else float)(self.next().text)
        if self.at_any(*_CONSTANTS):
            return _CONSTANTS[self.next().text.upper()]
        if self.at("(") or self.at("[", ":"):
            return self.element()
        if self.accept("["):
            return self.until("]", self.value)
        return self.walk() if self.accept("<") else self.record()

    def field(self) -> tuple[str, Any]:
        name = self.name()
        self.expect(":")
        return name, self.value()

    def record(self) -> dict[str, Any]:
        self.expect("{")
        return dict(self.until("}", self.field))

    def element(self) -> Element:
        is_edge = self.next().text == "["
        labels = set()
        while self.accept_any(":", "&"):
            labels.add(self.name())
        properties = self.record() if self.at("{") else {}
        self.expect("]" if is_edge else ")")
        return Element(is_edge, frozenset(labels), properties)

    def walk(self) -> Walk:
        walk = Walk([self.element()])
        while not self.accept(">"):
            forward = not self.accept("<")
            self.expect("-")
            walk.edges.append(self.element())
            self.expect(*("->" if forward else "-"))
            walk.forward.append(forward)
            walk.nodes.append(self.element())
        return walk


def parse(text: str) -> Any:
    reader = _Reader(text, _LEXICON)
    value = reader.value()
    reader.expect_end()
    return value
