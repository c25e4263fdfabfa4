"""Packs the programs and the C++ library into a relocatable archive. Usage: archive.py BUILD_DIRECTORY FILE.tar.gz

Runs in the toolchain's Python.
"""

from __future__ import annotations

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import licenses
from bundle import Bundle, copy_stripped
from toolchain import ROOT

PROGRAMS = ("sheaf", "sheaf-server")
LIBRARIES = ("libsheaf.so", "libsheaf_flight.so")
# Strings and exceptions cross the C++ API, so a program and the engine must share one runtime.
PUBLIC_LIBRARIES = ("libstdc++.so.6",)


def assemble(build: Path, root: Path) -> None:
    # The binaries find one another in their own folder.
    binaries, package = root / "lib" / "sheaf", root / "lib" / "cmake" / "Sheaf"
    for folder in (binaries, package, root / "bin"):
        folder.mkdir(parents=True)
    bundle = Bundle(Path(sys.prefix) / "lib", binaries / "_libs", PUBLIC_LIBRARIES)
    for name in (*PROGRAMS, *LIBRARIES):
        copy_stripped(build / "bin" / name, binaries / name)
        bundle.relink(binaries / name, "$ORIGIN/_libs")
    for name in PROGRAMS:
        (root / "bin" / name).symlink_to(f"../lib/sheaf/{name}")

    shutil.copytree(ROOT / "include", root / "include")
    shutil.copy(ROOT / "cmake" / "SheafConfig.cmake", package)
    shutil.copy(build / "package" / "SheafConfigVersion.cmake", package)
    shutil.copy(ROOT / "LICENSE", root)
    licenses.gather(binaries / "_libs", root / "licenses")


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(build: Path, archive: Path) -> None:
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        root, unfinished = Path(scratch, archive.name.removesuffix(".tar.gz")), Path(scratch, archive.name)
        assemble(build, root)
        with tarfile.open(unfinished, "w:gz", compresslevel=6) as packed:
            packed.add(root, root.name, filter=_without_owner)
        unfinished.replace(archive)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
