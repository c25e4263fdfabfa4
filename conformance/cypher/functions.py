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

# ISO's constructors take calendar dates and clock times.
_FOREIGN_FIELDS = re.compile(
    r"`(week|weeks|dayOfWeek|ordinalDay|quarter|dayOfQuarter|date|time|datetime|epochSeconds|epochMillis)`:"
)
_ZONE_NAME = re.compile(r"[A-Z][a-z]+/[A-Z]")


def _require_counterpart(name: str, arguments: list[Expression]) -> None:
    if name in TEMPORAL:
        if _FOREIGN_FIELDS.search(listed(arguments)):
            raise NotTranslatable("temporal values made of weeks, quarters, ordinal days or other temporal values")
        if _ZONE_NAME.search(listed(arguments)):
            raise NotTranslatable("values that keep the name of their time zone")
    elif "." in name:
        if f"{name}/{len(arguments)}" not in _TEMPLATES:
            raise NotTranslatable("truncate()" if name.endswith(".truncate") else f"{name}()")
        if len({argument.text.partition("(")[0] for argument in arguments}) > 1:
            raise NotTranslatable("the duration between values of two temporal types")


def translate(name: str, arguments: list[Expression]) -> Expression:
    _require_counterpart(name, arguments)
    kind = next((kind for kind, names in _KINDS.items() if name in names), Kind.UNKNOWN)
    if name in ("reverse", "coalesce") and arguments:
        kind = arguments[0].kind
    return Expression(call(_TEMPLATES, name, arguments) or f"{name}({listed(arguments)})", kind)
