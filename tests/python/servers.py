"""What tests of servers share."""

import subprocess

from bench.server.process import PROGRAM, Server, environment, query_process, wait_until

__all__ = ["PROGRAM", "Server", "environment", "make_certificate", "query_process", "wait_until"]


def make_certificate(folder):
    """The paths of a self-signed certificate for loopback, and of its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -days 1"
    names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-addext", names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key
