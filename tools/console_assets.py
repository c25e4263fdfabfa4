"""Gathers the console's files and Cytoscape.js. Usage: console_assets.py embed FILE.cpp | copy FOLDER"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import toolchain

CONSOLE = toolchain.ROOT / "src" / "server" / "console"
CYTOSCAPE = "cytoscape@3.35.1"
CYTOSCAPE_SHA512 = "Eq7vF+RzjDVmUrfm/FpgVHHhnHKEjHLhbLlvbLfsUnDYgQHZ3WoQzMUWPz5F5OCDSBmoobMmL5xGqvrPOmzcAg=="
CYTOSCAPE_FILES = ["package/LICENSE", "package/dist/cytoscape.esm.min.mjs"]
NODE = "nodejs=22"
TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
IMPORT = re.compile(rb' from "\./([\w.-]+)";$', re.MULTILINE)


def _read(package: tarfile.TarFile, member: str) -> bytes:
    content = package.extractfile(member)
    assert content is not None
    return content.read()


def _download(folder: Path) -> None:
    """npm knows the user's registry, proxy and certificates, so it does the fetching. Nothing of the package runs."""
    variables = dict(os.environ)
    if not shutil.which("npm"):
        variables["PATH"] = f"{toolchain.ensure_package('node', NODE) / 'bin'}{os.pathsep}{variables['PATH']}"
    folder.mkdir()
    command = ["npm", "pack", "--ignore-scripts", "--loglevel=error", CYTOSCAPE]
    subprocess.run(command, check=True, cwd=folder, env=variables, stdout=subprocess.DEVNULL)
    (archive,) = folder.glob("*.tgz")
    if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(CYTOSCAPE_SHA512):
        sys.exit(f"{archive} does not have the pinned hash of {CYTOSCAPE}")
    with tarfile.open(archive) as package:
        licence, script = (_read(package, member) for member in CYTOSCAPE_FILES)
    # The licence goes wherever the script does, such as into a saved notebook.
    (folder / "cytoscape.js").write_bytes(b"/*! Cytoscape.js\n\n%b*/\n%b" % (licence, script))
    archive.unlink()


def assets() -> dict[str, bytes]:
    library = toolchain.cached_directory("cytoscape", [CYTOSCAPE_SHA512, *CYTOSCAPE_FILES], _download)
    paths = [*CONSOLE.iterdir(), *library.iterdir()]
    return {path.name: path.read_bytes() for path in sorted(paths) if path.suffix in TYPES}


def _literal(content: bytes) -> str:
    spellings = [chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in range(256)]
    lines = ("".join(spellings[byte] for byte in content[at : at + 2000]) for at in range(0, len(content), 2000))
    return "\n".join(f'"{line}"' for line in lines)


def embed(source: Path) -> None:
    entries = "".join(
        f'Asset{{"{name}", "{TYPES[Path(name).suffix]}", {{{_literal(content)}, {len(content)}}}}},\n'
        for name, content in assets().items()
    )
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(
        '#include "server/console/assets.h"\n\nnamespace sheaf::server::console {\n'
        f"std::span<const Asset> assets() {{\nstatic constexpr Asset all[] = {{\n{entries}}};\nreturn all;\n}}\n}}\n"
    )


def copy(folder: Path) -> None:
    """Writes notebook.js and all that it imports, without the `./`: a notebook has no folder to import from."""
    available = assets()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    wanted = ["notebook.js", "graph.css"]
    for name in wanted:
        wanted.extend({found.decode() for found in IMPORT.findall(available[name])} - set(wanted))
        (folder / name).write_bytes(IMPORT.sub(lambda line: line[0].replace(b'"./', b'"'), available[name]))


if __name__ == "__main__":
    {"embed": embed, "copy": copy}[sys.argv[1]](Path(sys.argv[2]))
