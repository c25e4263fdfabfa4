"""Fetches the Flight SQL JDBC driver that the tests run, with the user's Maven."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

import toolchain

ARTIFACT = "org.apache.arrow:flight-sql-jdbc-driver:18.3.0"


def ensure_jar() -> Path | None:
    """None on a machine without Maven."""
    if not shutil.which("mvn"):
        return None

    def create(directory: Path) -> None:
        directory.mkdir()
        options = [f"-Dartifact={ARTIFACT}", f"-DoutputDirectory={directory}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "dependency:copy", *options], check=True, cwd=directory)

    return next(toolchain.cached_directory("jdbc-driver", [ARTIFACT], create).glob("*.jar"))
