"""The PEP 517 build backend: runs scikit-build-core inside the toolchain, which it creates if need be."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import toolchain

Settings = Mapping[str, object] | None

_CALL_HOOK = """
import json, pathlib, sys
from scikit_build_core import build
hook, directory, settings, answer = sys.argv[1:]
pathlib.Path(answer).write_text(getattr(build, hook)(directory, json.loads(settings)))
"""


def _call_hook(hook: str, directory: str, settings: Settings) -> str:
    prefix = toolchain.ensure_prefix(f"{sys.version_info.major}.{sys.version_info.minor}")
    with tempfile.NamedTemporaryFile() as answer:
        command = [str(prefix / "bin" / "python"), "-c", _CALL_HOOK, hook, directory, json.dumps(settings), answer.name]
        subprocess.run(command, check=True, env=toolchain.variables(prefix))
        return Path(answer.name).read_text()


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return _call_hook("build_wheel", wheel_directory, config_settings)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return _call_hook("build_sdist", sdist_directory, config_settings)
