"""Compiles and runs bare_flight.cpp."""

import contextlib
import os
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.flight

SOURCE = Path(__file__).with_name("bare_flight.cpp")


def compiled(directory: Path) -> Path:
    """With the toolchain that ./dev names."""
    prefix = os.environ["CMAKE_PREFIX_PATH"]
    program = directory / f"bare-flight-{zlib.crc32(SOURCE.read_bytes() + prefix.encode()):08x}"
    if not program.exists():
        flags = ["-std=c++23", "-O2", "-isystem", f"{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        subprocess.run([os.environ["CXX"], *flags, SOURCE, "-larrow_flight", "-larrow", "-o", program], check=True)
    return program


@contextlib.contextmanager
def bare_fetch(directory: Path, table: pa.Table) -> Iterator[Callable[[], pa.Table]]:
    """A function that fetches the table's batches, as they are, from a bare server."""
    file = directory / "batches.arrow"
    with pa.ipc.new_file(str(file), table.schema) as writer:
        writer.write_table(table)
    with subprocess.Popen([compiled(directory), file], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            port = int(process.stdout.readline())
            file.unlink()
            ticket = pyarrow.flight.Ticket(str(file))
            with pyarrow.flight.connect(f"grpc://127.0.0.1:{port}") as client:
                yield lambda: client.do_get(ticket).read_all()
        finally:
            process.kill()
