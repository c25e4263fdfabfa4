"""Loads and queries the demo graph through each way of installing Sheaf, outside the checkout and the toolchain."""

from __future__ import annotations

import contextlib
import os
import pty
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from toolchain import CACHE, ROOT

SCRIPT = """
COPY NODES Person FROM 'people.csv' KEY id;
COPY EDGES KNOWS FROM 'knows.csv' SOURCE Person(src) DESTINATION Person(dst);
MATCH (:Person {name: 'Ada'})-[:KNOWS]-(friend) RETURN friend.name AS name ORDER BY name
"""
FRIENDS = ["Bashir", "Chiara", "Farah"]
# Both builds of Arrow do real work: Sheaf's writes Parquet, and pyarrow's reads it.
PYTHON_PROGRAM = """
import sys, {imports}
with sheafdb.connect(*sys.argv[2:]) as db:
    friends = db.execute(sys.argv[1]).to_arrow()
with sheafdb.connect() as db:
    db.execute("COPY (FOR r IN read($t) RETURN r.name AS name) TO 'friends.parquet'", dict(t=friends))
print(*pyarrow.parquet.read_table("friends.parquet")["name"].to_pylist(), sep="\\n")
"""
SOME_LICENCES = ("THIRD-PARTY.txt", "cytoscape/LICENSE", "libarrow/LICENSE.txt", "libstdcxx/COPYING3")
SEARCH_PATHS = ("CMAKE_", "CONDA", "CXX", "LD_", "PYTHON")


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(f"check-package: {complaint}")


class Outside:
    """A folder with the demo's data, and an environment that names neither the checkout nor the toolchain."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        shutil.copytree(ROOT / "examples" / "demo", folder, dirs_exist_ok=True)
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith(SEARCH_PATHS)}
        path = (entry for entry in os.get_exec_path() if not entry.startswith((str(CACHE), str(ROOT))))
        self._variables |= {"PATH": os.pathsep.join(path), "SHEAF_TOKEN": secrets.token_hex(16)}

    def run(self, *command: str | Path) -> None:
        subprocess.run(command, check=True, cwd=self.folder, env=self._variables)

    @contextlib.contextmanager
    def _start(self, *command: str | Path) -> Iterator[subprocess.Popen[str]]:
        """Also checks in the loader's log that the program took no library from the toolchain or the checkout."""
        with tempfile.TemporaryDirectory() as logs:
            variables = self._variables | {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{logs}/log"}
            with subprocess.Popen(command, cwd=self.folder, env=variables, stdout=subprocess.PIPE, text=True) as child:
                yield child
            require(child.returncode == 0, f"{command[0]} failed with status {child.returncode}")
            searched = "".join(log.read_text() for log in Path(logs).iterdir())
        require("libarrow" in searched, f"the loader kept no log of {command[0]}")
        for place in (CACHE, ROOT):
            require(f"{place}/" not in searched, f"{command[0]} sought libraries in {place}")

    def expect_friends(self, title: str, *command: str | Path) -> None:
        with self._start(*command) as child:
            lines = child.communicate()[0].splitlines()
        require(lines[-len(FRIENDS) :] == FRIENDS, f"{title} printed {lines}")
        print(f"ok: {title}", flush=True)

    def expect_editing(self, title: str, shell: Path) -> None:
        """The prompt complains if it finds no description of the terminal."""
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b".quit\n")
        variables = self._variables | {"TERM": "xterm", "HOME": str(self.folder)}
        subprocess.run([shell], check=True, env=variables, stdin=terminal, stdout=terminal, stderr=terminal, timeout=60)
        os.close(terminal)
        shown = b""
        with open(keyboard, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while more := screen.read(4096):
                shown += more
        require(b"sheaf>" in shown and b"termcap" not in shown, f"{title} showed {shown!r}")
        print(f"ok: {title}", flush=True)

    @contextlib.contextmanager
    def server(self, programs: Path) -> Iterator[str]:
        """Gives the URL of a server on loopback, with an empty database."""
        with self._start(programs / "sheaf-server", "--port", "0", "--allow", self.folder) as child:
            try:
                urls = (line.split()[-1] for line in child.stdout or () if line.startswith("listening on"))
                url = next(urls, "")
                require(bool(url), "sheaf-server did not start")
                yield url
            finally:
                child.terminate()


def check_licences(folder: Path) -> None:
    for name in SOME_LICENCES:
        require((folder / name).is_file(), f"{folder} lacks {name}")


def check_programs(outside: Outside, title: str, programs: Path) -> None:
    arguments = ("--format", "csv", "-c", SCRIPT)
    outside.expect_friends(f"{title}, shell", programs / "sheaf", f"{title}.sheaf", *arguments)
    outside.expect_editing(f"{title}, prompt", programs / "sheaf")
    with outside.server(programs) as url:
        outside.expect_friends(f"{title}, shell and server", programs / "sheaf", url, *arguments)


def check_archive(outside: Outside, archive: Path) -> None:
    root = outside.folder / "unpacked here"
    root.mkdir()
    outside.run("tar", "-xf", archive, "--strip-components=1", "-C", root)
    check_licences(root / "licenses")
    check_programs(outside, "archive", root / "bin")

    project = shutil.copytree(ROOT / "examples" / "cpp", outside.folder / "cpp")
    outside.run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={root}")
    outside.run("cmake", "--build", project / "build")
    outside.expect_friends("find_package", project / "build" / "friends", "cpp.sheaf")
    with outside.server(root / "bin") as url:
        outside.expect_friends("find_package and server", project / "build" / "friends", url)


def new_venv(outside: Outside, name: str) -> Path:
    outside.run(sys.executable, "-m", "venv", name)
    return outside.folder / name / "bin"


def check_installed(outside: Outside, title: str, programs: Path) -> None:
    (metadata,) = programs.parent.glob("lib/*/site-packages/sheafdb-*.dist-info")
    check_licences(metadata / "licenses")
    for imports in ("sheafdb, pyarrow.parquet", "pyarrow.parquet, sheafdb"):
        python = (programs / "python", "-c", PYTHON_PROGRAM.format(imports=imports), SCRIPT)
        outside.expect_friends(f"{title}, import {imports}", *python)
        with outside.server(programs) as url:
            outside.expect_friends(f"{title}, import {imports}, and server", *python, url)
    check_programs(outside, title, programs)


def check_wheel(outside: Outside) -> None:
    programs, wheels = new_venv(outside, "wheel"), outside.folder / "wheels"
    outside.run(programs / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", wheels, ROOT)
    (wheel,) = wheels.iterdir()
    outside.run(programs / "pip", "install", "--quiet", wheel)
    check_installed(outside, "wheel", programs)


def check_git(outside: Outside) -> None:
    """This builds the last commit, and not the working tree."""
    programs = new_venv(outside, "git")
    outside.run(programs / "pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
    check_installed(outside, "git", programs)


def check_all(archive: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="sheaf-check-") as folder:
        outside = Outside(Path(folder))
        check_archive(outside, archive)
        check_wheel(outside)
        check_git(outside)
