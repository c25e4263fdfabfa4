"""Seeded values for a query's parameters, drawn from the graph. A value that is common there is drawn more often."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.dataset import Dataset
from bench.engines.engine import Parameters
from bench.workload import Query

PERIOD = timedelta(days=30)
BIRTHDAY_SPAN = timedelta(days=60)


class Sampler:
    def __init__(self, dataset: Dataset, count: int) -> None:
        self._dataset = dataset
        self._count = count

    def _some(self, values: pa.Array | pa.ChunkedArray, stream: int = 0) -> list[Any]:
        """The same stream picks the same rows, which keeps the two ends of a period together."""
        random = np.random.default_rng([self._dataset.seed, stream])
        return list(values.take(random.choice(len(values), self._count, replace=len(values) < self._count)).to_pylist())

    def values(self, table: str, column: str, stream: int = 0) -> list[Any]:
        return self._some(self._dataset.column(table, column), stream)

    def persons(self, half: int) -> list[Any]:
        """Any who have a friend, all equally likely. The two halves have nobody in common."""
        keys = np.unique(self._dataset.column("Person_KNOWS_Person", "src").to_numpy())
        shuffled = np.random.default_rng(self._dataset.seed).permutation(keys)
        return list(np.resize(np.array_split(shuffled, 2)[half], self._count).tolist())

    def messages(self) -> list[Any]:
        posts, comments = (self._dataset.column(table, "id") for table in ("Post", "Comment"))
        return self._some(pa.chunked_array([*posts.chunks, *comments.chunks]))

    def days(self) -> list[Any]:
        return [datetime.combine(moment, time()) for moment in self.values("Post", "creationDate", 3)]

    def names(self, edges: str) -> list[Any]:
        """Those of the destinations of some edges."""
        table = edges.split("_")[-1]
        keys, names = (self._dataset.column(table, column).to_pylist() for column in ("id", "name"))
        name_of = dict(zip(keys, names, strict=True))
        return [name_of[key] for key in self.values(edges, "dst", 4)]

    def country_pairs(self) -> list[Any]:
        """Two different countries each, in proportion to their posts."""
        counts = pc.value_counts(self._dataset.column("Post_IS_LOCATED_IN_Country", "dst").sort())
        rows = pc.index_in(counts.field("values"), self._dataset.column("Country", "id").combine_chunks())
        names = self._dataset.column("Country", "name").take(rows).to_pylist()
        posts = counts.field("counts").to_numpy()
        random = np.random.default_rng(self._dataset.seed)
        return [random.choice(names, 2, replace=False, p=posts / posts.sum()).tolist() for _ in range(self._count)]


DRAWS: dict[str, Callable[[Sampler], list[Any]]] = {
    "personId": lambda sampler: sampler.persons(0),
    "person1Id": lambda sampler: sampler.persons(0),
    "person2Id": lambda sampler: sampler.persons(1),
    "messageId": Sampler.messages,
    "firstName": lambda sampler: sampler.values("Person", "firstName"),
    "month": lambda sampler: [birthday.month for birthday in sampler.values("Person", "birthday")],
    "firstBirthday": lambda sampler: sampler.values("Person", "birthday"),
    "lastBirthday": lambda sampler: [birthday + BIRTHDAY_SPAN for birthday in sampler.values("Person", "birthday")],
    "workFromYear": lambda sampler: sampler.values("Person_WORK_AT_Company", "workFrom"),
    "minDate": Sampler.days,
    "maxDate": Sampler.days,
    "startDate": Sampler.days,
    "endDate": lambda sampler: [day + PERIOD for day in sampler.days()],
    "countryName": lambda sampler: sampler.names("Post_IS_LOCATED_IN_Country"),
    "countryXName": lambda sampler: [pair[0] for pair in sampler.country_pairs()],
    "countryYName": lambda sampler: [pair[1] for pair in sampler.country_pairs()],
    "tagName": lambda sampler: sampler.names("Post_HAS_TAG_Tag"),
    "tagClassName": lambda sampler: sampler.names("TagClass_IS_SUBCLASS_OF_TagClass"),
}


def draw_calls(dataset: Dataset, query: Query) -> list[Parameters]:
    sampler = Sampler(dataset, query.calls)
    if query.keys:
        return [{"id": key} for key in sampler.values(query.keys, "id")]
    columns = {name: DRAWS[name](sampler) for name in query.parameters}
    return [{name: values[call] for name, values in columns.items()} for call in range(query.calls)]
