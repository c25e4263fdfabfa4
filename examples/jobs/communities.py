"""Finds regions of airports that fly mostly among themselves, and stores them. Usage: communities.py FOLDER DATABASE

FOLDER is as for routes.py. A second run on the same database replaces the regions.
"""

import sys
from pathlib import Path

import routes

import sheafdb

FIND_REGIONS = """
MATCH (old:Region) DETACH DELETE old;

CALL algo.leiden({nodes: 'airport', edges: 'route', seed: 1}) YIELD node, community SET node.community = community;
CALL algo.pagerank({nodes: 'airport', edges: 'route'}) YIELD node, score SET node.rank = score;

MATCH (a:airport) RETURN a.community AS id, collect_list(a) AS members
NEXT INSERT (region:Region {id: id, airports: size(members)})
FOR member IN members INSERT (member)-[:IN_REGION]->(region)
"""
LARGEST_REGIONS = """
MATCH (region:Region) ORDER BY region.airports DESC, region.id LIMIT 8
RETURN region.airports AS airports,
       COLLECT { MATCH (a)-[:IN_REGION]->(region) RETURN a.code ORDER BY a.rank DESC LIMIT 3 } AS hubs
"""


def find_regions(db: sheafdb.Connection) -> None:
    with db.transaction():  # Readers see the old regions or the new, and never a mixture.
        db.execute(FIND_REGIONS)


if __name__ == "__main__":
    folder, database = sys.argv[1:]
    with sheafdb.connect(database) as db:
        if db.execute("MATCH (a:airport) RETURN a LIMIT 1").row_count == 0:
            routes.load(db, Path(folder))
        find_regions(db)
        for airports, hubs in db.execute(LARGEST_REGIONS):
            print(f"{airports} airports around {', '.join(hubs)}")
