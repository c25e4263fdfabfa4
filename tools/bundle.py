"""Makes a module or program independent of the toolchain. Usage: bundle.py FILE TOOLCHAIN_LIBRARY_DIRECTORY [SOURCE]

With SOURCE, FILE is first made as a copy of it. The toolchain's libraries are copied to _libs beside FILE under private
names, so that they coexist in one process with other builds of themselves, such as the system's libstdc++ and pyarrow's
libarrow.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from elftools.elf.elffile import ELFFile

# A process must have one unwinder, or exceptions cannot cross between libraries.
SHARED_WITH_PROCESS = {"libgcc_s.so.1"}
PRIVATE_PREFIX = re.compile(r"^sheaf[0-9a-f]{6}-")
SYSTEM_TERMINFO = b"/lib/terminfo:/usr/share/terminfo"

SYMBOL_SIZE = 24
SYMBOL_INFO_OFFSET = 4
STB_WEAK = 2
STB_GNU_UNIQUE = 10


def needed_libraries(path: Path) -> list[str]:
    with path.open("rb") as file:
        return [tag.needed for tag in ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")]


def weaken_unique_symbols(path: Path) -> None:
    """The loader shares GNU_UNIQUE symbols across the whole process, whatever their library is called."""
    with path.open("r+b") as file:
        section = ELFFile(file).get_section_by_name(".dynsym")
        symbols = bytearray(section.data())
        for info in range(SYMBOL_INFO_OFFSET, len(symbols), SYMBOL_SIZE):
            if symbols[info] >> 4 == STB_GNU_UNIQUE:
                symbols[info] = STB_WEAK << 4 | symbols[info] & 0xF
        file.seek(section["sh_offset"])
        file.write(symbols)


def copy_stripped(source: Path, copy: Path) -> None:
    shutil.copy(source, copy)
    subprocess.run(["x86_64-conda-linux-gnu-strip", "--strip-unneeded", copy], check=True)


def use_system_terminfo(library: Path, toolchain: Path) -> None:
    """The toolchain's ncurses seeks terminals only where it was installed, and files xterm under 78/ and not x/."""
    changes = {bytes(toolchain / "share" / "terminfo"): SYSTEM_TERMINFO, b"%s/./%02x/%s": b"%s/%c/%s"}
    content = library.read_bytes()
    for old, new in changes.items():
        content = content.replace(old + b"\0", new.ljust(len(old) + 1, b"\0"))
    library.write_bytes(content)


class Bundle:
    """Copies of the libraries of `source` in `destination`. Those in `public` keep their names."""

    def __init__(self, source: Path, destination: Path, public: Collection[str] = ()) -> None:
        self._source = source
        self._public = public
        self._destination = destination
        self._prefix = f"sheaf{hashlib.sha256(bytes(source)).hexdigest()[:6]}-"
        destination.mkdir(exist_ok=True)
        for path in destination.iterdir():
            if not path.name.startswith(self._prefix):
                path.unlink()

    def relink(self, path: Path, rpath: str) -> None:
        """Points `path` at private copies of the toolchain's libraries, making those that are missing."""
        command = ["patchelf", "--force-rpath", "--set-rpath", rpath]
        for name in needed_libraries(path):
            if name not in SHARED_WITH_PROCESS and (self._source / name).exists():
                command += ["--replace-needed", name, self._copy(name)]
        weaken_unique_symbols(path)
        subprocess.run([*command, path], check=True)

    def _copy(self, name: str) -> str:
        copy = self._destination / (name if name in self._public else self._prefix + name)
        if not copy.exists():
            unfinished = self._destination / f"unfinished-{name}"
            copy_stripped(self._source / name, unfinished)
            if name.startswith("libtinfo"):
                use_system_terminfo(unfinished, self._source.parent)
            self.relink(unfinished, "$ORIGIN")
            subprocess.run(["patchelf", "--set-soname", copy.name, unfinished], check=True)
            unfinished.rename(copy)
        return copy.name


def main(file: Path, libraries: Path, source: Path | None = None) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    # A parallel build bundles several files into the one folder.
    fcntl.flock(os.open(file.parent, os.O_RDONLY), fcntl.LOCK_EX)
    if source is not None:
        file.unlink(missing_ok=True)
        copy_stripped(source, file)
    Bundle(libraries, file.parent / "_libs").relink(file, "$ORIGIN/_libs")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
