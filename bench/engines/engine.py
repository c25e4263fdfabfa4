"""What the benchmark needs from an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from bench.workload import Query

Parameters = Mapping[str, int | str | date]
Statement = Callable[[Parameters], pa.Table]


class Engine(ABC):
    """An open database. The working directory is the data set's, so files go by their bare names."""

    package: ClassVar[str]
    dialect: ClassVar[str]
    only_format: ClassVar[str | None] = None

    @abstractmethod
    def __init__(self, path: Path, threads: int) -> None: ...

    @classmethod
    def forms(cls, query: Query) -> list[str]:
        return query.forms.get(cls.package, query.forms[cls.dialect])

    @classmethod
    def call_styles(cls, query: Query) -> tuple[str, ...]:
        """The ways of calling the engine that are worth trying for this query."""
        return ("execute",)

    @abstractmethod
    def load(self, file_format: str) -> None:
        """Loads each file into one table. This is what load time and disk size measure."""

    @abstractmethod
    def tune(self) -> None:
        """Adds redundant tables and indexes that make queries faster, at no charge."""

    @abstractmethod
    def prepare(self, text: str, call_style: str) -> Statement: ...

    @abstractmethod
    def close(self) -> None: ...
