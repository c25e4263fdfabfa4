"""Joins over Parquet and Iceberg tables that are not loaded: ./dev bench --lake."""

# pyiceberg's catalog needs it, and it needs the toolchain's C++ library. Once pyarrow has loaded the system's, which
# may be older, it cannot be imported.
import sqlite3  # noqa: F401
