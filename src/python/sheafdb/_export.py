"""Results as other libraries' objects. Each library is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sheafdb._elements import Edge, Node, Path

if TYPE_CHECKING:
    import networkx
    import pandas
    import polars
    import pyarrow

    from sheafdb._native import Result


def _needs_objects(kind: pyarrow.DataType) -> bool:
    from pyarrow import types

    if types.is_union(kind) or types.is_interval(kind) or types.is_decimal256(kind):
        return True
    return any(_needs_objects(kind.field(i).type) for i in range(kind.num_fields))


def _shaped(value: Any, kind: pyarrow.DataType) -> Any:
    """`value` with its nodes and edges as the dicts that a column without ANY gives."""
    import pyarrow

    if value is not None and pyarrow.types.is_list(kind):
        return [_shaped(item, kind.value_type) for item in value]
    if value is None or not pyarrow.types.is_struct(kind):
        return value
    if isinstance(value, Path):
        value = {"nodes": value.nodes, "edges": value.edges}
    if isinstance(value, Node | Edge):
        own: dict[str, Any] = {"_id": value.id, "_labels": list(value.labels)}
        if isinstance(value, Edge):
            own |= {"_source": value.source, "_destination": value.destination, "_undirected": not value.directed}
        value = {**value.properties, **own}
    return {field.name: _shaped(value.get(field.name), field.type) for field in kind}


def _split_off_objects(result: Result) -> tuple[pyarrow.Table, dict[int, list[Any]]]:
    """Frames have no unions, months or 256-bit numbers. Such columns are null in the table, and come as objects."""
    import pyarrow

    table = result.to_arrow()
    mixed = {position: field for position, field in enumerate(table.schema) if _needs_objects(field.type)}
    rows = result.fetchall() if mixed else []
    for position, field in mixed.items():
        table = table.set_column(position, field.name, pyarrow.nulls(len(table)))
    return table, {position: [_shaped(row[position], field.type) for row in rows] for position, field in mixed.items()}


def to_pandas(result: Result) -> pandas.DataFrame:
    import pandas
    import pyarrow

    table, objects = _split_off_objects(result)
    # By default integers with nulls among them become floats, which rounds large keys.
    types = {
        column.type: pandas.api.types.pandas_dtype(str(column.type).replace("uint", "UInt").replace("int", "Int"))
        for column in table.columns
        if pyarrow.types.is_integer(column.type) and column.null_count
    }
    frame = table.to_pandas(types_mapper=types.get, integer_object_nulls=True)
    for position, values in objects.items():
        frame.isetitem(position, pandas.Series(values, dtype=object))
    return frame


def to_polars(result: Result) -> polars.DataFrame:
    import polars

    table, objects = _split_off_objects(result)
    frame = polars.DataFrame(table)
    for position, values in objects.items():
        frame.replace_column(position, polars.Series(frame.columns[position], values, dtype=polars.Object))
    return frame


def _elements(values: Iterable[Any]) -> Iterator[Node | Edge]:
    for value in values:
        if isinstance(value, Node | Edge):
            yield value
        elif isinstance(value, Path):
            yield from value.nodes + value.edges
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
            if not element.directed:
                attributes["_undirected"] = True
            graph.add_edges_from([(element.source, element.destination, element.id, attributes)])
        else:
            graph.add_nodes_from([(element.id, attributes)])
    return graph
