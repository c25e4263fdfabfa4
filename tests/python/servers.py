"""Starts sheaf-server for a test, on free ports of loopback."""

import os
import re
import secrets
import signal
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = Path(os.environ.get("SHEAF_SHELL", "build/release/bin/sheaf")).resolve().with_name("sheaf-server")


def environment(**variables):
    """The test's environment without its tokens and cloud credentials. A variable of None is left out."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SHEAF_", "AWS_"))}
    return {name: value for name, value in {**inherited, **variables}.items() if value is not None}


class Server:
    """A running server. `database` may be None, `http` adds the HTTP port, and `env` adds or overrides variables."""

    def __init__(self, database=None, *options, http=False, port=0, env=None, cwd=None):
        variables = {"SHEAF_TOKEN": secrets.token_hex(16), "SHEAF_READ_TOKEN": secrets.token_hex(16), **(env or {})}
        self.token, self.read_token = variables["SHEAF_TOKEN"], variables["SHEAF_READ_TOKEN"]
        command = [PROGRAM, *([database] if database else []), "--port", port, *(["--http-port", 0] if http else [])]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(part) for part in [*command, *options]],
            env=environment(**variables),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        try:
            wait_until(lambda: self._printed("listening on") or self.process.poll() is not None)
            self.url = self._printed("listening on")
            assert self.url, self.output()
        except BaseException:
            self.kill()
            raise
        self.port = int(self.url.rpartition(":")[2])
        self.http_url = self._printed("http:")
        self.token = self.token or self._printed("token:")

    def _printed(self, start):
        found = re.search(rf"^{start} (\S+)\n", self.output(), re.MULTILINE)
        return found and found[1]

    def output(self):
        """All that it has printed."""
        return os.pread(self._output.fileno(), 1 << 24, 0).decode(errors="replace")

    def resident_bytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        try:
            return self.process.wait(timeout=20)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """Fails unless the server shuts down cleanly, or the test has killed it."""
        with self._output:
            code = self.stop()
            assert failure or code in (0, -signal.SIGKILL), f"exit code {code}\n{self.output()}"


def make_certificate(folder):
    """The paths of a self-signed certificate for loopback, and of its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -days 1"
    names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-addext", names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
