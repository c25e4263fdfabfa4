# pyiceberg needs it. It cannot be loaded after pyarrow, which brings in the system's older C++ library.
import sqlite3  # noqa: F401

import pyarrow as pa
import pytest

import sheafdb


@pytest.fixture
def db():
    with sheafdb.connect(threads=2) as connection:
        yield connection


@pytest.fixture
def social(db):
    people = pa.table({"id": [1, 2, 3], "name": ["Ada", "Bo", "Čeněk"], "age": [36, None, 51]})
    knows = pa.table({"src": [1, 1, 2], "dst": [2, 3, 3], "since": [2001, 2002, 2003]})
    db.execute("COPY NODES Person FROM $t KEY id", {"t": people})
    db.execute("COPY EDGES KNOWS FROM $t SOURCE Person(src) DESTINATION Person(dst)", {"t": knows})
    return db


@pytest.fixture
def endless_query():
    """Needs no data and little memory, and would take days."""
    numbers = list(range(300))
    loops = " ".join(f"FOR {name} IN {numbers}" for name in "abcdef")
    return f"{loops} FILTER a * b + c * d + e * f = -1 RETURN count(*) AS n"
