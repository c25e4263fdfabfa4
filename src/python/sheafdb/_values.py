"""Values that Python has no type for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, order=True)
class Duration:
    """A duration in years and months. One in days and time is a `datetime.timedelta`."""

    months: int

    def __str__(self) -> str:
        years, months = divmod(abs(self.months), 12)
        return (
            ("-P" if self.months < 0 else "P")
            + (f"{years}Y" if years else "")
            + (f"{months}M" * (months > 0 or not years))
        )


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def make_map(entries: list[tuple[Any, Any]]) -> dict[Any, Any] | list[tuple[Any, Any]]:
    """A dict, with tuples for keys that are lists. Where a dict cannot keep the keys apart, the pairs stay a list."""
    try:
        mapping = {_hashable(key): value for key, value in entries}
    except TypeError:
        return entries
    return mapping if len(mapping) == len(entries) else entries
