"""Creates the conda-forge environment of environment.yml in the user's cache directory."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sheaf"
COMPILER = "x86_64-conda-linux-gnu-g++"
INSTALLER = "py-rattler==0.30.2"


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


def significant_lines(text: str) -> list[str]:
    """The lines of `text` without comments and blanks."""
    return [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]


def package_specs() -> list[str]:
    """The pinned packages of environment.yml."""
    dependencies = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    return [line.removeprefix("- ") for line in significant_lines(dependencies)]


def _inherited_variables() -> dict[str, str]:
    """The caller's variables, less those that would leak its Python packages into another interpreter."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def _run_quietly(*command: str | Path) -> None:
    subprocess.run(command, check=True, env=_inherited_variables(), stdout=sys.stderr)


def ensure_venv(name: str, python: str | Path, requirements: list[str]) -> Path:
    """The programs directory of a virtual environment that holds `requirements` from PyPI."""

    def create(directory: Path) -> None:
        _run_quietly(python, "-m", "venv", directory)
        _run_quietly(directory / "bin" / "python", "-m", "pip", "install", "--quiet", *requirements)

    return cached_directory(name, [os.path.realpath(python), *requirements], create) / "bin"


def _conda_prefix(name: str, specs: list[str]) -> Path:
    def create(prefix: Path) -> None:
        python = ensure_venv("installer", sys.executable, [INSTALLER]) / "python"
        _run_quietly(python, ROOT / "tools" / "conda_install.py", prefix, CACHE / "packages", *specs)

    return cached_directory(name, specs, create)


def ensure_package(name: str, spec: str) -> Path:
    """A prefix that holds one package of conda-forge."""
    return _conda_prefix(name, [spec])


def ensure_prefix(python_version: str | None = None) -> Path:
    """The toolchain's directory, with another Python than environment.yml names if one is given."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        sys.exit("Sheaf's toolchain is pinned for Linux on x86-64 only.")
    specs = package_specs()
    if python_version:
        specs = [f"python={python_version}" if spec.startswith("python=") else spec for spec in specs]
    return _conda_prefix("toolchain", specs)


def variables(prefix: Path) -> dict[str, str]:
    """The process environment in which builds run."""
    return {
        "CCACHE_DIR": str(CACHE / "ccache"),
        **_inherited_variables(),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CXX": str(prefix / "bin" / COMPILER),
        "CMAKE_PREFIX_PATH": str(prefix),
        # Leaving the checkout's place out of the hash lets checkouts and build directories share objects.
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_DEPEND": "1",
    }
