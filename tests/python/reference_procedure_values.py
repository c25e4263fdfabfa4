"""The values of the reference interpreter: operators, and aggregators whose states are immutable."""

import functools
import math
import operator
from dataclasses import dataclass


class Raised(Exception):
    """The procedure fails with a GQLSTATUS that starts like this."""


class Undefined(Exception):
    """The language leaves the answer open, or it would take too long to find."""


class Bag(list):
    """A list whose order is not defined."""


def in_range(number):
    if not (math.isfinite(number) if isinstance(number, float) else -(2**63) <= number < 2**63):
        raise Raised("22003")
    return number


def checked(number):
    if abs(number) > 2**40:
        raise Undefined("partial sums may overflow or round")
    return number


def divide(a, b):
    if b == 0:
        raise Raised("22012")
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a, b):
    quotient = divide(a, b)
    return math.fmod(a, b) if isinstance(quotient, float) else a - b * quotient


ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "%": remainder,
}
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FUNCTIONS = {
    "abs": lambda x: None if x is None else abs(x),
    "least": lambda *values: min((value for value in values if value is not None), default=None),
    "greatest": lambda *values: max((value for value in values if value is not None), default=None),
    "nullif": lambda a, b: None if a == b else a,
    "TUPLE": lambda *values: values,
    "node_id": lambda node: node and node.properties["id"],
}


def fitted(value, type_name):
    return float(value) if type_name == "DOUBLE" and value is not None else value


class Rounding:
    """Sums of doubles may round either way, unless all are small multiples of a power of two. From then on, whatever
    tells nearly equal doubles apart has no one right answer."""

    def __init__(self):
        self.happened = False

    def summed(self, value):
        self.happened |= isinstance(value, float) and not (value * 1024).is_integer()
        return value

    def compared(self, a, b):
        if self.happened and float in (type(a), type(b)) and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9):
            raise Undefined("a comparison depends on rounding")

    def ordered(self, value):
        if self.happened and isinstance(value, float):
            raise Undefined("an order depends on rounding")
        return value


@dataclass
class Aggregator:
    """The state None is that of an empty one."""

    name: str
    rounding: Rounding
    element: str = ""
    inner: "Aggregator | None" = None
    limit: int = 0
    fields: tuple = ()  # Of (name, type, whether descending).

    @property
    def needs_start(self):
        return self.name in ("SumAgg", "MinAgg", "MaxAgg", "AndAgg", "OrAgg")

    def alone(self, value):
        if value is None and self.needs_start:
            raise Raised("22")
        return self.add(None, value)

    def add(self, state, value):
        if value is None:
            return state
        if self.name == "MapAgg":
            key, added = value
            entries = state or {}
            return state if None in value else entries | {key: self.inner.add(entries.get(key), added)}
        if self.name == "TopKAgg":
            record = [
                self.rounding.ordered(fitted(each, field[1])) for each, field in zip(value, self.fields, strict=True)
            ]
            return sorted([*(state or []), record], key=functools.cmp_to_key(self.compare))[: self.limit]
        value = fitted(value, self.element)
        match self.name:
            case "SumAgg":
                return checked(self.rounding.summed(value) + (state or 0))
            case "AvgAgg":
                total, count = state or (0, 0)
                return checked(total + self.rounding.summed(value)), count + 1
            case "ListAgg":
                return (*(state or ()), self.rounding.ordered(value))
            case "SetAgg":
                return (state or frozenset()) | {self.rounding.ordered(value)}
        return value if state is None else (min if self.name in ("MinAgg", "AndAgg") else max)(state, value)

    def compare(self, one, other):
        for a, b, (_, _, descending) in zip(one, other, self.fields, strict=True):
            if a != b:
                before = b is None or (a is not None and a < b)
                return 1 if before == descending else -1
        return 0

    def read(self, state):
        match self.name:
            case "AvgAgg":
                return state and self.rounding.summed(state[0] / state[1])
            case "ListAgg":
                return Bag(state or ())
            case "SetAgg":
                return sorted(state or ())
            case "MapAgg":
                return [{"key": key, "value": self.inner.read(state[key])} for key in sorted(state or ())]
            case "TopKAgg":
                return [dict(zip((field[0] for field in self.fields), each, strict=True)) for each in state or ()]
        return state

    def call(self, state, method, key=None):
        match method:
            case "size":
                return len(state or ())
            case "contains_key":
                return None if key is None else key in (state or ())
            case "get":
                return self.inner.read(state[key]) if key in (state or ()) else None
            case "top_key":
                return max(
                    sorted(state or ()),
                    key=lambda key: self.rounding.ordered(self.inner.read(state[key])),
                    default=None,
                )
            case "min":
                return self.read(state)[-1] if state else None
        raise ValueError(method)
