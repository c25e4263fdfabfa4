"""A cursor over tokens, for the readers of other languages and of expected values."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class ParseError(Exception):
    pass


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPED.get(match[1], match[1])

    return re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]{2}|.)", character, text, flags=re.DOTALL)


class Cursor:
    """The named groups of `lexicon` are the kinds of token; `space` is dropped. Words match in any case."""

    def __init__(self, text: str, lexicon: re.Pattern[str]) -> None:
        found = (Token(match.lastgroup or "", match[0], match.start()) for match in lexicon.finditer(text))
        self.text = text
        self.tokens = [*(token for token in found if token.kind != "space"), Token("end", "", len(text))]
        self.position = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def next(self) -> Token:
        token = self.peek()
        if token.kind == "end":
            raise self.unexpected()
        self.position += 1
        return token

    def at(self, *sequence: str) -> bool:
        return all(self.peek(ahead).text.upper() == text for ahead, text in enumerate(sequence))

    def at_any(self, *choices: str) -> bool:
        return self.peek().text.upper() in choices

    def accept(self, *sequence: str) -> bool:
        if found := self.at(*sequence):
            self.position += len(sequence)
        return found

    def accept_any(self, *choices: str) -> str:
        """The choice that came next, or an empty string."""
        return self.next().text.upper() if self.at_any(*choices) else ""

    def expect(self, *sequence: str) -> None:
        if not self.accept(*sequence):
            raise self.unexpected()

    def expect_end(self) -> None:
        self.accept(";")
        if self.peek().kind != "end":
            raise self.unexpected()

    def at_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).kind in ("word", "quoted")

    def name(self) -> str:
        if not self.at_name():
            raise self.unexpected()
        token = self.next()
        return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text

    def separated(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def until(self, closer: str, read: Callable[[], T]) -> list[T]:
        """Any number of items between commas, and the closing bracket."""
        items = [] if self.at(closer) else self.separated(read)
        self.expect(closer)
        return items

    def unexpected(self) -> ParseError:
        return ParseError(self.peek().text.upper() or "the end")
