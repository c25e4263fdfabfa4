"""The commands `sheaf` and `sheaf-server` of an installed wheel, whose programs lie beside the package's libraries."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(__file__).with_name(name), [name, *sys.argv[1:]])


def shell() -> NoReturn:
    _become("sheaf")


def server() -> NoReturn:
    _become("sheaf-server")
