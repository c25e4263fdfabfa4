"""Creates the conda-forge environment of environment.yml in the user's cache directory."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sheaf"
COMPILER = "x86_64-conda-linux-gnu-g++"


def cached_directory(name: str, inputs: list[str], create: Callable[[Path], None]) -> Path:
    """Returns the directory that `create` fills, made once for each value of `inputs`, whoever else is asking."""
    digest = hashlib.sha256("\n".join(inputs).encode()).hexdigest()[:12]
    directory = CACHE / f"{name}-{digest}"
    complete = directory / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            print(f"Setting up {directory} (first use only)", file=sys.stderr, flush=True)
            shutil.rmtree(directory, ignore_errors=True)
            create(directory)
            complete.touch()
    return directory


def package_specs() -> list[str]:
    """The pinned packages of environment.yml."""
    dependencies = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    lines = (line.partition("#")[0].strip() for line in dependencies.splitlines())
    return [line.removeprefix("- ") for line in lines if line]


def _install(prefix: Path, specs: list[str]) -> None:
    command = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([*command, "--prefix", str(prefix), *specs], check=True, stdout=sys.stderr)


def ensure_prefix() -> Path:
    """The environment's directory."""
    specs = package_specs()
    return cached_directory("toolchain", specs, lambda prefix: _install(prefix, specs))


def variables(prefix: Path) -> dict[str, str]:
    """The process environment in which builds run."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return {
        "CCACHE_DIR": str(CACHE / "ccache"),
        **inherited,
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CXX": str(prefix / "bin" / COMPILER),
        "CMAKE_PREFIX_PATH": str(prefix),
        # Leaving the working directory out of the hash lets build directories share objects.
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_DEPEND": "1",
    }
