"""Random SPARQL queries that follow a mapping, so that most have answers, and whose answers SPARQL fixes."""

from dataclasses import dataclass, field

from conformance.rdf import XSD
from random_lake import EX, VALUES, iri, literal

NUMBERS = ("n", "x", "m")


@dataclass
class Query:
    text: str
    ordered: bool = False
    limit: int | None = None
    """A LIMIT without an order, which `text` does not hold yet."""


@dataclass
class _Scope:
    kinds: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)
    """The triples map that each node variable is expected to come from."""
    certain: set = field(default_factory=set)

    def inner(self):
        return _Scope(dict(self.kinds), dict(self.nodes), set(self.certain))


class Generator:
    def __init__(self, rng, maps, tables):
        self._rng, self._maps, self._tables, self._count = rng, maps, tables, 0

    def _variable(self, scope, kind, node=None):
        self._count += 1
        name = f"?v{self._count}"
        scope.kinds[name] = kind
        scope.certain.add(name)
        if node:
            scope.nodes[name] = node
        return name

    def _constant(self, kind, node=None):
        if kind in VALUES:
            return str(literal(self._rng.choice(VALUES[kind]))).replace(f"<{XSD}", "xsd:").removesuffix(">")
        subjects = [iri(node.subject, row) for row in self._tables[node.table]] if node else []
        return str(self._rng.choice([*filter(None, subjects), f"<{EX}e/01>"]))

    def _triple(self, scope):
        rng = self._rng
        subject, source = rng.choice(list(scope.nodes.items()))
        choice = rng.random()
        incoming = [(other, each) for other in self._maps for each in other.properties if each.target is source]
        if choice < 0.15 and incoming:
            other, each = rng.choice(incoming)
            return f"{self._variable(scope, 'iri', other)} :{each.predicate} {subject} ."
        if choice < 0.19:
            return f"{subject} {self._variable(scope, 'iri')} {self._variable(scope, 'other')} ."
        each = rng.choice(source.properties)
        if choice < 0.27 and each.target:
            step, second = f":{each.predicate}", f":{rng.choice(each.target.properties[-3:]).predicate}"
            paths = [f"{step}+", f"{step}*", f"{step}?", f"{step}/{second}", f"({step}|^{second})+", f"{step}/^{step}"]
            return f"{subject} {rng.choice(paths)} {self._variable(scope, 'iri', each.target)} ."
        alike = [name for name, kind in scope.kinds.items() if kind == each.kind]
        if choice > 0.95 and alike:
            value = rng.choice(alike)
        elif choice > 0.86 and each.kind in ("n", "s", "d", "iri"):
            value = self._constant(each.kind, each.target)
        else:
            value = self._variable(scope, each.kind, each.target)
        return f"{subject} :{each.predicate} {value} ."

    def _condition(self, scope):
        rng = self._rng
        name, kind = rng.choice(list(scope.kinds.items()))
        choice = rng.random()
        if choice < 0.2:
            return f"({self._condition(scope)} {rng.choice(['&&', '||', '||'])} {self._condition(scope)})"
        if choice < 0.27:
            return f"!({self._condition(scope)})"
        if name not in scope.certain and choice < 0.5:
            return f"BOUND({name})"
        if kind == "other":
            return rng.choice([f"isLiteral({name})", f"isNumeric({name})", f'LANG({name}) = "en"'])
        alike = [other for other in scope.kinds if scope.kinds[other] == kind and other != name]
        first, second = (self._constant(kind, scope.nodes.get(name)) for _ in range(2))
        right = rng.choice(alike) if alike and rng.random() < 0.4 else first
        forms = [f"{name} != {right}", f"{name} = {right}", f"{name} IN ({first}, {second})"]
        if kind == "iri":
            forms.append(f'CONTAINS(STR({name}), "1")')
        else:
            forms += [f"{name} {symbol} {right}" for symbol in ("<", "<=", ">", ">=")]
        if kind == "s":
            forms += [f'STRSTARTS({name}, "a")', f"STRLEN({name}) > 1", f'REGEX({name}, "b$", "i")']
        if kind in NUMBERS:
            forms += [f"{name} * 2 > {right} + 1", f"{name} > 0.5", f"{name} <= 2", f"{name} >= 1e0"]
        return rng.choice(forms)

    def _group(self, scope, depth, exports):
        """A nested group, which starts from a node that is bound outside it."""
        inner = scope.inner()
        node = self._rng.choice(list(inner.nodes))
        inner.nodes = {node: inner.nodes[node]}
        text = self._patterns(inner, self._rng.randint(1, 2), depth + 1)
        if exports:
            scope.kinds |= inner.kinds
        return f"{{ {text} }}"

    def _patterns(self, scope, triples, depth):
        rng = self._rng
        parts = [self._triple(scope) for _ in range(triples)]
        for _ in range(rng.choice([[0, 0, 1, 1, 2], [0, 0, 0, 1], [0]][depth])):
            name, kind = rng.choice(list(scope.kinds.items()))
            match rng.choice(["OPTIONAL", "OPTIONAL", "OPTIONAL", "UNION", "UNION", "MINUS", "EXISTS", "value"]):
                case "OPTIONAL":
                    parts.append(f"OPTIONAL {self._group(scope, depth, True)}")
                case "UNION":
                    parts.append(f"{self._group(scope, depth, True)} UNION {self._group(scope, depth, True)}")
                case "MINUS":
                    parts.append(f"MINUS {self._group(scope, depth, False)}")
                case "EXISTS":
                    # SPARQL leaves open what substitution means in a nested MINUS or OPTIONAL.
                    parts.append(f"FILTER {rng.choice(['', 'NOT '])}EXISTS {self._group(scope, 1, False)}")
                case _ if kind in NUMBERS:
                    result = self._variable(scope, kind)
                    scope.certain.discard(result)
                    parts.append(f"BIND ({name} * 2 + 1 AS {result})")
                case _ if kind != "other":
                    constants = " ".join(self._constant(kind, scope.nodes.get(name)) for _ in range(4))
                    parts.append(f"VALUES {name} {{ {constants} }}")
        if rng.random() < 0.4:
            parts.append(f"FILTER ({self._condition(scope)})")
        return " ".join(parts)

    def _aggregate(self, scope):
        name, kind = self._rng.choice(list(scope.kinds.items()))
        forms = [("COUNT(*)", "n"), (f"COUNT({name})", "n"), (f"COUNT(DISTINCT {name})", "n")]
        if name in scope.certain and kind != "other":
            forms += [(f"MIN({name})", kind), (f"MAX({name})", kind)]
        if name in scope.certain and kind in NUMBERS:
            forms += [(f"SUM({name})", kind), (f"SUM(DISTINCT {name})", kind), (f"AVG({name})", "other")] * 2
        return self._rng.choice(forms)

    def query(self):
        rng, scope, self._count = self._rng, _Scope(), 0
        start = rng.choice(self._maps)
        root = self._variable(scope, "iri", start)
        body = f"{root} a :{start.name} . " * (rng.random() < 0.5) + self._patterns(scope, rng.randint(1, 4), 0)
        if start.graph:
            body = f"GRAPH {self._variable(scope, 'iri')} {{ {root} a :{start.name} . {self._triple(scope)} }}"
        names = list(scope.kinds)
        if rng.random() < 0.4:
            shown = rng.sample(names, min(len(names), rng.randint(0, 2)))
            grouping, items = f" GROUP BY {' '.join(shown)}" if shown else "", list(shown)
            for text, kind in [self._aggregate(scope) for _ in range(rng.randint(1, 2))]:
                shown.append(self._variable(scope, kind))
                items.append(f"({text} AS {shown[-1]})")
            text = f"SELECT {' '.join(items)} {{ {body} }}{grouping}" + " HAVING (COUNT(*) > 1)" * (rng.random() < 0.15)
        else:
            shown = rng.sample(names, rng.randint(1, len(names)))
            text = f"SELECT {'DISTINCT ' * (rng.random() < 0.25)}{' '.join(shown)} {{ {body} }}"
        text = f"PREFIX : <{EX}> PREFIX xsd: <{XSD}>\n{text}"
        if rng.random() < 0.35 and all(scope.kinds[name] != "other" for name in shown):
            keys = " ".join(f"{rng.choice(['ASC', 'DESC'])}({name})" for name in rng.sample(shown, len(shown)))
            return Query(f"{text} ORDER BY {keys}{rng.choice(['', ' LIMIT 3', ' LIMIT 4 OFFSET 2'])}", ordered=True)
        return Query(text, limit=rng.choice([None, None, None, 1, 5]))
