"""Parses the part of the procedure language that the random procedures use, into nested tuples."""

import re

from reference_procedure_values import COMPARISONS

TOKEN = re.compile(r"'[^']*'|\d+\.\d+(?:e\d+)?|\$?\w+|<?[-~]\[|\][-~]>?|<>|[<>+|]=|\S")
CONSTANTS = {"true": True, "false": False, "null": None}
CLAUSES = ("MATCH", "OPTIONAL", "FOR", "LET", "FILTER")
# From the loosest to the tightest. None stands for NOT.
LEVELS = (("OR",), ("AND",), None, (*COMPARISONS, "IS", "IN"), ("+", "-"), ("*", "/", "%"))


class Parser:
    def __init__(self, text):
        self.tokens = ["", *reversed(TOKEN.findall(text))]

    def at(self, *words):
        return self.tokens[-1] in words

    def take(self, *expected):
        """The next token, or the last of the tokens that must follow."""
        for word in expected or [self.tokens[-1]]:
            if (token := self.tokens.pop()) != word:
                raise SyntaxError(f"{word} expected, not {token}")
        return token

    def accept(self, *words):
        return self.take() if self.at(*words) else None

    def several(self, parse):
        items = [parse()]
        while self.accept(","):
            items.append(parse())
        return items

    def within(self, opening, parse, closing):
        self.take(opening)
        parsed = parse()
        self.take(closing)
        return parsed

    def arguments(self):
        return self.within("(", lambda: [] if self.at(")") else self.several(self.expression), ")")

    def expression(self, level=0):
        if level == len(LEVELS):
            return self.postfix(self.primary())
        if LEVELS[level] is None:
            return ("not", self.expression(level)) if self.accept("NOT") else self.expression(level + 1)
        left = self.expression(level + 1)
        while word := self.accept(*LEVELS[level]):
            if word == "IS":
                left = ("is_null", left, not self.accept("NOT"))
                self.take("NULL")
            else:
                left = ("binary", word, left, self.expression(level + 1))
        return left

    def primary(self):
        if self.at("("):
            return self.within("(", self.expression, ")")
        if self.at("["):
            return ("list", self.within("[", lambda: self.several(self.expression), "]"))
        token = self.take()
        if token == "-":
            return ("binary", "-", ("constant", 0), self.expression(len(LEVELS)))
        if token == "@":
            return ("aggregator", None, self.take())
        if token[0].isdigit():
            return ("constant", float(token) if "." in token else int(token))
        if token[0] == "'" or token in CONSTANTS:
            return ("constant", CONSTANTS.get(token, token[1:-1]))
        if token == "COUNT":
            return ("count", self.within("{", self.clauses, "}"))
        if token == "CASE":
            branches = []
            while self.accept("WHEN"):
                branches.append((self.expression(), self.take("THEN") and self.expression()))
            otherwise = self.expression() if self.accept("ELSE") else ("constant", None)
            self.take("END")
            return ("case", branches, otherwise)
        return ("call", token, self.arguments()) if self.at("(") else ("name", token)

    def postfix(self, value):
        while self.at(".", "[", ":"):
            if self.at("["):
                value = ("field", value, self.within("[", self.expression, "]"))
            elif self.at(":"):
                value = ("labelled", value, self.labels())
            elif self.take(".") and self.accept("@"):
                value = ("aggregator", value, self.take())
            else:
                name = self.take()
                value = (
                    ("method", value, name, self.arguments()) if self.at("(") else ("field", value, ("constant", name))
                )
        return value

    def labels(self):
        """Whether they are negated, whether all are needed, and an expression for their names."""
        if not self.accept(":"):
            return False, False, ("constant", None)
        if self.accept("$"):
            return False, False, self.within("(", self.expression, ")")
        negated, names, joint = bool(self.accept("!")), [self.take()], None
        while self.at("|", "&"):
            joint = self.take()
            names.append(self.take())
        return negated, joint == "&", ("constant", names)

    def filler(self):
        variable = self.take() if self.tokens[-1].islower() else None
        labels = self.labels()
        direction = self.accept("DIRECTION") and self.expression(len(LEVELS))
        return variable, labels, direction, self.accept("WHERE") and self.expression()

    def pattern(self):
        trail, first, hops = self.accept("TRAIL"), self.within("(", self.filler, ")"), []
        while opening := self.accept("-[", "<-[", "~[", "<~["):
            edge, arrow, bounds = self.filler(), opening + self.take(), (1, 1)
            if self.at("{"):
                bounds = self.within("{", lambda: self.several(lambda: int(self.take())), "}")
            hops.append((edge, arrow, bounds, self.within("(", self.filler, ")")))
        return trail, first, hops

    def clauses(self):
        clauses = []
        while word := self.accept(*CLAUSES):
            if word == "FILTER":
                clauses.append(("filter", self.expression()))
            elif word in ("FOR", "LET"):
                clauses.append((word.lower(), self.take(), self.accept("IN", "=") and self.expression()))
            else:
                optional = word == "OPTIONAL" and self.take("MATCH")
                clauses.append(("match", optional, self.pattern(), self.accept("WHERE") and self.expression()))
        return clauses

    def aggregator(self):
        kind = {"name": self.take()}
        if self.accept("<"):
            if kind["name"] == "TopKAgg":
                kind["limit"] = int(self.take())
                self.take(",")
                kind["fields"] = self.several(lambda: (self.take(), self.take(), self.accept("ASC", "DESC") == "DESC"))
            else:
                kind["element"] = self.take()
                kind["inner"] = self.accept(",") and self.aggregator()
            self.take(">")
        return kind

    def declaration(self, word):
        for_nodes = word == "NODE" and self.take("VALUE")
        name = self.take()
        if word == "TABLE":
            self.take("TYPED", "TABLE")
            return ("table", name, self.within("{", lambda: self.several(lambda: (self.take(), self.take())), "}"))
        if self.accept("ACTIVE_SET"):
            return ("set", name)
        if self.tokens[-1].endswith("Agg"):
            return ("aggregator", name, for_nodes, self.aggregator(), self.accept("=") and self.expression())
        return ("value", name, None if self.at("=") else self.take(), self.accept("=") and self.expression())

    def assignment(self):
        target = self.expression(len(LEVELS))
        if target[0] == "method":
            return ("assign", target[1], "clear", ("constant", None))
        return ("assign", target, self.take(), self.expression())

    def block(self):
        return self.within("{", self.body, "}")

    def body(self):
        statements = []
        while not self.at("}", ""):
            statements.append(self.statement())
        return statements

    def statement(self):
        if self.at(*CLAUSES):
            return self.step(self.clauses())
        match word := self.take():
            case "VALUE" | "NODE" | "TABLE":
                return self.declaration(word)
            case "SET":
                return ("block", self.several(self.assignment))
            case "IF":
                branches = []
                while not branches or self.accept("ELSEIF"):
                    branches.append((self.expression(), self.take("THEN") and self.block()))
                return ("if", branches, self.block() if self.accept("ELSE") else [])
            case "WHILE":
                return ("while", self.expression(), self.take("THEN") and self.block())
            case "BREAK" | "CONTINUE":
                return ("leave", word)
            case "EXPORT":
                return ("export", self.several(self.expression), self.take("INTO") and self.take())
        raise SyntaxError(word)

    def step(self, clauses):
        if self.accept("RETURN"):
            return ("return", clauses, self.several(self.expression))
        per_path, per_node, finals = [], [], []
        while self.accept("PER"):
            if self.take() == "PATH":
                per_path = self.block()
            else:
                per_node.append((self.within("(", self.take, ")"), self.block()))
        if self.accept("FINALLY"):
            finals = [assignment for _, assignments in self.block() for assignment in assignments]
        return ("step", clauses, per_path, per_node, finals)
