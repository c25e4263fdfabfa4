"""PROFILE's counters show that terms are made for surviving rows only, and that a LIMIT stops the decoding."""

import numpy as np
import pytest

from conformance import mapped
from test_lake_faults import PREFIXES, Lake, columns, reference

SALES, SHOPS = 1_000_000, 1000
JOIN = '?s :amount ?amount ; :shop ?shop . ?shop :city "city 7"'
SURVIVORS = SALES // 100


@pytest.fixture
def lake(db, tmp_path):
    lake, ids = Lake(db, tmp_path), np.arange(SALES)
    lake.add(
        "sales",
        {"id": ids, "shop": ids % SHOPS, "amount": ids * 3},
        'rr:subjectMap [ rr:template "http://ex/sale/{id}" ]',
        columns("amount"),
        reference(":shop", "shops", "shop", "id"),
        row_group_size=20_000,
    )
    shops = {"id": range(SHOPS), "city": [f"city {shop % 100}" for shop in range(SHOPS)]}
    lake.add("shops", shops, 'rr:subjectMap [ rr:template "http://ex/shop/{id}" ]', columns("city")).create()
    return lake


def counter(profile, name, about=""):
    counts = [line[4] for line in profile if line[1].strip() == name and about in (line[2] or "")]
    assert counts, f"no {name} in {profile}"
    return sum(counts)


def profile(lake, query):
    return lake.db.sparql(f"PROFILE {PREFIXES}{query}").fetchall()


def test_terms_are_minted_for_survivors_only(lake):
    query = f"SELECT ?s ?amount {{ {JOIN} }}"
    assert len(lake.rows(query)) == SURVIVORS
    assert counter(profile(lake, query), "Mint") == SURVIVORS
    assert counter(profile(lake, f"{query} ORDER BY DESC(?amount) LIMIT 5"), "Mint") == 5


def test_an_aggregate_mints_a_term_for_each_group(lake):
    assert counter(profile(lake, f"SELECT ?shop (SUM(?amount) AS ?total) {{ {JOIN} }} GROUP BY ?shop"), "Mint") == 10


def test_a_limit_stops_the_decoding_in_sparql(lake):
    lines = profile(lake, f"SELECT ?s ?amount {{ {JOIN} }} LIMIT 10")
    assert counter(lines, "Decoded", "sales") < SALES / 4
    assert counter(lines, "Mint") == 10


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (s:Sale)-[:SOLD_IN]->(:Shop {city: 'city 7'}) RETURN s.amount LIMIT 10",
        "MATCH (s:Sale) WHERE s.amount >= 2999000 RETURN s.id",
        "MATCH (s:Sale) RETURN s.id, s.amount AS amount ORDER BY amount LIMIT 10",
    ],
)
def test_gql_decodes_few_rows(lake, query):
    sales, shops = (mapped.quoted(lake.folder / f"{name}.parquet") for name in ("sales", "shops"))
    lake.db.execute(
        f"CREATE VIRTUAL GRAPH d {{ NODES Sale FROM {sales} KEY id, NODES Shop FROM {shops} KEY id,"
        f" EDGES SOLD_IN FROM {sales} SOURCE Sale(id) DESTINATION Shop(shop) }}; SESSION SET GRAPH d"
    )
    assert counter(lake.db.execute(f"PROFILE {query}").fetchall(), "Decoded", "sales") < SALES / 4
