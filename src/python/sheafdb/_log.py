"""Passes what procedures log to the logger `sheafdb`."""

from __future__ import annotations

import logging

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "fatal": logging.CRITICAL}


def write(level: str, message: str) -> None:
    logging.getLogger("sheafdb").log(_LEVELS.get(level, logging.ERROR), "%s", message)
