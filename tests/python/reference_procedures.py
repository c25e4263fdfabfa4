"""A scalar interpreter of the procedure language, written from docs/procedures.md. It shares no code with Sheaf."""

from collections import defaultdict
from dataclasses import dataclass, field

from procedure_graphs import Edge, Node
from reference_procedure_parser import Parser
from reference_procedure_values import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    Aggregator,
    Raised,
    Rounding,
    Undefined,
    fitted,
    in_range,
)

MOST_EVALUATIONS = 150_000
# The ways in which each arrow follows an edge: along it, against it, or with no direction.
ARROWS = {
    "-[]->": {"along"},
    "<-[]-": {"against"},
    "<-[]->": {"along", "against"},
    "~[]~": {"none"},
    "~[]~>": {"along", "none"},
    "<~[]~": {"against", "none"},
    "-[]-": {"along", "against", "none"},
}
DIRECTIONS = {"out": ARROWS["~[]~>"], "in": ARROWS["<~[]~"], "both": ARROWS["-[]-"]}


class Returned(Exception):
    pass


@dataclass
class Store:
    """The states of an aggregator, by node. A global one has the key None."""

    kind: Aggregator
    start: object
    states: dict = field(default_factory=dict)


@dataclass
class Table:
    columns: list
    rows: list = field(default_factory=list)


class Interpreter:
    def __init__(self, graph, parameters):
        self.graph = graph
        self.names = {f"${name}": value for name, value in parameters.items()}
        self.types = {}
        self.numbered = {FUNCTIONS["node_id"](node): node for node in graph.nodes}
        self.rounding = Rounding()
        self.evaluations = 0
        self.ways = defaultdict(list)
        for edge in graph.edges:
            along, against = ({"along"}, {"against"}) if edge.directed else ({"none"}, {"none"})
            if edge.source is edge.target:
                self.ways[edge.source].append((edge, edge.source, along | against))
            else:
                self.ways[edge.source].append((edge, edge.target, along))
                self.ways[edge.target].append((edge, edge.source, against))
        # Inside a step: what waits for its end or for that of the block, and what PER NODE has done to its own nodes.
        self.after_step = self.after_block = self.own_variable = None
        self.own_states = {}

    # Expressions. A row holds the variables of a match, and those that a PER block declares.

    def value(self, expression, row):
        self.evaluations += 1
        if self.evaluations > MOST_EVALUATIONS:
            raise Undefined("too long")
        return getattr(self, f"value_{expression[0]}")(row, *expression[1:])

    def holds(self, condition, row):
        return not condition or self.value(condition, row) is True

    def value_constant(self, _, value):
        return value

    def value_name(self, row, name):
        return row[name] if name in row else self.names[name]

    def value_list(self, row, items):
        return [self.value(item, row) for item in items]

    def value_not(self, row, operand):
        return None if (value := self.value(operand, row)) is None else not value

    def value_is_null(self, row, operand, wanted):
        return (self.value(operand, row) is None) == wanted

    def value_case(self, row, branches, otherwise):
        return self.value(next((then for when, then in branches if self.holds(when, row)), otherwise), row)

    def value_count(self, row, clauses):
        return len(self.rows(clauses, row))

    def value_labelled(self, row, element, labels):
        return (found := self.value(element, row)) and self.has_labels(found, labels)

    def value_field(self, row, owner, name):
        owner = self.value(owner, row)
        return (owner.properties if isinstance(owner, Node | Edge) else owner or {}).get(self.value(name, row))

    def value_binary(self, row, word, left, right):
        a = self.value(left, row)
        if word in ("AND", "OR"):
            decisive = word == "OR"
            if a is decisive or (b := self.value(right, row)) is decisive:
                return decisive
            return None if a is None or b is None else not decisive
        b = self.value(right, row)
        if a is None or b is None:
            return None
        if word == "IN":
            return a in b
        if word in ARITHMETIC:
            return in_range(ARITHMETIC[word](a, b))
        self.rounding.compared(a, b)
        return COMPARISONS[word](a, b)

    def value_call(self, row, name, arguments):
        if name == "coalesce":
            return next((found for each in arguments if (found := self.value(each, row)) is not None), None)
        values = self.value_list(row, arguments)
        if name == "NODE":
            return self.numbered[values[0]] if isinstance(values[0], int) else values[0]
        return self.degree(*values) if name == "degree" else FUNCTIONS[name](*values)

    def degree(self, node, edges=None, direction="out", nodes=None):
        edges, nodes = ((False, False, ("constant", names)) for names in (edges, nodes))
        hops = self.hops(node, edges, DIRECTIONS[direction])
        return node and sum(self.has_labels(other, nodes) for _, other in hops)

    def state(self, row, owner, name):
        """The aggregator's kind and state; no kind for a null node."""
        store, node = self.names[name], owner and self.value(owner, row)
        if owner and node is None:
            return None, None
        if owner == ("name", self.own_variable) and (name, node) in self.own_states:
            return store.kind, self.own_states[name, node]
        return store.kind, store.states.get(node, store.start)

    def value_aggregator(self, row, owner, name):
        kind, state = self.state(row, owner, name)
        return kind and kind.read(state)

    def value_method(self, row, owner, method, arguments):
        if owner[0] == "aggregator":
            kind, state = self.state(row, *owner[1:])
            return kind and kind.call(state, method, *self.value_list(row, arguments))
        collection = self.value(owner, row)
        return len(collection.rows if isinstance(collection, Table) else collection)

    # Patterns

    def has_labels(self, element, labels):
        negated, needs_all, names = labels
        if (names := self.value(names, {})) is None:
            return True
        found = [name in element.labels for name in ([names] if isinstance(names, str) else names)]
        return (all(found) if needs_all else any(found)) != negated

    def hops(self, node, labels, ways):
        return [(edge, other) for edge, other, way in self.ways[node] if way & ways and self.has_labels(edge, labels)]

    def bound(self, filler, element, row):
        """The row with the element bound, or None if it does not fit."""
        variable, labels, _, condition = filler
        if not self.has_labels(element, labels) or row.get(variable, element) is not element:
            return None
        row = {**row, variable: element} if variable else row
        return row if self.holds(condition, row) else None

    def paths(self, trail, hops, node, used, row, repeats=0):
        if not hops:
            yield row
            return
        filler, arrow, (least, most), end = hops[0]
        if repeats >= least and (ended := self.bound(end, node, row)) is not None:
            yield from self.paths(trail, hops[1:], node, used, ended)
        if repeats < most:
            ways = DIRECTIONS[self.value(filler[2], {})] if filler[2] else ARROWS[arrow]
            for edge, other in self.hops(node, filler[1], ways):
                if not (trail and edge in used) and (longer := self.bound(filler, edge, row)) is not None:
                    yield from self.paths(trail, hops, other, (*used, edge), longer, repeats + 1)

    def rows_match(self, row, optional, pattern, condition):
        trail, first, hops = pattern
        found = [
            whole
            for node in ([row[first[0]]] if first[0] in row else self.graph.nodes)
            if node and (begun := self.bound(first, node, row)) is not None
            for whole in self.paths(trail, hops, node, (), begun)
            if self.holds(condition, whole)
        ]
        fillers = [first, *(hop[place] for hop in hops for place in (0, 3))]
        return found if found or not optional else [{filler[0]: None for filler in fillers if filler[0]} | row]

    def rows_filter(self, row, condition):
        return [row] if self.holds(condition, row) else []

    def rows_let(self, row, name, value):
        return [{**row, name: self.value(value, row)}]

    def rows_for(self, row, name, source):
        items = self.value(source, row)
        return [{**row, name: item} for item in (items.rows if isinstance(items, Table) else items)]

    def rows(self, clauses, row):
        rows = [row]
        for kind, *parts in clauses:
            rows = [longer for each in rows for longer in getattr(self, f"rows_{kind}")(each, *parts)]
        return rows

    # Statements. Each returns BREAK or CONTINUE if it ends by one. No name hides another, so scopes need no stack.

    def run_block(self, row, statements):
        for kind, *parts in statements:
            if leaving := getattr(self, f"run_{kind}")(row, *parts):
                return leaving
        return None

    def run_value(self, row, name, type_name, start):
        self.types[name] = type_name
        (self.names if self.after_step is None else row)[name] = fitted(start and self.value(start, row), type_name)

    def run_set(self, _, name):
        self.names[name] = frozenset()

    def run_table(self, _, name, columns):
        self.names[name] = Table(columns)

    def kind(self, fields):
        return Aggregator(
            **fields | {"inner": fields.get("inner") and self.kind(fields["inner"])}, rounding=self.rounding
        )

    def run_aggregator(self, row, name, _, fields, start):
        kind = self.kind(fields)
        self.names[name] = Store(kind, kind.alone(start and self.value(start, row)))

    def run_leave(self, _, word):
        return word

    def run_if(self, row, branches, otherwise):
        return self.run_block(row, next((body for when, body in branches if self.holds(when, row)), otherwise))

    def run_while(self, row, condition, body):
        while self.holds(condition, row) and self.run_block(row, body) != "BREAK":
            pass

    def when(self, queue, action):
        """At once outside a step."""
        action() if queue is None else queue.append(action)

    def run_export(self, row, values, name):
        table = self.names[name]
        pairs = zip(table.columns, self.value_list(row, values), strict=True)
        record = {column: self.rounding.ordered(fitted(value, type_name)) for (column, type_name), value in pairs}
        self.when(self.after_step, lambda: table.rows.append(record))

    def run_assign(self, row, target, word, source):
        value = self.value(source, row)
        if target[0] == "aggregator":
            self.assign_aggregator(row, *target[1:], word, value)
        elif isinstance(held := self.value(target, row), Table):
            held.rows = []
        elif isinstance(held, frozenset):
            self.names[target[1]] = (held if word == "|=" else frozenset()) | (value or frozenset())
        else:
            (row if target[1] in row else self.names)[target[1]] = fitted(value, self.types[target[1]])

    def assign_aggregator(self, row, owner, name, word, value):
        store, node = self.names[name], owner and self.value(owner, row)

        def changed(state):
            if word == "+=":
                return store.kind.add(state, value)
            return store.start if word == "clear" else store.kind.alone(value)

        def apply():
            store.states[node] = changed(store.states.get(node, store.start))

        if owner == ("name", self.own_variable):
            self.own_states[name, node] = changed(self.state(row, owner, name)[1])
        elif node or not owner:
            self.when(self.after_block if owner else self.after_step, apply)

    def per_block(self, rows, statements, own_variable):
        self.after_block, self.own_variable = [], own_variable
        for row in rows:
            self.run_block(dict(row), statements)
        for (name, node), state in self.own_states.items():
            self.names[name].states[node] = state
        for action in self.after_block:
            action()
        self.after_block, self.own_variable, self.own_states = None, None, {}

    def run_step(self, row, clauses, per_path, per_node, finals):
        matches = self.rows(clauses, row)

        def nodes(variable):
            return [node for node in dict.fromkeys(match[variable] for match in matches) if node]

        self.after_step = []
        self.per_block(matches, per_path, None)
        for variable, statements in per_node:
            self.per_block([{variable: node} for node in nodes(variable)], statements, variable)
        for action in self.after_step:
            action()
        self.after_step = None
        for _, target, word, (_, variable) in finals:
            self.run_assign(row, target, word, ("constant", frozenset(nodes(variable))))

    def run_return(self, row, clauses, items):
        raise Returned([tuple(self.value_list(each, items)) for each in self.rows(clauses, row)])


def interpret(text, graph, parameters):
    """The rows of an anonymous block, or the Raised with which it fails."""
    try:
        Interpreter(graph, parameters).run_block({}, Parser(text).body())
    except Returned as returned:
        return returned.args[0]
    except Raised as error:
        return error
    return []
