"""Runs clang-tidy, passing over files that it has passed as they are now."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import toolchain
from toolchain import CACHE, ROOT

SETTINGS = (".clang-tidy", "environment.yml", "cmake/Options.cmake")


def _with_includes(source: Path) -> set[Path]:
    """The file and the project's headers that it includes, however indirectly."""
    found, pending = {source}, [source]
    while pending:
        for name in re.findall(r'^#include ["<](.+)[">]', pending.pop().read_text(), re.MULTILINE):
            headers = {path for folder in ("include", "src", "tests") if (path := ROOT / folder / name).is_file()}
            pending.extend(headers - found)
            found |= headers
    return found


def _stamp(source: Path) -> Path:
    digest = hashlib.sha256()
    for path in sorted(_with_includes(source) | {ROOT / name for name in SETTINGS}):
        digest.update(path.read_bytes())
    return CACHE / "tidy" / digest.hexdigest()


def _precompile(build_directory: Path, variables: dict[str, str]) -> list[str]:
    """Precompiles the common headers, and returns the options that make clang-tidy use them."""
    commands = json.loads((build_directory / "compile_commands.json").read_text())
    compiler, *flags = shlex.split(next(entry["command"] for entry in commands if "/src/plan/" in entry["file"]))
    target = Path(compiler).name.removesuffix("-g++")
    prefix = Path(compiler).parent.parent
    # A precompiled header fits only sources with the same options, so these override each target's own.
    same = ["-O2", "-fPIC", f"--target={target}", f"--gcc-toolchain={prefix}", f"--sysroot={prefix / target}/sysroot"]
    output = build_directory / "common_headers.pch"
    header = ["-w", "-fpch-instantiate-templates", "-x", "c++-header", str(ROOT / "tools/common_headers.h")]
    subprocess.run(["clang-22", *flags[: flags.index("-o")], *same, *header, "-o", output], check=True, env=variables)
    return [f"--extra-arg={flag}" for flag in (*same, "-include-pch", output)]


def check(sources: list[Path], build_directory: Path, jobs: int) -> int:
    """Prints the findings, and returns the number of files that have any."""
    variables = toolchain.variables(toolchain.ensure_prefix())
    (CACHE / "tidy").mkdir(exist_ok=True)

    options = _precompile(build_directory, variables)

    def passes(source: Path) -> bool:
        stamp = _stamp(source)
        if stamp.exists():
            return True
        command = ["clang-tidy", "--quiet", *options, "-p", str(build_directory), str(source)]
        result = subprocess.run(command, check=False, env=variables, capture_output=True, text=True)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(passes, sources)).count(False)
