"""Gathers the licences of all that ships with Sheaf. Usage: licenses.py BUNDLED_LIBRARY_DIRECTORY DESTINATION

Runs in the toolchain's Python.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import console_assets
from bundle import PRIVATE_PREFIX

TOOLCHAIN = Path(sys.prefix)
# Packages whose code is in the binaries themselves. Every other is found from its shared library.
COMPILED_IN = ("cpp-httplib", "fast_float", "libboost-headers", "libgcc", "nanobind", "nlohmann_json")
INDEX_HEAD = """\
Sheaf ships with the following. The folder of each name holds its licence. All but Cytoscape.js are builds of
conda-forge, whose recipe names the exact source. Shared libraries are separate files in _libs, and can be replaced.
Their names and the paths in them are changed, and their symbols are stripped and none is marked unique.

"""

Package = dict[str, Any]


def _info(package: Package) -> Path:
    return Path(package["extracted_package_dir"], "info")


def _copy_licence(package: Package, installed: dict[str, Package], folder: Path) -> None:
    if "GCC-exception" in package["license"]:
        # GCC's packages have only the exception, and not the licence that it amends.
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(TOOLCHAIN / "share" / "licenses" / "libstdc++" / "RUNTIME.LIBRARY.EXCEPTION", folder)
        shutil.copy(_info(installed["binutils_impl_linux-64"]) / "licenses" / "COPYING3", folder)
    else:
        shutil.copytree(_info(package) / "licenses", folder, dirs_exist_ok=True)


def _describe(package: Package) -> str:
    about = json.loads((_info(package) / "about.json").read_text())
    places = {"home": about.get("home"), "recipe": about.get("extra", {}).get("remote_url")}
    lines = [f"{package['name']} {package['version']} ({package['build']}): {package['license']}"]
    return "\n".join([*lines, *(f"  {kind}: {place}" for kind, place in places.items() if place)])


def gather(libraries: Path, destination: Path) -> None:
    """Fails if a library belongs to no package, or a package has no licence."""
    packages = [json.loads(path.read_text()) for path in (TOOLCHAIN / "conda-meta").glob("*.json")]
    installed = {package["name"]: package for package in packages}
    owners = {file: package["name"] for package in packages for file in package["files"]}
    bundled = {owners[f"lib/{PRIVATE_PREFIX.sub('', library.name)}"] for library in libraries.iterdir()}

    entries = []
    for name in sorted({*bundled, *COMPILED_IN}):
        _copy_licence(installed[name], installed, destination / name)
        entries.append(_describe(installed[name]))

    # The script starts with its licence, in a comment.
    comment = console_assets.assets()["cytoscape.js"].partition(b"*/")[0]
    (destination / "cytoscape").mkdir(exist_ok=True)
    (destination / "cytoscape" / "LICENSE").write_bytes(comment.removeprefix(b"/*! "))
    entries.append(f"{console_assets.CYTOSCAPE.replace('@', ' ')}: MIT\n  home: https://js.cytoscape.org")
    (destination / "THIRD-PARTY.txt").write_text(INDEX_HEAD + "\n".join(entries) + "\n")


if __name__ == "__main__":
    gather(*map(Path, sys.argv[1:]))
