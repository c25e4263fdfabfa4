"""Short decimals are fixed-point integers and the rest are digits; both kinds must act as one."""

import decimal
import random

import pyarrow as pa
import pytest

EXACT = decimal.Context(prec=100)
EDGES = [0, 1, 10**9, 2**63, 3 * 10**28]  # In units of 10^-9.


def numbers(rng, digits, scale):
    edges = [edge * 10**scale // 10**9 + step for edge in EDGES for step in (-1, 0, 1)]
    units = [unit for unit in edges if unit < 10**digits]
    units += [rng.randrange(10 ** rng.randint(1, digits)) for _ in range(300 - len(units))]
    values = [decimal.Decimal(f"{rng.choice([1, -1]) * unit}e-{scale}") for unit in units]
    rng.shuffle(values)
    return [*values, None]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((11, 2), (9, 0)),
        ((13, 4), (14, 5)),
        ((18, 2), (18, 7)),
        ((12, 6), (12, 6)),
        ((24, 2), (13, 12)),
        ((32, 10), (5, 1)),
    ],
)
def test_against_pythons_decimals(db, left, right):
    rng = random.Random(str(left))
    firsts, seconds = numbers(rng, *left), numbers(rng, *right)
    table = {
        "i": range(301),
        "a": pa.array(firsts, pa.decimal128(*left)),
        "b": pa.array(seconds, pa.decimal128(*right)),
    }
    db.execute("COPY NODES N FROM $t KEY i", {"t": pa.table(table)})
    found = db.execute(
        "MATCH (n) RETURN n.a + n.b, n.a - n.b, n.a * n.b, 1 - n.a, n.a * 3, n.a < n.b, n.a = n.b ORDER BY n.i"
    )
    with decimal.localcontext(EXACT):
        pairs = zip(firsts[:-1], seconds[:-1], strict=True)
        assert found.fetchall() == [(a + b, a - b, a * b, 1 - a, a * 3, a < b, a == b) for a, b in pairs] + [
            (None,) * 7
        ]
        present = sorted(firsts[:-1])
        assert db.execute("MATCH (n) RETURN n.a AS a ORDER BY a").fetchall() == [(a,) for a in [*present, None]]
        totals = db.execute("MATCH (n) RETURN sum(n.a), min(n.a), max(n.a), count(DISTINCT n.a)").fetchall()
        assert totals == [(sum(present), present[0], present[-1], len(set(present)))]
    for value in present[::25]:
        assert db.execute("MATCH (n WHERE n.a = $v) RETURN count(*)", {"v": value}).fetchall() == [
            (present.count(value),)
        ]
