"""Results as other libraries' objects. Each library is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sheafdb._elements import Edge, Node

if TYPE_CHECKING:
    import networkx
    import pandas
    import polars

    from sheafdb._native import Result


def to_pandas(result: Result) -> pandas.DataFrame:
    import pandas
    import pyarrow

    table = result.to_arrow()
    # By default integers with nulls among them become floats, which rounds large keys.
    has_null_integers = any(column.type == pyarrow.int64() and column.null_count for column in table.columns)
    types = {pyarrow.int64(): pandas.Int64Dtype()} if has_null_integers else {}
    return table.to_pandas(types_mapper=types.get, integer_object_nulls=True)


def to_polars(result: Result) -> polars.DataFrame:
    import polars

    return polars.DataFrame(result)


def _elements(values: Iterable[Any]) -> Iterator[Node | Edge]:
    for value in values:
        if isinstance(value, Node | Edge):
            yield value
        elif isinstance(value, list | tuple):
            yield from _elements(value)
        elif isinstance(value, dict):
            yield from _elements(value.values())


def to_networkx(result: Result) -> networkx.MultiDiGraph:
    import networkx

    graph = networkx.MultiDiGraph()
    for element in _elements(result):
        attributes = {**element.properties, "_labels": element.labels}
        if isinstance(element, Edge):
            graph.add_edges_from([(element.source, element.destination, element.id, attributes)])
        else:
            graph.add_nodes_from([(element.id, attributes)])
    return graph
