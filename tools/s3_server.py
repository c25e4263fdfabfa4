"""Installs the S3 server that the tests start, in a cached prefix of its own. As a script, prints its path."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import toolchain

PACKAGE = "minio-server=2025.01.20.14.49.07"


def ensure_program() -> Path:
    def create(prefix: Path) -> None:
        python = toolchain.ensure_venv("installer", sys.executable, [toolchain.INSTALLER]) / "python"
        script = toolchain.ROOT / "tools" / "conda_install.py"
        command = [python, "-I", script, prefix, toolchain.CACHE / "packages", PACKAGE]
        subprocess.run([str(part) for part in command], check=True, stdout=sys.stderr)

    return toolchain.cached_directory("s3-server", [PACKAGE], create) / "bin" / "minio"


if __name__ == "__main__":
    print(ensure_program())
