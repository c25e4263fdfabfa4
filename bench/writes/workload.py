"""Accounts that pay each other, the changes made to them, and what each change must leave."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

HUBS = 10
BATCHES = 10

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Case:
    name: str
    edges: bool
    style: str  # "transaction" and "autocommit" insert one row a statement; "upsert" commits each batch.
    goal: float


CASES = (
    Case("insert nodes in a transaction", False, "transaction", 5),
    Case("insert edges in a transaction", True, "transaction", 5),
    Case("insert nodes, autocommit", False, "autocommit", 1),
    Case("insert edges, autocommit", True, "autocommit", 1),
    Case("upsert nodes in batches", False, "upsert", 10),
    Case("upsert edges on hubs in batches", True, "upsert", 10),
)


def key_of(accounts: Numbers) -> Numbers:
    """Distinct, and scattered over 62 bits."""
    return ((accounts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) & np.uint64(2**62 - 1)).astype(np.int64)


class Workload:
    def __init__(self, scale: float, seed: int) -> None:
        self._seed = seed
        self._size = max(int(500_000 * scale), 1000)

    def _random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])

    @staticmethod
    def _accounts(numbers: Numbers, random: np.random.Generator) -> pa.Table:
        balances = random.integers(0, 10**9, len(numbers))
        names = pc.binary_join_element_wise("account holder", pa.array(balances).cast(pa.string()), " ")
        return pa.table({"id": key_of(numbers), "name": names, "balance": balances})

    def _payments(self, pairs: Numbers, random: np.random.Generator) -> pa.Table:
        """A pair is its source times the number of accounts, plus its destination."""
        sources, destinations = np.divmod(pairs, self._size)
        amounts = random.integers(0, 10**9, len(pairs))
        return pa.table({"src": key_of(sources), "dst": key_of(destinations), "amount": amounts})

    @cached_property
    def _hub_pairs(self) -> Numbers:
        """Every pair that starts at a hub, shuffled. The first tenth are edges."""
        return self._random(0).permutation(HUBS * self._size)

    @cached_property
    def accounts(self) -> pa.Table:
        return self._accounts(np.arange(self._size), self._random(1))

    @cached_property
    def payments(self) -> pa.Table:
        random = self._random(2)
        others = np.unique(random.integers(HUBS * self._size, self._size**2, 3 * self._size))
        return self._payments(random.permutation(np.concatenate([self._hub_pairs[: self._size], others])), random)

    def write_files(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        pq.write_table(self.accounts, directory / "accounts.parquet")
        pq.write_table(self.payments, directory / "payments.parquet")

    def changes(self, case: Case) -> list[pa.Table]:
        """The batches of an upsert, in which half of the keys exist and none repeats, or else the rows to insert."""
        random = self._random(3)
        size = self._size
        if case.style == "upsert":
            half = size // 10
            numbers = random.permutation(np.concatenate([random.choice(size, half, False), size + np.arange(half)]))
            rows = self._payments(self._hub_pairs[numbers], random) if case.edges else self._accounts(numbers, random)
            step = -(-len(rows) // BATCHES)
            return [rows.take(np.arange(first, min(first + step, len(rows)))) for first in range(0, len(rows), step)]
        count = max(size // 25, 1000) if case.style == "transaction" else max(size // 1000, 100)
        if case.edges:
            return [self._payments(random.integers(0, size**2, count), random)]
        return [self._accounts(size + np.arange(count), random)]

    def outcome(self, case: Case) -> pa.Table:
        """All accounts or all payments after the changes."""
        before = self.payments if case.edges else self.accounts
        changes = pa.concat_tables(self.changes(case))
        if case.style == "upsert":
            before = before.join(changes, ["src", "dst"] if case.edges else ["id"], join_type="left anti")
        return pa.concat_tables([before, changes])
