"""Plans a journey by air. Usage: routes.py FOLDER FROM TO

FOLDER holds *nodes.csv and *edges.csv in the form of the air-routes data, whose headers name the keys and labels.
"""

import sys
from pathlib import Path

import sheafdb

Journey = tuple[list[str], int]  # The airports' codes, and the miles.

# Of the journeys with the fewest flights, the shortest.
FEWEST_FLIGHTS = """
MATCH p = ALL SHORTEST (:airport {code: $origin})-[r:route]->+(:airport {code: $destination})
RETURN [a IN nodes(p) | a.code] AS stops, sum(r.dist) AS miles ORDER BY miles LIMIT 1
"""
FEWEST_MILES = """
MATCH p = ANY CHEAPEST (:airport {code: $origin})-[r:route COST r.dist]->+(:airport {code: $destination})
RETURN [a IN nodes(p) | a.code] AS stops, sum(r.dist) AS miles
"""
# A condition inside the pattern steers the search. In a WHERE after it, it would only drop the journey that was found.
SHORT_FLIGHTS = """
MATCH p = ANY CHEAPEST (:airport {code: $origin})-[r:route WHERE r.dist <= 3000 COST r.dist]->+
                       (:airport {code: $destination})
RETURN [a IN nodes(p) | a.code] AS stops, sum(r.dist) AS miles
"""
PLANS = {"fewest flights": FEWEST_FLIGHTS, "fewest miles": FEWEST_MILES, "no flight over 3,000 miles": SHORT_FLIGHTS}


def load(db: sheafdb.Connection, folder: Path) -> None:
    db.execute("COPY NODES FROM $file", {"file": folder / "*nodes.csv"})
    db.execute("COPY EDGES FROM $file", {"file": folder / "*edges.csv"})


def plan(db: sheafdb.Connection, query: str, origin: str, destination: str) -> Journey | None:
    return db.execute(query, {"origin": origin, "destination": destination}).fetchone()


if __name__ == "__main__":
    folder, origin, destination = sys.argv[1:]
    with sheafdb.connect() as db:
        load(db, Path(folder))
        for title, query in PLANS.items():
            journey = plan(db, query, origin, destination)
            print(f"{title}:", f"{' '.join(journey[0])}, {journey[1]} miles" if journey else "no way")
