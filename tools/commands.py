"""The commands of ./dev."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import toolchain
from toolchain import ROOT

JOBS = int(os.environ.get("SHEAF_JOBS") or len(os.sched_getaffinity(0)))

Arguments = Sequence[str]


def call(*command: str | Path, cwd: Path | None = None, **extra_variables: str) -> None:
    variables = toolchain.variables(toolchain.ensure_prefix()) | extra_variables
    subprocess.run(command, check=True, cwd=cwd, env=variables)


def configure(preset: str = "release") -> Path:
    """Returns the preset's build directory, configured for the current toolchain."""
    chosen = os.environ.get("SHEAF_BUILD_DIR")
    suffix = "" if preset == "release" else f"-{preset}"
    directory = Path(chosen + suffix).resolve() if chosen else ROOT / "build" / preset
    stamp = directory / f".{toolchain.ensure_prefix().name}"
    if not stamp.exists():
        call("cmake", "--preset", preset, "--fresh", "--log-level=WARNING", "-B", directory, cwd=ROOT)
        stamp.touch()
    return directory


def compile_targets(targets: Arguments, preset: str = "release") -> Path:
    directory = configure(preset)
    call("ninja", "-C", directory, "-k", "0", "-j", str(JOBS), *targets)
    return directory


def cpp_files(*suffixes: str) -> list[str]:
    folders = ("include", "src", "tests")
    return sorted(str(path) for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes)


def build(targets: Arguments) -> None:
    """[TARGET...]  build everything, or some targets; programs land in build/release/bin"""
    compile_targets(targets)


def run(command: Arguments) -> None:
    """COMMAND...  run a command with the toolchain on PATH"""
    call(*command)


def format_files(files: Arguments) -> None:
    """[FILE...]  format C++ and Python in place"""
    call("clang-format", "-i", *(files or cpp_files(".h", ".cpp")))


def tidy(files: Arguments) -> None:
    """[FILE...]  run clang-tidy on source files and the headers they include"""
    directory = compile_targets(["build.ninja"])
    variables = toolchain.variables(toolchain.ensure_prefix())

    def check(file: str) -> bool:
        command = ["clang-tidy", "--quiet", "-p", str(directory), file]
        result = subprocess.run(command, check=False, env=variables, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(JOBS) as pool:
        passed = list(pool.map(check, [file for file in files or cpp_files(".cpp") if file.endswith(".cpp")]))
    if not all(passed):
        sys.exit(f"clang-tidy: {passed.count(False)} of {len(passed)} files have findings")


COMMANDS: dict[str, Callable[[Arguments], None]] = {
    "build": build,
    "format": format_files,
    "tidy": tidy,
    "run": run,
}


def usage() -> str:
    lines = ["usage: ./dev COMMAND", ""]
    for name, command in COMMANDS.items():
        arguments, _, summary = (command.__doc__ or "").rpartition("  ")
        lines.append(f"  {name + ' ' + arguments:<24}{summary}")
    return "\n".join([*lines, "", "SHEAF_BUILD_DIR moves the build directory and SHEAF_JOBS limits parallel jobs."])


def main(arguments: Arguments) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        print(usage())
        return 0 if list(arguments) in ([], ["-h"], ["--help"]) else 2
    try:
        COMMANDS[arguments[0]](arguments[1:])
    except subprocess.CalledProcessError as failure:
        return failure.returncode
    except KeyboardInterrupt:
        return 130
    return 0
