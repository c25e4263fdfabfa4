"""Installs conda-forge packages with py-rattler. Usage: conda_install.py PREFIX PACKAGE_CACHE SPEC..."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, cache: Path, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
