"""Starts sheaf-server, for benchmarks and tests, on free ports of loopback."""

import os
import re
import secrets
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

PROGRAM = Path(os.environ.get("SHEAF_SHELL", "build/release/bin/sheaf")).resolve().with_name("sheaf-server")


def environment(**variables: str | None) -> dict[str, str]:
    """The caller's environment without its tokens and cloud credentials. A variable of None is left out."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SHEAF_", "AWS_"))}
    return {name: value for name, value in {**inherited, **variables}.items() if value is not None}


def wait_until(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Server:
    """A running server. `database` may be None, `http` adds the HTTP port, and `env` adds or overrides variables."""

    def __init__(
        self,
        database: str | Path | None = None,
        *options: object,
        http: bool = False,
        port: int = 0,
        env: Mapping[str, str | None] | None = None,
        cwd: Path | None = None,
    ) -> None:
        variables = {"SHEAF_TOKEN": secrets.token_hex(16), "SHEAF_READ_TOKEN": secrets.token_hex(16), **(env or {})}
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
        self.token = variables["SHEAF_TOKEN"] or self._printed("token:")
        self.read_token = variables["SHEAF_READ_TOKEN"]

    def _printed(self, start: str) -> str:
        found = re.search(rf"^{start} (\S+)\n", self.output(), re.MULTILINE)
        return found[1] if found else ""

    def output(self) -> str:
        """All that it has printed."""
        return os.pread(self._output.fileno(), 1 << 24, 0).decode(errors="replace")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Returns the exit code."""
        self.process.send_signal(how)
        try:
            return self.process.wait(timeout=20)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """Fails unless the server shuts down cleanly, or has been killed."""
        with self._output:
            code = self.stop()
            assert failure or code in (0, -signal.SIGKILL), f"exit code {code}\n{self.output()}"


def query_process(storage: Server, *options: object, token: str | None = None) -> Server:
    """It takes the service's full token from its own clients, and shows the service that or `token`."""
    variables = {"SHEAF_TOKEN": storage.token, "SHEAF_STORAGE_TOKEN": token or storage.token}
    return Server(None, "--role", "query", "--storage", storage.url, *options, env=variables)
