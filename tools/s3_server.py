"""Installs the S3 server that the tests start, in a cached prefix of its own. As a script, prints its path."""

from __future__ import annotations

from pathlib import Path

import toolchain

PACKAGE = "minio-server=2025.01.20.14.49.07"


def ensure_program() -> Path:
    return toolchain.ensure_package("s3-server", PACKAGE) / "bin" / "minio"


if __name__ == "__main__":
    print(ensure_program())
