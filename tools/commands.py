"""The commands of ./dev."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import check_package
import clang_tidy
import jdbc_driver
import s3_server
import toolchain
from toolchain import ROOT

JOBS = os.environ.get("SHEAF_JOBS") or str(len(os.sched_getaffinity(0)))
# All that Python code imports or starts.
PYTHON_TARGETS = ("shell", "sheafdb", "server", "sheaf_flight", "sheafdb_flight")

Arguments = Sequence[str]


def call(*command: str | Path, cwd: Path | None = ROOT, **extra_variables: str) -> None:
    variables = toolchain.variables(toolchain.ensure_prefix()) | extra_variables
    subprocess.run(command, check=True, cwd=cwd, env=variables)


def python_programs(folder: str = "tools") -> Path:
    """The programs directory of a virtual environment with the packages of `folder`/requirements.txt."""
    requirements = toolchain.significant_lines((ROOT / folder / "requirements.txt").read_text())
    return toolchain.ensure_venv(f"venv-{folder}", toolchain.ensure_prefix() / "bin" / "python", requirements)


def call_python(programs: Path, build_directory: Path, *arguments: str) -> None:
    """Runs Python with the built sheafdb importable and the built shell at SHEAF_SHELL."""
    shell = str(build_directory / "bin" / "sheaf")
    call(programs / "python", *arguments, PYTHONPATH=str(build_directory / "python"), SHEAF_SHELL=shell)


def configure(preset: str) -> Path:
    """Returns the preset's build directory, configured for the current toolchain."""
    chosen = os.environ.get("SHEAF_BUILD_DIR")
    suffix = "" if preset == "release" else f"-{preset}"
    directory = Path(chosen + suffix).resolve() if chosen else ROOT / "build" / preset
    stamp = directory / f".{toolchain.ensure_prefix().name}"
    if not stamp.exists():
        call("cmake", "--preset", preset, "--fresh", "--log-level=WARNING", "-B", directory)
        stamp.touch()
    return directory


def compile_targets(targets: Arguments, preset: str = "release") -> Path:
    directory = configure(preset)
    call("ninja", "-C", directory, "-k", "0", "-j", JOBS, *targets)
    return directory


def run_ctest(directory: Path) -> None:
    call("ctest", "--test-dir", directory, "--parallel", JOBS, "--output-on-failure", "--no-tests=error")


def cpp_files() -> list[str]:
    folders = ("bench", "examples", "fuzz", "include", "src", "tests")
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return sorted(str(path) for path in paths if path.suffix in (".h", ".cpp"))


def demo(_: Arguments) -> None:
    """build the shell, load a small graph, reopen it and run queries"""
    directory = compile_targets(["shell"])
    shell, database, example = directory / "bin" / "sheaf", directory / "demo.sheaf", ROOT / "examples" / "demo"
    shutil.rmtree(database, ignore_errors=True)
    for script in ("load.gql", "queries.gql"):
        # Each statement gets a process of its own, which opens the database anew.
        for statement in (example / script).read_text().strip().split("\n\n"):
            print(f"\n{statement}", flush=True)
            call(shell, database, "-c", statement, cwd=example)
    print(f"\nTry your own queries:  {os.path.relpath(shell)} {os.path.relpath(database)}")


def build(targets: Arguments) -> None:
    """[TARGET...]  build everything, or some targets; programs land in build/release/bin"""
    compile_targets(targets)


def test(pytest_arguments: Arguments) -> None:
    """[PYTEST_ARG...]  build and run all tests; with arguments, only pytest"""
    directory = compile_targets(PYTHON_TARGETS if pytest_arguments else [])
    if not pytest_arguments:
        run_ctest(directory)
    os.environ["SHEAF_S3_SERVER"] = str(s3_server.ensure_program())
    os.environ["SHEAF_JDBC_DRIVER"] = str(jdbc_driver.ensure_jar() or "")
    call_python(python_programs(), directory, "-m", "pytest", *pytest_arguments)


def sanitize(presets: Arguments) -> None:
    """[asan|tsan]  build and run the C++ tests under the sanitizers"""
    for preset in presets or ("asan", "tsan"):
        run_ctest(compile_targets([], preset))


def crash(kills: Arguments) -> None:
    """[KILLS]  kill a writing process 1,000 times, and check the database after each"""
    program = compile_targets(["store_test"]) / "bin" / "store_test"
    call(program, "--gtest_filter=KillTest.*", SHEAF_KILLS=kills[0] if kills else "1000")


def bench(arguments: Arguments) -> None:
    """[ARG...]  compare Sheaf with other engines; see ./dev bench --help"""
    call_python(python_programs("bench"), compile_targets(PYTHON_TARGETS), "-m", "bench", *arguments)


def conformance(arguments: Arguments) -> None:
    """[SUITE...]  run the public test suites; see --help"""
    call_python(python_programs(), compile_targets(["sheafdb"]), "-m", "conformance", *arguments)


def fuzz(seconds: Arguments) -> None:
    """[SECONDS]  fuzz the parser and the binder, for a minute by default"""
    call("python", "fuzz/run.py", compile_targets(["sheaf_session"]), seconds[0] if seconds else "60")


def python(arguments: Arguments) -> None:
    """[ARG...]  run Python with the built sheafdb and the test packages"""
    call_python(python_programs(), compile_targets(PYTHON_TARGETS), *arguments)


def make_archive() -> Path:
    directory = compile_targets(["shell", "server", "sheaf_flight", "sheaf_shared"])
    version = (directory / "package" / "version").read_text()
    archive = ROOT / "dist" / f"sheaf-{version}-linux-x86_64.tar.gz"
    call("python", "tools/archive.py", directory, archive)
    return archive


def package(_: Arguments) -> None:
    """make an archive of the programs and the C++ library in dist"""
    print(os.path.relpath(make_archive()))


def check_packages(_: Arguments) -> None:
    """use the archive, a wheel and pip install git+file:// outside the checkout"""
    check_package.check_all(make_archive())


def format_files(files: Arguments) -> None:
    """[FILE...]  format C++ and Python in place"""
    paths = [os.path.abspath(file) for file in files] or [*cpp_files(), str(ROOT)]
    if cpp := [path for path in paths if path.endswith((".h", ".cpp"))]:
        call("clang-format", "-i", *cpp)
    if others := [path for path in paths if path.endswith((".py", ".pyi")) or os.path.isdir(path)]:
        call(python_programs() / "ruff", "check", "--quiet", "--select", "I", "--fix", *others)
        call(python_programs() / "ruff", "format", "--quiet", *others)


def tidy(files: Arguments) -> None:
    """[FILE...]  run clang-tidy on source files and the headers they include"""
    sources = [Path(file).resolve() for file in files or cpp_files() if file.endswith(".cpp")]
    if failed := clang_tidy.check(sources, compile_targets(["build.ninja"]), int(JOBS)):
        sys.exit(f"clang-tidy: {failed} of {len(sources)} files have findings")


def lint(_: Arguments) -> None:
    """check formatting, lint rules and types"""
    programs = python_programs()
    call("clang-format", "--dry-run", "--Werror", *cpp_files())
    call(programs / "ruff", "format", "--check")
    call(programs / "ruff", "check")
    call(programs / "mypy")
    tidy([])


def run(command: Arguments) -> None:
    """COMMAND...  run a command with the toolchain on PATH"""
    call(*(command or ["bash"]), cwd=None)


COMMANDS: dict[str, Callable[[Arguments], None]] = {
    "demo": demo,
    "build": build,
    "test": test,
    "sanitize": sanitize,
    "crash": crash,
    "conformance": conformance,
    "fuzz": fuzz,
    "bench": bench,
    "python": python,
    "package": package,
    "check-package": check_packages,
    "format": format_files,
    "lint": lint,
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
        print(f"./dev: {Path(failure.cmd[0]).name} failed with status {failure.returncode}", file=sys.stderr)
        return failure.returncode
    except OSError as error:
        print(f"./dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
