"""Random anonymous blocks over the graphs of procedure_graphs.py, whose results depend on no order."""

import itertools
from dataclasses import dataclass, field, replace

TYPES = INT, DOUBLE, BOOL, STRING = "INT64", "DOUBLE", "BOOL", "STRING"
PROPERTIES = {
    "node": {INT: ["id", "k", "x"], DOUBLE: ["r"], STRING: ["name"]},
    "edge": {INT: ["k", "w"], DOUBLE: ["c"]},
}
NODE_LABELS = [""] * 5 + [":N", ":N", ":A", ":A", ":B", ":A|B", ":A&B", ":!B", ":$($nodes)"]
EDGE_LABELS = [""] * 3 + [":E", ":E", ":E", ":F", ":E|F", ":E|U", ":!F", ":$($edges)"]
ARROWS = ["-[{}]->"] * 4 + ["<-[{}]-", "-[{}]-"] * 2 + ["<-[{}]->", "~[{}]~", "~[{}]~>", "<~[{}]~"]
ARROWS += ["-[{} DIRECTION $direction]-"]

# The numbers of nodes have no defined order, so they are only ever followed.
POINTER_DECLARATIONS = ["VALUE by_id MapAgg<INT64, MinAgg<INT64>>", "NODE VALUE link MaxAgg<INT64> = 0"]
POINTER_STATEMENTS = [
    "MATCH (v) PER NODE (v) { SET @by_id += TUPLE(v.id, node_id(v)) }",
    "MATCH (v) PER NODE (v) { SET v.@link = coalesce(@by_id.get((v.id * 5 + v.k) % 23), node_id(v)) }",
]


def random_parameters(rng):
    return {
        "nodes": rng.choice([None, "A", "B", ["A", "B"]]),
        "edges": rng.choice([None, "E", ["E", "U"], ["F"]]),
        "direction": rng.choice(["out", "in", "both"]),
        "weight": rng.choice(["k", "w"]),
        "number": rng.randint(0, 5),
    }


def braced(head, lines, tail="}"):
    return [f"{head} {{", *(f"  {line}" for line in lines), tail]


@dataclass(frozen=True)
class Kind:
    """An aggregator's type. It takes one value of each type in `takes`, as a tuple for a map or a top k."""

    name: str
    spelling: str
    takes: tuple
    reads: str | None = None
    inner: "Kind | None" = None

    @property
    def needs_start(self):
        return self.reads is not None and self.name != "Avg"


@dataclass
class Scope:
    block: str = "top"  # Or "path", or "node".
    in_loop: bool = False
    nodes: list = field(default_factory=list)
    edges: list = field(default_factory=list)
    values: list = field(default_factory=list)  # Of (name, type, the block that may assign it).
    aggregators: list = field(default_factory=list)  # Of (name, kind, whether each node has one).
    sets: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    declarations: list = field(default_factory=list)

    def inner(self, **changes):
        copies = {name: list(getattr(self, name)) for name in ("nodes", "edges", "values", "aggregators", "sets")}
        return replace(self, **copies | {"declarations": []} | changes)


class Generator:
    def __init__(self, rng):
        self.rng = rng
        self.numbers = itertools.count()
        self.pointers = rng.random() < 0.3
        self.ending = ""

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    # Expressions

    def literal(self, of):
        number = self.rng.randint(-2, 9)
        text = {
            INT: str(number),
            DOUBLE: str(number / 4),
            BOOL: self.pick("true", "false"),
            STRING: self.pick("'a'", "'b'"),
        }
        return f"({text[of]})" if text[of][0] == "-" else text[of]

    def owner(self, scope):
        node = self.pick(*scope.nodes) if scope.nodes else None
        if self.pointers and (not node or self.chance(0.25)):
            followed = [f"NODE({node}.@link)", f"NODE({node}.@link)", f"NODE({node})"] if node else []
            return self.pick(f"NODE(@by_id.get({self.leaf(INT, replace(scope, aggregators=[]))}))", *followed)
        return node

    def key(self, of, scope):
        key = self.leaf(of, replace(scope, aggregators=[]))
        return f"coalesce({key}, {self.literal(of)})"

    def readings(self, of, target, kind, scope):
        found = [target] * 3 if kind.reads == of else []
        if of == INT and kind.reads is None:
            found.append(f"{target}.size()")
        if of == BOOL and kind.name in ("Set", "Map"):
            found.append(f"{target}.contains_key({self.key(kind.takes[0], scope)})")
        if kind.name == "Map" and kind.inner.reads == of:
            found.append(f"{target}.get({self.key(kind.takes[0], scope)})")
        if kind.name == "Map" and kind.takes[0] == of and kind.inner.reads in (INT, DOUBLE):
            found.append(f"{target}.top_key()")
        if kind.name == "TopK":
            found += [f"{target}.min().f{place}" for place, each in enumerate(kind.takes) if each == of]
        return found

    def leaf(self, of, scope):
        found = [self.literal(of), *(name for name, each, _ in scope.values if each == of)]
        for element, variables in (("node", scope.nodes), ("edge", scope.edges)):
            found += [f"{variable}.{name}" for variable in variables for name in PROPERTIES[element].get(of, ())]
        for name, kind, for_nodes in scope.aggregators:
            if not for_nodes or (owner := self.owner(scope)):
                found += self.readings(of, f"{owner}.@{name}" if for_nodes else f"@{name}", kind, scope)
        if of == BOOL:
            found += [f"({node} IN {name})" for node in scope.nodes for name in scope.sets]
            found += [f"({node}:B)" for node in scope.nodes[:1]]
        if of == INT and self.chance(0.3):
            degrees = ["", ", 'E'", ", $edges, $direction", ", null, 'both', 'A'"]
            found += [f"degree({node}{self.pick(*degrees)})" for node in scope.nodes]
            found += ["$number", *(f"{name}.size()" for name in scope.sets + scope.tables)]
            found += [f"{edge}[$weight]" for edge in scope.edges]
        return self.pick(*found)

    def expression(self, of, scope, depth=2):
        if depth == 0 or self.chance(0.15 if of == BOOL else 0.4):
            return self.leaf(of, scope)

        def sub(wanted=of):
            return self.expression(wanted, scope, depth - 1)

        if of == BOOL:
            return self.condition(sub)
        if of == STRING or self.chance(0.2):
            otherwise = self.pick("", f" ELSE {sub()}")
            return self.pick(f"CASE WHEN {sub(BOOL)} THEN {sub()}{otherwise} END", f"coalesce({sub()}, {sub()})")
        divisor = sub(INT)
        forms = [f"({sub()} + {sub()})", f"({sub()} - {sub()})", f"{self.pick('least', 'greatest')}({sub()}, {sub()})"]
        if of == DOUBLE:
            return self.pick(*forms, f"({sub()} * ({divisor} % 4))", f"({sub(INT)} / 4.0)")
        guarded = f"CASE WHEN {divisor} <> 0 THEN {sub()} {self.pick('/', '%')} {divisor} END"
        return self.pick(*forms, f"({sub()} * {divisor} % 11)", f"({sub()} % 3)", f"abs({sub()})", guarded)

    def condition(self, sub):
        shape, of = self.rng.random(), self.pick(INT, INT, INT, DOUBLE, STRING)
        if shape < 0.55:
            return f"({sub(of)} {self.pick('=', '<>', '<', '<=', '>', '>=')} {sub(of)})"
        if shape < 0.65:
            return f"({sub(INT)} % 2 = 0)"
        if shape < 0.72:
            return f"({sub(of)} IS {self.pick('', 'NOT ')}NULL)"
        if shape < 0.8:
            divisor = sub(INT)
            return self.pick(f"({divisor} <> 0 AND 12 / {divisor} > 2)", f"({divisor} = 0 OR 12 % {divisor} = 0)")
        return self.pick(f"({sub()} AND {sub()})", f"({sub()} OR {sub()})", f"(NOT {sub()})")

    # Declarations

    def kind(self, in_map=False):
        names = ["Sum", "Sum", "Sum", "Min", "Min", "Max", "And", "Or", "Avg", "List", "Set", "TopK"]
        name, number = self.pick(*names, *([] if in_map else ["Map", "Map"])), self.pick(INT, INT, DOUBLE)
        if name in ("And", "Or"):
            return Kind(name, f"{name}Agg", (BOOL,), BOOL)
        if name in ("List", "Set"):
            of = self.pick(INT, INT, STRING, DOUBLE)
            return Kind(name, f"{name}Agg<{of}>", (of,))
        if name == "Map":
            key, inner = self.pick(INT, INT, STRING), self.kind(in_map=True)
            return Kind(name, f"MapAgg<{key}, {inner.spelling}>", (key,), inner=inner)
        if name == "TopK":
            takes = tuple(self.rng.choices([INT, INT, DOUBLE, STRING], k=self.rng.randint(1, 3)))
            fields = ", ".join(f"f{place} {of}{self.pick('', ' ASC', ' DESC')}" for place, of in enumerate(takes))
            return Kind(name, f"TopKAgg<{self.rng.randint(1, 4)}, {fields}>", takes)
        return Kind(name, f"{name}Agg<{number}>", (number,), DOUBLE if name == "Avg" else number)

    def declare_value(self, scope):
        name, of = self.name("x"), self.pick(INT, INT, INT, *TYPES)
        start = self.pick("", *[f" = {self.expression(of, scope, 1)}"] * 4)
        scope.declarations.append(f"VALUE {name} {of}{start}")
        scope.values.append((name, of, scope.block))

    def declare_aggregator(self, scope, for_nodes):
        name, kind = self.name("a" if for_nodes else "g"), self.kind()
        start = f" = {self.literal(kind.reads)}" if kind.needs_start else ""
        scope.declarations.append(f"{'NODE ' * for_nodes}VALUE {name} {kind.spelling}{start}")
        scope.aggregators.append((name, kind, for_nodes))

    def declare_set(self, scope):
        scope.sets.append(self.name("front"))
        scope.declarations.append(f"VALUE {scope.sets[-1]} ACTIVE_SET")

    # Statements, each a list of lines

    def operand(self, kind, scope):
        values = [self.expression(of, scope, 1 if kind.reads is None else 2) for of in kind.takes]
        if kind.inner:
            values.append(self.operand(kind.inner, scope))
        return f"TUPLE({', '.join(values)})" if kind.name in ("Map", "TopK") else values[0]

    def assignment(self, scope, value=None):
        """Of `value`, an INT64, if that is given and some variable takes it."""
        values = [each for each in scope.values if each[2] == scope.block and (not value or each[1] in (INT, DOUBLE))]
        if values and self.chance(0.3):
            name, of, _ = self.pick(*values)
            return f"{name} = {value or self.expression(of, scope)}"
        owner = self.owner(scope)
        reachable = [each for each in scope.aggregators if owner or not each[2]]
        numeric = [each for each in reachable if each[1].reads in (INT, DOUBLE)]
        name, kind, for_nodes = self.pick(*(numeric if value and numeric else reachable))
        target = f"{owner}.@{name}" if for_nodes else f"@{name}"
        value = value if value and numeric else self.operand(kind, scope)
        replaceable = scope.block == "top" or (scope.block == "node" and for_nodes and owner in scope.nodes)
        if replaceable and self.chance(0.1):
            return f"{target}.clear()"
        if replaceable and self.chance(0.35):
            return (
                f"{target} = coalesce({value}, {self.literal(kind.reads)})"
                if kind.needs_start
                else f"{target} = {value}"
            )
        return f"{target} += {value}"

    def body(self, outer, depth, first=(), **changes):
        scope = outer.inner(**changes)
        for _ in range(self.pick(0, 0, 1, 2)):
            if scope.block != "top" or self.chance(0.4):
                self.declare_value(scope)
            elif self.chance(0.8):
                self.declare_aggregator(scope, self.chance(0.5))
            else:
                self.declare_set(scope)
        lines = [line for _ in range(self.rng.randint(1, 3)) for line in self.statement(scope, depth)]
        return [*scope.declarations, *first, *lines]

    def branches(self, scope, depth):
        lines = braced(f"IF {self.expression(BOOL, scope)} THEN", self.body(scope, depth - 1))
        while self.chance(0.3):
            lines += braced(f"ELSEIF {self.expression(BOOL, scope)} THEN", self.body(scope, depth - 1))
        return lines + (braced("ELSE", self.body(scope, depth - 1)) if self.chance(0.5) else [])

    def loop(self, scope, depth):
        counter = self.name("i")
        scope.declarations.append(f"VALUE {counter} {self.pick('', 'INT64 ')}= 0")
        scope.values.append((counter, INT, None))
        bound = self.pick("3", f"abs({self.expression(INT, scope, 1)}) % 5")
        first = [f"SET {counter} = {counter} + 1"]
        if self.chance(0.25):
            condition, first = "true", [*first, f"IF {counter} > coalesce({bound}, 2) THEN {{ BREAK }}"]
        else:
            condition = f"{counter} < {bound}" + self.pick("", "", f" AND {self.expression(BOOL, scope, 1)}")
        for leave in ("CONTINUE", "BREAK"):
            if self.chance(0.35):
                first.append(f"IF ({counter} + {self.leaf(INT, scope)}) % 3 = 1 THEN {{ {leave} }}")
                first.append(f"SET {self.assignment(scope, counter)}")
        return braced(f"WHILE {condition} THEN", self.body(scope, depth - 1, first, in_loop=True))

    def guarded_division(self, scope):
        """Fails for any row that is wrongly still selected."""
        divisor = f"({self.expression(INT, scope, 1)} % 3)"
        dividing = f"SET {self.assignment(scope, f'60 / {divisor}')}"
        if scope.in_loop and self.chance(0.7):
            return [f"IF {divisor} = 0 THEN {{ {self.pick('BREAK', 'CONTINUE')} }}", dividing]
        if self.chance(0.03):
            return [dividing]
        if self.chance(0.5):
            return [f"IF {divisor} <> 0 THEN {{ {dividing} }}"]
        zero = f"IF {divisor} = 0 THEN {{ SET {self.assignment(scope)} }}"
        return [f"{zero} ELSEIF 7 / {divisor} > 3 THEN {{ SET {self.assignment(scope)} }} ELSE {{ {dividing} }}"]

    def statement(self, scope, depth):
        if scope.block == "top" and self.chance(0.5):
            return self.step(scope) if self.chance(0.8) else self.top_statement(scope)
        shape = self.rng.random()
        if depth > 0 and shape < 0.35:
            return self.branches(scope, depth) if shape < 0.18 else self.loop(scope, depth)
        if scope.in_loop and shape < 0.5:
            leave = self.pick("BREAK", "CONTINUE")
            return [leave if self.chance(0.15) else f"IF {self.expression(BOOL, scope)} THEN {{ {leave} }}"]
        if self.chance(0.2):
            return self.guarded_division(scope)
        if scope.tables and self.chance(0.2):
            values = ", ".join(self.expression(of, scope, 1) for of in TYPES)
            return [f"EXPORT {values} INTO {scope.tables[0]}"]
        if self.pointers and scope.block == "node" and self.chance(0.1):
            return [f"SET {scope.nodes[0]}.@link = NODE({scope.nodes[0]}.@link).@link"]
        return [f"SET {', '.join(self.assignment(scope) for _ in range(self.pick(1, 1, 1, 2)))}"]

    def top_statement(self, scope):
        one, other = self.rng.choices(scope.sets, k=2)
        counted = f"COUNT {{ {self.clauses(scope.inner())} }}"
        choices = [f"SET {one} {self.pick('=', '|=')} {other}"] * 2 + [f"SET {self.assignment(scope, counted)}"] * 2
        choices += [f"SET {self.pick(one, *scope.tables)}.clear()"]
        choices += [f"IF {self.expression(BOOL, scope)} AND $number = 0 THEN {{ {self.ending} }}"]
        return [self.pick(*choices)]

    def node(self, variable, scope):
        new = variable not in scope.nodes
        if new:
            scope.nodes.append(variable)
        inline = f" WHERE {self.expression(BOOL, scope.inner(nodes=[variable], edges=[]), 1)}" * self.chance(0.05)
        return f"({variable}{self.pick(*NODE_LABELS)}{inline})" if new else f"({variable})"

    def hop(self, edge, node, scope):
        """A hop without a variable may repeat."""
        scope.edges += [edge] if edge else []
        repeats = self.pick("", "{1,2}", "{0,2}", "{2,2}") if not edge and node == "u" else ""
        return self.pick(*ARROWS).format(edge + self.pick(*EDGE_LABELS)) + repeats + self.node(node, scope)

    def clauses(self, scope):
        """Adds their variables to the scope."""
        shape, text = self.rng.random(), "MATCH "
        if shape < 0.25:
            text += self.node("v", scope)
        elif shape < 0.8:
            text += self.node("s", scope) + self.hop(self.pick("e", "e", ""), "s" if self.chance(0.04) else "t", scope)
        elif shape < 0.88:
            text += self.pick("", "", "TRAIL ") + self.node("s", scope) + self.hop("e", "t", scope)
            text += self.hop(self.pick("f", ""), self.pick("v", "v", "s"), scope)
        elif shape < 0.93:
            text += self.pick("", "TRAIL ") + self.node("s", scope) + self.hop("", "u", scope)
        else:
            text += f"{self.node('s', scope)} {self.pick('OPTIONAL ', '')}MATCH (s){self.hop('e', 't', scope)}"
        conditions = [f"{node} IN {self.pick(*scope.sets)}" for node in scope.nodes if self.chance(0.2)]
        conditions += [self.expression(BOOL, scope) for _ in range(self.pick(0, 0, 0, 1, 1, 2))]
        self.rng.shuffle(conditions)
        text += f" WHERE {' AND '.join(conditions)}" if conditions else ""
        if self.chance(0.1):
            name = self.name("y")
            text += self.pick(f" LET {name} = {self.expression(INT, scope)}", f" FOR {name} IN [0, 2]")
            scope.values.append((name, INT, None))
        return text + (f" FILTER {self.expression(BOOL, scope)}" if self.chance(0.05) else "")

    def step(self, outer):
        scope = outer.inner()
        if outer.tables and self.chance(0.08):
            scope.values += [(f"found.c{place}", of, None) for place, of in enumerate(TYPES)]
            clauses = f"FOR found IN {outer.tables[0]}"
        else:
            clauses = self.clauses(scope)
        lines = []
        if not scope.nodes or self.chance(0.75 if len(scope.nodes) > 1 else 0.2):
            lines += braced("PER PATH", self.body(scope, self.pick(0, 1, 2, 3), block="path", in_loop=False))
        while scope.nodes and self.chance(0.3 if lines else 0.85):
            node = self.pick(*scope.nodes)
            body = self.body(outer, self.pick(0, 1, 2, 3), block="node", in_loop=False, nodes=[node])
            lines += braced(f"PER NODE ({node})", body)
        if scope.nodes and (not lines or self.chance(0.4)):
            sets = self.rng.sample(scope.sets, self.rng.randint(1, min(2, len(scope.sets))))
            finals = (f"SET {name} {self.pick('=', '=', '|=')} {self.pick(*scope.nodes)}" for name in sets)
            lines.append(f"FINALLY {{ {' '.join(finals)} }}")
        return [clauses, *(f"  {line}" for line in lines)]

    def procedure(self):
        scope = Scope(declarations=list(POINTER_DECLARATIONS) if self.pointers else [])
        self.declare_value(scope)
        for for_nodes in [False, True, *(self.chance(0.7) for _ in range(self.rng.randint(0, 4)))]:
            self.declare_aggregator(scope, for_nodes)
        for _ in range(self.rng.randint(1, 2)):
            self.declare_set(scope)
        items = ["v.id", *(f"v.@{name}" if for_nodes else f"@{name}" for name, _, for_nodes in scope.aggregators)]
        items += [name for name, _, _ in scope.values] + [f"v IN {name}" for name in scope.sets]
        items += ["NODE(v.@link).id"] * self.pointers
        if self.chance(0.3):
            scope.tables.append("kept")
            items.append("kept.size()")
            columns = ", ".join(f"c{place} {of}" for place, of in enumerate(TYPES))
            scope.declarations.append(f"TABLE kept TYPED TABLE {{{columns}}}")
        self.ending = f"MATCH (v) RETURN {', '.join(items)}"
        if scope.tables and self.chance(0.5):
            self.ending = f"FOR found IN kept RETURN {', '.join(f'found.c{place}' for place in range(len(TYPES)))}"
        lines = list(POINTER_STATEMENTS) if self.pointers else []
        lines += [
            f"MATCH (v) WHERE v.id % {self.pick(2, 3, 17)} = 1 FINALLY {{ SET {name} = v }}" for name in scope.sets
        ]
        lines += self.step(scope)
        lines += [line for _ in range(self.rng.randint(1, 4)) for line in self.statement(scope, 2)]
        return "\n".join([*scope.declarations, *lines, self.ending])


def random_procedure(rng):
    return Generator(rng).procedure()
