"""The steps that the openCypher kit and the GQL kit, which derives from it, have in common."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path

import sheafdb
from conformance import tck_values
from conformance.compare import Comparison, require_columns
from conformance.engine import SYNTAX_ERROR, Engine, about, failed, succeeded
from conformance.model import Failed
from conformance.scenarios import Scenario, Step

Census = dict[str, set[Hashable]]
"""For each kind of side effect, the things that exist."""

Handler = Callable[[Step, re.Match[str]], None]

_WRONG_TYPE = ("22G03", "22G04", "42000")
_MISUSE = ("42000", "42002")

# The GQLSTATUS codes or classes that mean what a detail of a Cypher error means. A syntax error counts only where it
# is listed, so that a statement which Sheaf merely cannot read does not pass.
_STATUSES: dict[str, tuple[str, ...]] = {
    "UnexpectedSyntax": (SYNTAX_ERROR,),
    "InvalidNumberLiteral": (SYNTAX_ERROR,),
    "InvalidUnicodeLiteral": (SYNTAX_ERROR,),
    "InvalidUnicodeCharacter": (SYNTAX_ERROR,),
    "InvalidParameterUse": (SYNTAX_ERROR,),
    "InvalidRelationshipPattern": (SYNTAX_ERROR,),
    "RequiresDirectedRelationship": (SYNTAX_ERROR,),
    "CreatingVarLength": (SYNTAX_ERROR,),
    "NoSingleRelationshipType": (SYNTAX_ERROR, "22G0Q", "42006"),
    "InvalidClauseComposition": (SYNTAX_ERROR, "42000"),
    "NoExpressionAlias": (SYNTAX_ERROR, "42000"),
    "InvalidDelete": (SYNTAX_ERROR, *_WRONG_TYPE),
    "IntegerOverflow": ("22003",),
    "FloatingPointOverflow": ("22003",),
    "NumberOutOfRange": ("22",),
    "NegativeIntegerArgument": ("22G02",),
    "UndefinedVariable": _MISUSE,
    "UnknownFunction": ("42002",),
    "MissingParameter": ("42002",),
    "InvalidArgumentType": _WRONG_TYPE,
    "InvalidArgumentValue": ("22",),
    "InvalidPropertyType": _WRONG_TYPE,
    "InvalidElementAccess": _WRONG_TYPE,
    "MapElementAccessByNonString": _WRONG_TYPE,
    "ListElementAccessByNonInteger": _WRONG_TYPE,
    "PropertyAccessOnNonMap": _WRONG_TYPE,
    "*": _WRONG_TYPE,
    "VariableTypeConflict": (*_MISUSE, "22G03"),
    "VariableAlreadyBound": (*_MISUSE, "22G03"),
    "DeleteConnectedNode": ("G1001",),
    "DeletedEntityAccess": ("22G11",),
}


class Run:
    """One scenario on a database of its own."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine = engine
        self.folder = folder
        self._parameters: dict[str, object] = {}
        self._statement = ""
        self._answer: sheafdb.Result | sheafdb.Error | None = None
        self._before: Census = {}
        self._after: Census = {}

    def gql(self, text: str) -> str:
        return text

    def named_graph(self, name: str) -> list[str]:
        """The programs that make it."""
        raise NotImplementedError

    def rows(self, columns: list[str], result: sheafdb.Result) -> list[tuple[object, ...]]:
        """Checks the result's columns, and gives its rows in that order of columns."""
        require_columns(columns, result.columns)
        return result.fetchall()

    def census(self) -> Census:
        nodes = self.engine.run("MATCH (n) RETURN element_id(n) AS id, n").fetchall()
        edges = self.engine.run("MATCH ()-[e]-() RETURN element_id(e) AS id, e").fetchall()
        return {
            "nodes": {id for id, _ in nodes},
            "relationships": {id for id, _ in edges},
            "labels": {label for _, node in nodes for label in node.labels},
            "properties": {
                (type(element), id, name, repr(value))
                for id, element in nodes + edges
                for name, value in element.properties.items()
            },
        }

    def handlers(self) -> Mapping[str, Handler]:
        return {
            r"(an empty|any) graph": lambda step, match: None,
            r"(?:the )?(\S+) graph": self._load_graph,
            r"(after )?having executed( the program| query)?:": self._prepare,
            r"(parameters|parameter values) are:": self._set_parameters,
            r"executing (?:the )?(control )?(?:query|program):(.*)": self._execute,
            r"(the )?result should be empty": self._require_empty,
            r"(the )?result should be(, in (any )?order)?( \(ignoring element order for lists\))?:": self._require_rows,
            r"an? \w+ should be raised at [a-z ]+: (\S+)": self._require_named_error,
            r"an exception condition should be raised: (\w+)": self._require_status,
            r"no side effects|the side effects should be:": self._require_side_effects,
        }

    def play(self, scenario: Scenario) -> None:
        handlers = self.handlers()
        for step in scenario.steps:
            for pattern, handler in handlers.items():
                if match := re.fullmatch(pattern, step.text):
                    handler(step, match)
                    break
            else:
                raise Failed(f"unknown step: {step.text}")
        if not self._statement:
            raise Failed("the scenario executes nothing")

    def _load_graph(self, step: Step, match: re.Match[str]) -> None:
        for program in self.named_graph(match[1]):
            self.engine.run(self.gql(program))

    def _prepare(self, step: Step, match: re.Match[str]) -> None:
        self.engine.run(self.gql(step.block))

    def _set_parameters(self, step: Step, match: re.Match[str]) -> None:
        self._parameters = {name: tck_values.parse(value) for name, value in step.table}

    def _execute(self, step: Step, match: re.Match[str]) -> None:
        self._statement = self.gql(step.block or match[2])
        before = self.census()
        self._answer = self.engine.attempt(self._statement, self._parameters)
        if not match[1]:
            self._before, self._after = before, self.census()

    @property
    def answer(self) -> sheafdb.Result | sheafdb.Error:
        if self._answer is None:
            raise Failed("a step expects an answer before any query")
        return self._answer

    def _require_empty(self, step: Step, match: re.Match[str]) -> None:
        with about(self._statement):
            Comparison().require_rows((), succeeded(self.answer), ordered=False)

    def _require_rows(self, step: Step, match: re.Match[str]) -> None:
        columns, *cells = step.table
        comparison = Comparison(lists_are_ordered="ignoring" not in step.text)

        def require(expected: Iterable[Iterable[str]]) -> None:
            values = [[tck_values.parse(cell) for cell in row] for row in expected]
            comparison.require_rows(values, got, ordered="in order" in step.text)

        with about(self._statement):
            got = self.rows(columns, succeeded(self.answer))
            try:
                require(cells)
            except Failed:
                # Telling this difference apart keeps its exception from covering any other.
                require([re.sub(r"((:\d\d|[TMH]-?\d+)\.\d{6})\d+", r"\1", cell) for cell in row] for row in cells)
                raise Failed("only the digits below a microsecond differ") from None

    def _require_named_error(self, step: Step, match: re.Match[str]) -> None:
        with about(f"{self._statement} ({match[1]})"):
            failed(self.answer, _STATUSES.get(match[1], _MISUSE))
        self._require_side_effects(step, match)

    def _require_status(self, step: Step, match: re.Match[str]) -> None:
        with about(self._statement):
            failed(self.answer, [match[1]])
        self._require_side_effects(step, match)

    def _require_side_effects(self, step: Step, match: re.Match[str]) -> None:
        expected = Counter({name.replace("edges", "relationships"): int(count) for name, count in step.table})
        got: Counter[str] = Counter()
        for kind, before in self._before.items():
            got[f"+{kind}"], got[f"-{kind}"] = len(self._after[kind] - before), len(before - self._after[kind])
        with about(self._statement):
            if +expected != +got:
                raise Failed(f"expected the side effects {dict(+expected)}, got {dict(+got)}")
