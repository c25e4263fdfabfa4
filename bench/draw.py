"""Seeded random columns: skewed choices, times, names and text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

SYLLABLES = [onset + vowel for onset in "bdfghjklmnprstvz" for vowel in "aeiou"] + ["an", "el", "or", "ré", "mü"]
DAY_MS = 86_400_000


def zipf(count: int, exponent: float) -> Floats:
    """Weights that fall with rank."""
    return np.arange(1, count + 1, dtype=np.float64) ** -exponent


def sparse_keys(first: int, count: int) -> Ints:
    """Scatters consecutive numbers over 62 bits. Each step is a bijection, so the keys are distinct."""
    keys = np.arange(first, first + count, dtype=np.uint64)
    for odd in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        keys = (keys * np.uint64(odd)) & np.uint64(2**62 - 1)
        keys ^= keys >> np.uint64(31)
    return keys.astype(np.int64)


def concatenate(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def as_text(numbers: Ints) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


class Draw:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float, count: int) -> Flags:
        return self.rng.random(count) < probability

    def heavy_tail(self, count: int, shape: float, cap: float) -> Floats:
        """Power-law weights with a mean near 1, none above `cap`."""
        return np.minimum(0.1 + 0.9 * (shape - 1) * self.rng.pareto(shape, count), cap)

    def rows(self, weights: Floats, count: int) -> Ints:
        """Row numbers, drawn with replacement in proportion to `weights`."""
        repeats = self.rng.multinomial(count, weights / weights.sum())
        return self.rng.permutation(np.repeat(np.arange(len(weights)), repeats))

    def values(self, pool: Sequence[str], exponent: float, count: int) -> pa.Array:
        """Strings from `pool`, the earlier ones more often."""
        return pa.array(pool).take(self.rows(zipf(len(pool), exponent), count))

    def neighbors(self, sources: Ints, targets: Ints, of: Ints, share: float, otherwise: Ints) -> Ints:
        """For `share` of the nodes in `of`, the target of one of its edges; for the rest, the row of `otherwise`."""
        degrees = np.bincount(sources, minlength=of.max() + 1)
        chosen = self.chance(share, len(of)) & (degrees[of] > 0)
        nodes = of[chosen]
        positions = (degrees.cumsum() - degrees)[nodes] + self.rng.integers(degrees[nodes])
        result = otherwise.copy()
        result[chosen] = targets[np.argsort(sources, kind="stable")][positions]
        return result

    def soon_after(self, times: Ints, mean_days: float) -> Ints:
        return times + 1 + self.rng.exponential(mean_days * DAY_MS, len(times)).astype(np.int64)

    def words(self, count: int, first: Sequence[str] = ()) -> list[str]:
        """Distinct words: those in `first`, then invented ones."""
        found = dict.fromkeys(first)
        while len(found) < count:
            found["".join(SYLLABLES[i] for i in self.rng.integers(len(SYLLABLES), size=self.rng.integers(2, 5)))] = None
        return list(found)

    def names(self, count: int, first: Sequence[str] = ()) -> list[str]:
        return [word.title() for word in self.words(count, first)]

    def sentences(self, vocabulary: Sequence[str], word_counts: Ints) -> pa.Array:
        offsets = np.concatenate([[0], word_counts.cumsum()]).astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self.values(vocabulary, 1.0, offsets[-1])), " ")

    def addresses(self, count: int) -> pa.Array:
        return pc.binary_join_element_wise(*(as_text(self.rng.integers(1, 224, count)) for _ in range(4)), ".")
