"""Results as other libraries' objects. Each library is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sheafdb._elements import Edge, Node

if TYPE_CHECKING:
    import networkx
    import pandas
    import polars
    import pyarrow

    from sheafdb._native import Result


def _holds_any(kind: pyarrow.DataType) -> bool:
    import pyarrow

    return pyarrow.types.is_union(kind) or any(_holds_any(kind.field(i).type) for i in range(kind.num_fields))


def _shaped(value: Any, kind: pyarrow.DataType) -> Any:
    """`value` with its nodes and edges as the dicts that a column without ANY gives."""
    import pyarrow

    if value is not None and pyarrow.types.is_list(kind):
        return [_shaped(item, kind.value_type) for item in value]
    if value is None or not pyarrow.types.is_struct(kind):
        return value
    if isinstance(value, Node | Edge):
        ends = {"_source": value.source, "_destination": value.destination} if isinstance(value, Edge) else {}
        value = {**value.properties, "_id": value.id, "_labels": list(value.labels), **ends}
    return {field.name: _shaped(value.get(field.name), field.type) for field in kind}


def _without_any(result: Result) -> tuple[pyarrow.Table, dict[int, list[Any]]]:
    """Frames have no union type, so columns that hold ANY are null in the table and come as Python objects."""
    import pyarrow

    table = result.to_arrow()
    mixed = {position: field for position, field in enumerate(table.schema) if _holds_any(field.type)}
    rows = result.fetchall() if mixed else []
    for position, field in mixed.items():
        table = table.set_column(position, field.name, pyarrow.nulls(len(table)))
    return table, {position: [_shaped(row[position], field.type) for row in rows] for position, field in mixed.items()}


def to_pandas(result: Result) -> pandas.DataFrame:
    import pandas
    import pyarrow

    table, objects = _without_any(result)
    # By default integers with nulls among them become floats, which rounds large keys.
    has_null_integers = any(column.type == pyarrow.int64() and column.null_count for column in table.columns)
    types = {pyarrow.int64(): pandas.Int64Dtype()} if has_null_integers else {}
    frame = table.to_pandas(types_mapper=types.get, integer_object_nulls=True)
    for position, values in objects.items():
        frame.isetitem(position, pandas.Series(values, dtype=object))
    return frame


def to_polars(result: Result) -> polars.DataFrame:
    import polars

    table, objects = _without_any(result)
    frame = polars.DataFrame(table)
    for position, values in objects.items():
        frame.replace_column(position, polars.Series(frame.columns[position], values, dtype=polars.Object))
    return frame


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
