"""Published answers on public graphs, each loaded from its files as they are, closed and opened again."""

import contextlib
import re
from pathlib import Path

import pyarrow as pa
import pytest
import tomllib

import sheafdb

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is missing")


@contextlib.contextmanager
def loaded(tmp_path_factory, folder, statements, parameters=None):
    path = str(tmp_path_factory.mktemp("public") / "graph.sheaf")
    with contextlib.chdir(DATA / folder), sheafdb.connect(path) as db:
        for statement in statements:
            db.execute(statement, parameters if "$" in statement else {})
    with sheafdb.connect(path) as db:
        yield db


def fields(file):
    return [line.split("\t") for line in (DATA / file).read_text().splitlines()]


def lsqb_statements(folder):
    names = sorted(file.stem for file in (DATA / folder).glob("*.csv"))
    for name in (name for name in names if "_" not in name):
        yield f"COPY NODES {name}{'&Message' if name in ('Post', 'Comment') else ''} FROM '{name}.csv'"
    for name in (name for name in names if "_" in name):
        label = re.sub("[A-Z]", r"_\g<0>", name.split("_")[1]).upper()
        yield f"COPY EDGES {label} FROM '{name}.csv'"


def lsqb_counts(scale):
    if scale == "0.003":
        return {int(query): int(count) for query, count in fields("lsqb/sf0.003-computed.tsv")[1:]}
    return {int(row[3]): int(row[5]) for row in fields("lsqb/expected-output.csv") if row[2] == scale}


@pytest.mark.parametrize(
    ("folder", "scale", "numbers"),
    [("sfexample", "example", range(1, 10)), ("sf0.003", "0.003", range(1, 10)), ("sf0.1-persons", "0.1", (3, 6, 9))],
    ids=["example", "sf0.003", "sf0.1-persons"],
)
def test_lsqb_counts(tmp_path_factory, folder, scale, numbers):
    queries = tomllib.loads((ROOT / "bench/queries/patterns.toml").read_text())
    expected = lsqb_counts(scale)
    with loaded(tmp_path_factory, f"lsqb/{folder}", lsqb_statements(f"lsqb/{folder}")) as db:
        counts = {number: db.execute(queries[f"lsqb{number}"]["gql"]).fetchall() for number in numbers}
    assert counts == {number: [(expected[number],)] for number in numbers}


@pytest.fixture(scope="module")
def air_routes(tmp_path_factory):
    statements = ["COPY NODES FROM 'air-routes-latest-nodes.csv'", "COPY EDGES FROM 'air-routes-latest-edges.csv'"]
    with loaded(tmp_path_factory, "air-routes", statements) as db:
        yield db


def first_airport(value, direction):
    return f"MATCH (a:airport) RETURN a.code AS code, a.{value} AS v ORDER BY v {direction} LIMIT 1"


def nearest_zero(value):
    return f"MATCH (a:airport) RETURN a.code AS code, abs(a.{value}) AS v ORDER BY v LIMIT 1"


def first_route(direction):
    return (
        "MATCH (a:airport)-[r:route]->(b:airport) RETURN a.code AS origin, b.code AS target, r.dist AS miles"
        f" ORDER BY miles {direction}, origin DESC LIMIT 1"
    )


def largest(pattern, key):
    return f"MATCH {pattern} RETURN {key} AS name, count(*) AS n ORDER BY n DESC LIMIT 1"


# From statistics.txt.
AIR_ROUTES = {
    "airports": ("MATCH (a:airport) RETURN count(*)", (3504,)),
    "routes": ("MATCH ()-[r:route]->() RETURN count(*)", (50637,)),
    "countries": ("MATCH (c:country) RETURN count(*)", (237,)),
    "continents": ("MATCH (c:continent) RETURN count(*)", (7,)),
    "nodes": ("MATCH (n) RETURN count(*)", (3749,)),
    "edges": ("MATCH ()-[e]->() RETURN count(*)", (57645,)),
    "longest route": (first_route("DESC"), ("SIN", "JFK", 9526)),
    "shortest route": (first_route("ASC"), ("WRY", "PPW", 2)),
    "mean distance": ("MATCH ()-[r:route]->() RETURN avg(r.dist)", (pytest.approx(1212.918, abs=5e-4),)),
    "longest runway": (first_airport("longest", "DESC"), ("BPX", 18045)),
    "shortest runway": (first_airport("longest", "ASC"), ("SAB", 1300)),
    "mean runways": ("MATCH (a:airport) RETURN avg(a.runways)", (pytest.approx(1.42123, abs=5e-6),)),
    "north": (first_airport("lat", "DESC"), ("LYR", 78.2461013793945)),
    "south": (first_airport("lat", "ASC"), ("USH", -54.8433)),
    "east": (first_airport("lon", "DESC"), ("SVU", 179.341003418)),
    "west": (first_airport("lon", "ASC"), ("TVU", -179.876998901)),
    "equator": (nearest_zero("lat"), ("MDK", 0.0226000007242)),
    "meridian": (nearest_zero("lon"), ("LDE", 0.006438999902457)),
    "highest": (first_airport("elev", "DESC"), ("DCY", 14472)),
    "lowest": (first_airport("elev", "ASC"), ("GUW", -72)),
    "degree": (largest("(a:airport)-[:route]-()", "a.code"), ("FRA", 620)),
    "region": (largest("(a:airport)", "a.region"), ("US-AK", 150)),
    "country": (largest("(c:country)-[:contains]->(:airport)", "c.desc"), ("United States", 586)),
    "continent": (largest("(c:continent)-[:contains]->(:airport)", "c.desc"), ("North America", 989)),
}


@pytest.mark.parametrize("fact", AIR_ROUTES)
def test_air_routes(air_routes, fact):
    query, row = AIR_ROUTES[fact]
    assert air_routes.execute(query).fetchall() == [row]


def test_as20_triangles(tmp_path_factory):
    ids = {int(node) for row in fields("snap-as20/as20graph.txt") if not row[0].startswith("#") for node in row}
    statements = [
        "COPY NODES V FROM $nodes KEY id",
        "COPY EDGES E FROM 'as20graph.txt' SOURCE V(SrcNId) DESTINATION V(DstNId)",
    ]
    # Every edge is stored both ways and some are loops; ordering the ids counts each triangle once.
    triangles = "MATCH (a:V)-[:E]->(b:V)-[:E]->(c:V)-[:E]->(a) WHERE a.id < b.id AND b.id < c.id RETURN count(*)"
    with loaded(tmp_path_factory, "snap-as20", statements, {"nodes": pa.table({"id": sorted(ids)})}) as db:
        assert db.execute("MATCH (v:V) RETURN count(*)").fetchall() == [(6474,)]
        assert db.execute("MATCH ()-[:E]->() RETURN count(*)").fetchall() == [(26467,)]
        assert db.execute(triangles).fetchall() == [(6584,)]
