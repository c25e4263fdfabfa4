"""Tables large enough for lazy indexes, pruned joins and partial reads give the answers of DuckDB's SQL."""

import random
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from conformance import mapped
from random_lake import seeds
from test_lake_faults import Lake, columns, reference

SALES, SHOPS = 200_000, 70_000
JOIN = "FROM sales JOIN shops ON shop = shops.id"
GQL = "MATCH (s:Sale)-[:SOLD_IN]->(p:Shop)"
SPARQL = "?s :amount ?amount ; :shop ?p . ?p :city ?city"


def random_keys(rng, count):
    """Distinct, and consecutive, increasing, in no order, or in runs that overlap."""
    keys = np.arange(count) * rng.choice([1, 3, 1 << 33]) - rng.choice([0, 1000])
    return [keys, keys, rng.permutation(keys), np.concatenate([keys[::2], keys[1::2]])][rng.integers(4)]


def random_tables(rng):
    shop_keys = random_keys(rng, SHOPS)
    references = rng.choice(np.concatenate([shop_keys, shop_keys[:5000] + 1]), SALES)
    references = np.sort(references) if rng.random() < 0.5 else references
    as_text = rng.random() < 0.25

    def keys(values, mask=None):
        return pa.array(values, mask=mask).cast(pa.string() if as_text else pa.int64())

    sales = {
        "id": random_keys(rng, SALES),
        "shop": keys(references, rng.random(SALES) < rng.choice([0, 0.1])),
        "amount": np.arange(SALES) if rng.random() < 0.5 else rng.integers(SALES, size=SALES),
    }
    return pa.table(sales), pa.table({"id": keys(shop_keys), "city": np.arange(SHOPS) // rng.choice([3, 500])})


def random_queries(rng):
    """Each in SQL, GQL and SPARQL."""
    city, low = rng.randrange(140), rng.randrange(SALES)
    for condition in (f"{{city}} = {city}", f"{{amount}} >= {low} AND {{amount}} < {low + 300}", "{city} < 20"):
        sql = f"{JOIN} WHERE " + condition.format(city="city", amount="amount")
        gql = f"{GQL} WHERE " + condition.format(city="p.city", amount="s.amount")
        sparql = f"{{ {SPARQL} FILTER ({condition.format(city='?city', amount='?amount').replace('AND', '&&')}) }}"
        yield f"SELECT amount, city {sql}", f"{gql} RETURN s.amount, p.city", f"SELECT ?amount ?city {sparql}"
        yield (
            f"SELECT city, count(*), sum(amount) {sql} GROUP BY city",
            f"{gql} RETURN p.city, count(*), sum(s.amount)",
            f"SELECT ?city (COUNT(*) AS ?n) (SUM(?amount) AS ?total) {sparql} GROUP BY ?city",
        )
        yield (
            f"SELECT amount {sql} ORDER BY amount DESC LIMIT 7",
            f"{gql} RETURN s.amount AS amount ORDER BY amount DESC LIMIT 7",
            f"SELECT ?amount {sparql} ORDER BY DESC(?amount) LIMIT 7",
        )


@pytest.mark.parametrize("seed", seeds(4))
def test_large_tables_agree_with_sql(db, tmp_path, seed):
    rng, lake = random.Random(seed), Lake(db, tmp_path)
    sales, shops = random_tables(np.random.default_rng(seed))
    # Repeated rows add no triples. They come last, where a partial read does not see them.
    repeats = seed % 2 == 1
    layout = {"row_group_size": rng.choice([9000, 1 << 20]), "write_page_index": rng.random() < 0.5}
    for name, table, maps in (
        ("sales", sales, [columns("amount"), reference(":shop", "shops", "shop", "id")]),
        ("shops", shops, [columns("city")]),
    ):
        subject = f'rr:subjectMap [ rr:template "http://ex/{name}/{{id}}" ]'
        lake.add(name, pa.concat_tables([table, table[::7]]) if repeats else table, subject, *maps, **layout)
    lake.create()
    files = [mapped.quoted(tmp_path / f"{name}.parquet") for name in ("sales", "shops")]
    db.execute(
        f"CREATE VIRTUAL GRAPH d {{ NODES Sale FROM {files[0]} KEY id, NODES Shop FROM {files[1]} KEY id, EDGES SOLD_IN"
        f" FROM {files[0]} SOURCE Sale(id) DESTINATION Shop(shop) }}" + " DUPLICATE KEYS KEEP MIN" * repeats
    )
    queries = list(random_queries(rng))
    rng.shuffle(queries)  # Plans depend on the indexes that earlier queries left.
    with duckdb.connect(config={"threads": 1}) as peer:
        peer.register("sales", sales)
        peer.register("shops", shops)
        for sql, gql, sparql in queries:
            expected = Counter(peer.execute(sql).fetchall())
            for run, text in ((lambda text: db.execute(f"USE d {text}").fetchall(), gql), (lake.rows, sparql)):
                if "LIMIT" not in text:
                    some = run(f"{text} LIMIT 200")
                    assert len(some) == min(200, expected.total()) and Counter(some) <= expected, text
                assert Counter(run(text)) == expected, text
