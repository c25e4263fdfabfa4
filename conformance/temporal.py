"""Matches temporal values with the ISO 8601 text in which the suites expect them."""

from __future__ import annotations

import datetime
import re
from decimal import Decimal

import sheafdb

_DURATION = re.compile(
    r"(?P<minus>-)?P(?=.)(?:(?P<years>-?\d+)Y)?(?:(?P<months>-?\d+)M)?(?:(?P<weeks>-?\d+)W)?(?:(?P<days>-?\d+)D)?"
    r"(?:T(?:(?P<hours>-?\d+)H)?(?:(?P<minutes>-?\d+)M)?(?:(?P<seconds>-?[\d.]+)S)?)?"
)
# Python would drop these digits without a word.
_BELOW_MICROSECONDS = re.compile(r"\.\d{6}0*[1-9]")


def _months_and_seconds(text: str) -> tuple[Decimal, Decimal] | None:
    if not (match := _DURATION.fullmatch(text)):
        return None
    part = {name: Decimal(digits or 0) for name, digits in match.groupdict().items() if name != "minus"}
    sign = -1 if match["minus"] else 1
    hours = (part["weeks"] * 7 + part["days"]) * 24 + part["hours"]
    return sign * (part["years"] * 12 + part["months"]), sign * ((hours * 60 + part["minutes"]) * 60 + part["seconds"])


def _same_clock(value: datetime.datetime | datetime.time, text: str) -> bool:
    expected = type(value).fromisoformat(text)
    return expected == value and expected.utcoffset() == value.utcoffset() and not _BELOW_MICROSECONDS.search(text)


def is_spelled(value: object, text: str) -> bool:
    """Whether `value` is temporal, and the very one that `text` spells."""
    try:
        match value:
            case datetime.datetime():
                return "T" in text and _same_clock(value, text)
            case datetime.time():
                return ":" in text and _same_clock(value, text)
            case datetime.date():
                return value.isoformat() == text
            case datetime.timedelta():
                return _months_and_seconds(text) == (
                    Decimal(0),
                    Decimal(value // datetime.timedelta.resolution) / 10**6,
                )
            case sheafdb.Duration():
                return _months_and_seconds(text) == (Decimal(value.months), Decimal(0))
    except ValueError:
        pass
    return False
