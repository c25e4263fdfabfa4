"""Writes made-up data for the jobs into air/, monday/ and tuesday/. Usage: sample_data.py FOLDER"""

import csv
import itertools
import math
import random
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

CONTINENTS = {"A": (0, 0), "B": (2500, 500), "C": (4500, 2500), "D": (7000, 1500)}
AIRPORTS_EACH = 15


def write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def write_air(folder: Path) -> None:
    """Airports A00 to D14. Most routes stay within a continent, and the hubs, numbered 00, join the continents."""
    chance = random.Random(1)
    places = {
        f"{continent}{number:02}": (x + chance.uniform(-500, 500), y + chance.uniform(-500, 500))
        for continent, (x, y) in CONTINENTS.items()
        for number in range(AIRPORTS_EACH)
    }

    def has_route(a: str, b: str) -> bool:
        if a[0] == b[0]:
            return a.endswith("00") or chance.random() < 0.4
        return (a.endswith("00") and b.endswith("00")) or chance.random() < 0.01

    ids = {code: number for number, code in enumerate(places)}
    pairs = [pair for pair in itertools.combinations(places, 2) if has_route(*pair)]
    flights = [(a, b, round(math.dist(places[a], places[b]))) for pair in pairs for a, b in (pair, pair[::-1])]
    write(folder / "nodes.csv", "~id,~label,code:string", [(ids[code], "airport", code) for code in places])
    write(folder / "edges.csv", "~from,~to,~label,dist:int", [(ids[a], ids[b], "route", d) for a, b, d in flights])


def write_shop(folder: Path, day: int) -> None:
    """Each day has new orders, lacks cancelled ones, changes prices and discontinues another product."""
    customers, products = [f"C{number:02}" for number in range(30)], range(1, 41)
    orders, lines = [], []
    for order in range(1, 121 + 30 * day):
        chance = random.Random(order)
        if order % 10 >= day:
            orders.append((order, chance.choice(customers), f"2024-01-{1 + order // 10:02}"))
            lines += [(order, product, chance.randint(1, 9)) for product in chance.sample(products, 3)]
    catalogue = [(p, f"Product {p:02}", f"{10 + p + day / 2:g}", int(p <= day)) for p in products]
    write(folder / "customers.csv", "customer_id,company_name", [(c, f"Company {c}") for c in customers])
    write(folder / "products.csv", "product_id,product_name,unit_price,discontinued", catalogue)
    write(folder / "orders.csv", "order_id,customer_id,order_date", orders)
    write(folder / "order_details.csv", "order_id,product_id,quantity", lines)


def write_all(folder: Path) -> None:
    write_air(folder / "air")
    write_shop(folder / "monday", 0)
    write_shop(folder / "tuesday", 1)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
