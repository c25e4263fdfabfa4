"""Turns other libraries' objects into parameters. It imports none of them: whoever holds such an object has."""

from __future__ import annotations

import datetime
import decimal
import os
import sys
from collections.abc import Mapping, Set
from typing import Any

from sheafdb._errors import from_message

_MOST_DIGITS = 76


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


def decimal_text(value: decimal.Decimal) -> str | float:
    """Its digits without an exponent, or a float for NaN and the infinities."""
    if not value.is_finite():
        return float("nan") if value.is_nan() else float(value)
    whole_digits = max(value.adjusted() + 1, 0) if value else 0
    if whole_digits + max(-int(value.as_tuple().exponent), 0) > _MOST_DIGITS:
        raise from_message("22003", f"the Decimal {value} has more than {_MOST_DIGITS} digits")
    return format(value if value else value.copy_abs(), "f")


def _whole_microseconds(value: Any, rounded: Any, kind: str = "duration") -> Any:
    """`rounded`, which is `value` in microseconds, unless that lost something. NaT alone differs from itself."""
    if value == rounded or rounded != rounded:
        return rounded
    status = "22015" if kind == "duration" else "22008"
    raise from_message(status, f"the {kind} {value} is not a whole number of microseconds")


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
        # Only in microseconds does numpy give datetimes and timedeltas rather than integers.
        if value.dtype.kind == "m":
            return list(value) if value.ndim else _whole_microseconds(value, value.astype("timedelta64[us]")).tolist()
        if value.dtype.kind != "M" or value.dtype.str.endswith("[D]"):
            return value.tolist()
        if value.ndim:
            return list(value)
        return _whole_microseconds(value, value.astype("datetime64[us]"), "datetime").tolist()
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, datetime.datetime):
        plain = datetime.datetime.combine(value.date(), value.timetz())
        return _whole_microseconds(value, plain, "datetime") if getattr(value, "nanosecond", 0) else plain
    if isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day)
    if isinstance(value, datetime.timedelta):
        return _whole_microseconds(value, datetime.timedelta(value.days, value.seconds, value.microseconds))
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | range):
        return list(value)
    for method in ("as_py", "to_pylist", "to_list"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    raise from_message("22G03", f"a parameter cannot hold a value of type {type(value).__name__}")
