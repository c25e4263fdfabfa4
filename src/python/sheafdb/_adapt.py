"""Turns other libraries' objects into parameters. It imports none of them: whoever holds such an object has."""

from __future__ import annotations

import datetime
import decimal
import os
import sys
from collections.abc import Mapping, Set
from typing import Any

from sheafdb._errors import from_message


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _is_column(value: object) -> bool:
    return (
        _is_instance(value, "pandas", "Series")
        or _is_instance(value, "polars", "Series")
        or _is_instance(value, "pyarrow", "ChunkedArray")
    )


def _plain_frame(frame: Any) -> Any:
    """A pandas frame with its named index as columns, and without the types that pandas made up."""
    # An unnamed index is a leftover of filtering. One that `set_index(drop=False)` made is a column already.
    levels = [
        level
        for level, name in enumerate(frame.index.names)
        if name is not None
        and not (name in frame.columns and list(frame.index.get_level_values(level)) == list(frame[name]))
    ]
    frame = (frame.reset_index(levels, allow_duplicates=True) if levels else frame).reset_index(drop=True)
    for position, dtype in enumerate(frame.dtypes):
        # pandas calls a column without any value float64.
        if dtype == "float64" and frame.iloc[:, position].isna().all():
            frame.isetitem(position, sys.modules["numpy"].full(len(frame), None))
    return frame


def _plain_number(value: decimal.Decimal) -> int | float:
    """As for a decimal column: an integer if it has no decimal places, else the float that has the same digits."""
    if value.is_nan():
        return float("nan")
    is_integer = -(2**63) <= value < 2**63 and value == int(value)
    is_float = decimal.Decimal(repr(float(value))) == value
    if is_integer and not (is_float and int(value.as_tuple().exponent) < 0):
        return int(value)
    if is_float or decimal.Decimal.from_float(float(value)) == value:
        return float(value)
    raise from_message("22003", f"the Decimal {value} has more digits than INT64 or FLOAT64 keeps; pass it as text")


def table_stream(value: Any) -> object | None:
    """The Arrow stream capsule of a table, or None if `value` is not a table."""
    if _is_instance(value, "polars", "LazyFrame"):
        value = value.collect()
    elif _is_instance(value, "pandas", "DataFrame"):
        value = _plain_frame(value)
    if not hasattr(value, "__arrow_c_stream__") or _is_column(value):
        return None
    try:
        capsule: object = value.__arrow_c_stream__()
    except (TypeError, ValueError, NotImplementedError) as error:
        raise from_message("22G03", f"cannot read the {type(value).__name__} as an Arrow table: {error}") from error
    return capsule


def plain_value(value: Any) -> object:
    """`value`, or its outermost level, in Python's built-in types."""
    if _is_instance(value, "numpy", "generic") or _is_instance(value, "numpy", "ndarray"):
        # Only at this unit does numpy give datetimes rather than integers.
        is_instant = value.dtype.kind == "M" and not value.dtype.str.endswith("[D]")
        if value.dtype.kind != "m":
            return (value.astype("datetime64[us]") if is_instant else value).tolist()
    elif (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    elif isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value.date(), value.timetz())
    elif isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day)
    elif isinstance(value, decimal.Decimal):
        return _plain_number(value)
    elif isinstance(value, os.PathLike):
        return os.fspath(value)
    elif isinstance(value, Mapping):
        return dict(value)
    elif isinstance(value, Set | range):
        return list(value)
    for method in ("as_py", "to_pylist", "to_list"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    raise from_message("22G03", f"a parameter cannot hold a value of type {type(value).__name__}")
