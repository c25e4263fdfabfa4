"""The programs of examples/jobs on their sample data, against NetworkX and plain Python."""

import csv
import importlib
import runpy
import sys
from collections import Counter, defaultdict
from pathlib import Path

import networkx as nx
import pytest

import sheafdb

JOBS = Path(__file__).resolve().parents[2] / "examples" / "jobs"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(JOBS)
    importlib.import_module("sample_data").write_all(tmp_path)
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    def printed_lines(job, *arguments):
        monkeypatch.setattr(sys, "argv", [job, *map(str, arguments)])
        runpy.run_path(str(JOBS / job), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return printed_lines


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def flights(folder, longest=float("inf")):
    codes = {row["~id"]: row["code:string"] for row in rows(folder / "nodes.csv")}
    routes = [(codes[row["~from"]], codes[row["~to"]], int(row["dist:int"])) for row in rows(folder / "edges.csv")]
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(route for route in routes if route[2] <= longest)
    return graph


@pytest.mark.parametrize("ends", [("A03", "D07"), ("C11", "A09")])
def test_routes(data, run, ends):
    every, short = flights(data / "air"), flights(data / "air", 3000)
    fewest = min(nx.all_shortest_paths(every, *ends), key=lambda path: nx.path_weight(every, path, "weight"))
    paths = [fewest, nx.dijkstra_path(every, *ends), nx.dijkstra_path(short, *ends)]
    expected = [f"{' '.join(path)}, {nx.path_weight(every, path, 'weight')} miles" for path in paths]
    assert [line.partition(": ")[2] for line in run("routes.py", data / "air", *ends)] == expected


def test_communities_are_the_continents_and_a_second_run_replaces_them(data, run):
    for _ in range(2):
        lines = run("communities.py", data / "air", data / "air.sheaf")
        assert sorted(line.partition(",")[0] for line in lines) == [f"15 airports around {c}00" for c in "ABCD"]
    with sheafdb.connect(data / "air.sheaf") as db:
        members = db.execute("MATCH (a)-[:IN_REGION]->(r) RETURN r.id, left(a.code, 1) AS continent, count(*) AS n")
    assert sorted(row[1:] for row in members) == [(continent, 15) for continent in "ABCD"]


def recommended(folder, customer):
    baskets = defaultdict(set)
    for line in rows(folder / "order_details.csv"):
        baskets[line["order_id"]].add(line["product_id"])
    own = {p for o in rows(folder / "orders.csv") if o["customer_id"] == customer for p in baskets[o["order_id"]]}
    names = {p["product_id"]: p["product_name"] for p in rows(folder / "products.csv") if p["discontinued"] == "0"}
    counts = Counter(names[p] for basket in baskets.values() if basket & own for p in basket - own if p in names)
    return [f"{name} ({n} orders)" for name, n in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:5]]


def test_recommendations_follow_each_reload(data, run):
    assert recommended(data / "monday", "C07") != recommended(data / "tuesday", "C07")
    for day in ("monday", "tuesday", "tuesday"):
        assert run("recommendations.py", data / day, data / "shop.sheaf", "C07") == recommended(data / day, "C07")
        with sheafdb.connect(data / "shop.sheaf") as db:
            stored = db.execute("MATCH (o:Order) RETURN o.order_id AS id ORDER BY id").fetchall()
        assert stored == [(int(order["order_id"]),) for order in rows(data / day / "orders.csv")]
