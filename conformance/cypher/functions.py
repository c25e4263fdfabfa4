"""Cypher's functions, in GQL."""

from __future__ import annotations

import re

from conformance.expression import Expression, Kind, call, listed
from conformance.model import NotTranslatable

# A function that is not here keeps its name.
_TEMPLATES = {
    "collect": "collect_list({all})",
    "stdev": "stddev_samp({all})",
    "stdevp": "stddev_pop({all})",
    "percentilecont": "percentile_cont({all})",
    "percentiledisc": "percentile_disc({all})",
    "length": "path_length({all})",
    "relationships": "edges({all})",
    "startnode": "start_node({all})",
    "endnode": "end_node({all})",
    "id": "element_id({all})",
    "elementid": "element_id({all})",
    "exists/1": "({0} IS NOT NULL)",
    "rand": "random({all})",
    "log": "ln({all})",
    "e/0": "exp(1)",
    "tolower": "lower({all})",
    "toupper": "upper({all})",
    "substring/2": "substring({0}, {1} + 1)",
    "substring/3": "substring({0}, {1} + 1, {2})",
    "localtime": "local_time({all})",
    "time": "zoned_time({all})",
    "localdatetime": "local_datetime({all})",
    "datetime": "zoned_datetime({all})",
    "duration.inseconds/2": "duration_between({0}, {1})",
    "datetime.fromepochmillis/1": "zoned_datetime({{epochMillis: {0}}})",
    "duration.inmonths/2": "duration_between({0}, {1}) YEAR TO MONTH",
}

TEMPORAL = {"date", "localtime", "time", "localdatetime", "datetime", "duration"}
AGGREGATES = {"count", "sum", "avg", "min", "max", "collect", "stdev", "stdevp", "percentilecont", "percentiledisc"}

_KINDS = {
    Kind.LIST: {"collect", "range", "nodes", "relationships", "labels", "keys", "tail", "split"},
    Kind.STRING: {"tostring", "tolower", "toupper", "substring", "type", "trim", "ltrim", "rtrim", "replace", "left"},
    Kind.RECORD: {"properties"},
    Kind.ELEMENT: {"startnode", "endnode"},
    Kind.TEMPORAL: TEMPORAL,
}

_TIME_OF_DAY = re.compile(r"(local|zoned)_time\(")
_ZONE_NAME = re.compile(r"[A-Z][a-z]+/[A-Z]")


def _truncate(constructor: str, unit: Expression, value: Expression, fields: Expression | None = None) -> Expression:
    if "weekYear" in unit.text:
        raise NotTranslatable("truncate() to the week year")
    truncated = translate(constructor, [Expression(f"date_trunc({listed([unit, value])})")])
    if not fields or fields.text == "{}":
        return truncated
    if fields.kind is not Kind.RECORD or re.search("timezone|nanosecond", fields.text):
        raise NotTranslatable("truncate() that replaces the zone or adds nanoseconds")
    base = constructor.removeprefix("local")
    return translate(constructor, [Expression(f"{{`{base}`: {truncated.text}, {fields.text[1:]}")])


def translate(name: str, arguments: list[Expression]) -> Expression:
    namespace, _, member = name.partition(".")
    if namespace in TEMPORAL and _ZONE_NAME.search(listed(arguments)):
        raise NotTranslatable("values that keep the name of their time zone")
    if member == "truncate":
        return _truncate(namespace, *arguments)
    if member and f"{name}/{len(arguments)}" not in _TEMPLATES:
        raise NotTranslatable(f"{name}()")
    if namespace == "duration" and len({bool(_TIME_OF_DAY.match(argument.text)) for argument in arguments}) > 1:
        raise NotTranslatable("the duration between a time of day and a value with a date")
    kind = next((kind for kind, names in _KINDS.items() if name in names), Kind.UNKNOWN)
    if name in ("reverse", "coalesce") and arguments:
        kind = arguments[0].kind
    return Expression(call(_TEMPLATES, name, arguments) or f"{name}({listed(arguments)})", kind)
