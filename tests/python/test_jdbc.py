"""The Flight SQL JDBC driver, unmodified."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.server.process import Server

DRIVER = os.environ.get("SHEAF_JDBC_DRIVER")


@pytest.mark.skipif(not DRIVER or not shutil.which("java"), reason="needs Java, and Maven to fetch the driver")
def test_the_driver_writes_reads_and_binds_parameters():
    java = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", DRIVER]
    with Server() as server:
        url = f"jdbc:arrow-flight-sql://127.0.0.1:{server.port}/?useEncryption=false&token={server.token}"
        source = Path(__file__).with_name("JdbcClient.java")
        run = subprocess.run(
            [*java, source], env=os.environ | {"JDBC_URL": url}, capture_output=True, text=True, timeout=120
        )
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines() == [
        "made: 1",
        "found: Ada|1.5",
        "found: it's 3|null",
        "people: 3",
        f"streamed: {500 * sum(range(1001))}",
        "table: Person|NODE",
        "syntax error: true",
    ]
