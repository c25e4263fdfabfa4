"""Virtual graphs over Parquet: the same answers as a stored graph, whatever the keys, and little read to give them."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb

KEYS = {
    "consecutive": lambda count, _: list(range(5, count + 5)),
    "rising": lambda count, rng: sorted(rng.sample(range(-count, 9 * count), count)),
    "shuffled": lambda count, rng: rng.sample(range(2 * count), count),
    "sparse": lambda count, rng: [-(2**63), 2**63 - 1, *rng.sample(range(2**62), count - 2)],
    "text": lambda count, rng: [f"a rather long key {number}" for number in rng.sample(range(2 * count), count)],
}

TABLES = [
    "NODES Shop FROM '{0}/shop.parquet' KEY id",
    "NODES Sale FROM '{0}/sale.parquet' KEY (day, n)",
    "EDGES SOLD_AT FROM '{0}/{1}.parquet' SOURCE Sale(day, n) DESTINATION Shop(shop) PROPERTIES (price)",
    "EDGES OWNS FROM '{0}/{2}.parquet' SOURCE Shop(owner) DESTINATION Shop(id) NO PROPERTIES",
    "EDGES NEAR FROM '{0}/{3}.parquet' SOURCE Shop(a) DESTINATION Shop(b)",
    "UNDIRECTED EDGES ROAD FROM '{0}/{3}.parquet' SOURCE Shop(a) DESTINATION Shop(b)",
]

QUERIES = [
    "MATCH (s:Sale)-[e:SOLD_AT]->(p:Shop) WHERE p.size < 3 AND s.day >= 4 RETURN s.day, s.n, e.price, p.id",
    "MATCH (s:Sale)-[:SOLD_AT]->(p)<-[:OWNS]-(o {size: 1}) RETURN o.id, count(*), sum(s.price)",
    "MATCH (s:Sale WHERE s.price IN [1, 2, NULL]) OPTIONAL MATCH (s)-[:SOLD_AT]->(p) RETURN s.day, s.n, p.size",
    "MATCH (s:Sale) WHERE NOT EXISTS { (s)-[:SOLD_AT]->() } RETURN count(*)",
    "MATCH (p:Shop) RETURN p.id, COUNT { (p)<-[:SOLD_AT]-() }, COUNT { (p)-[:OWNS|NEAR]-() }",
    "MATCH (s:Sale)-[:SOLD_AT]->(p) RETURN s.price, s.day, s.n, p.id ORDER BY s.price DESC, s.day, s.n LIMIT 7",
    "MATCH (s:Sale) RETURN s.day, s.n ORDER BY s.day DESC, s.n LIMIT 7",
    "MATCH (s:Sale) RETURN s.price, s.day, s.n ORDER BY s.price NULLS FIRST, s.day, s.n LIMIT 7",
    "FOR d IN [0, 3, 99] MATCH (s:Sale {day: d, n: 2})-[:SOLD_AT]->(p) RETURN d, p.id",
    "FOR d IN [0, 3, 99] MATCH (s:Sale WHERE s.day <= d) RETURN d, count(*)",
    "MATCH (a)-[e:NEAR WHERE e.km > 90]-(b WHERE b.size > 2) RETURN a.id, b.id, e.km",
    "MATCH (a)~[e:ROAD]~(b) RETURN count(*), count(DISTINCT e), sum(a.size * e.km)",
    "MATCH (a)-[:NEAR]->(b)-[:NEAR]->(c), (a)-[:NEAR|OWNS]-(c) RETURN a.id, b.id, c.id",
    "MATCH (a {size: 0})-[:OWNS|NEAR]->{1,2}(b) RETURN b.id, count(*)",
    "MATCH p = ANY SHORTEST (a {size: 0})<-[:OWNS]-+(b) RETURN a.id, b.id, path_length(p)",
    "MATCH p = ANY CHEAPEST (a {size: 0})-[e:NEAR COST e.km]->{1,3}(b) RETURN count(*)",
    "MATCH ()-[e]-() RETURN labels(e), count(*)",
]


def write(path, group_rows, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=group_rows, write_page_index=True)


def answer(db, query):
    return sorted(db.execute(query).fetchall(), key=repr)


def decoded(db, query, parameters=None):
    return sum(row[4] for row in db.execute("PROFILE " + query, parameters).fetchall() if row[1] == "Decoded")


def write_shops(folder, kind):
    """Each edge table has a twin without the dangling rows, which COPY would refuse."""
    rng = random.Random(kind)
    *ids, dangling = KEYS[kind](121, rng)

    def references(count):
        return [rng.choice([None, dangling]) if rng.random() < 0.1 else rng.choice(ids) for _ in range(count)]

    def write_both(name, ends, **columns):
        write(folder / f"{name}.parquet", 500, **columns)
        tidy = {end: [None if key == dangling else key for key in columns[end]] for end in ends}
        write(folder / f"tidy_{name}.parquet", 500, **(columns | tidy))

    sales = range(9000)
    write_both("shop", ["owner"], id=ids, size=[rng.randrange(6) for _ in ids], owner=references(len(ids)))
    write_both(
        "sale",
        ["shop"],
        day=[row // 1000 for row in sales],
        n=[row % 1000 for row in sales],
        shop=references(len(sales)),
        price=[None if row % 2500 == 77 else rng.randrange(500) for row in sales],
    )
    write_both("near", ["a", "b"], a=references(400), b=references(400), km=[rng.randrange(1, 99) for _ in range(400)])


@pytest.mark.parametrize("kind", KEYS)
def test_answers_are_those_of_a_stored_graph(db, tmp_path, kind):
    write_shops(tmp_path, kind)
    for table in TABLES:
        db.execute("COPY " + table.format(tmp_path, "tidy_sale", "tidy_shop", "tidy_near"))
    expected = [answer(db, query) for query in QUERIES]
    assert all(expected)
    items = ", ".join(table.format(tmp_path, "sale", "shop", "near") for table in TABLES)
    db.execute(f"CREATE VIRTUAL GRAPH v {{ {items} }}; SESSION SET GRAPH v")
    for option in ["plan_seed = 0", "eager_parallelism = TRUE", "plan_seed = 1", "batch_size = 100", "plan_seed = 2"]:
        db.execute("SESSION SET OPTION " + option)
        for query, rows in zip(QUERIES, expected, strict=True):
            assert answer(db, query) == rows, (option, query)
    db.execute("SESSION SET OPTION plan_seed = 0; CREATE GRAPH stored ANY AS COPY OF v; SESSION SET GRAPH stored")
    assert [answer(db, query) for query in QUERIES] == expected


ORDERS = 400_000


@pytest.fixture(scope="module")
def star_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("star")
    write(folder / "day.parquet", 1000, id=range(100), name=[f"day {day}" for day in range(100)])
    keys = pa.array(range(0, 3 * ORDERS, 3))
    write(folder / "orders.parquet", 20_000, id=keys, day=[row * 100 // ORDERS for row in range(ORDERS)])
    write(
        folder / "line.parquet",
        20_000,
        id=range(ORDERS),
        placed=keys,
        other=[row * 7919 % ORDERS for row in range(ORDERS)],
    )
    return folder


def open_star(db, folder):
    db.execute(f"""
        CREATE VIRTUAL GRAPH star {{
          NODES Days FROM '{folder}/day.parquet' KEY id,
          NODES Orders FROM '{folder}/orders.parquet' KEY id,
          NODES Line FROM '{folder}/line.parquet' KEY id,
          EDGES PLACED_ON FROM '{folder}/orders.parquet' SOURCE Orders(id) DESTINATION Days(day),
          EDGES PART_OF FROM '{folder}/line.parquet' SOURCE Line(id) DESTINATION Orders(placed),
          EDGES SEE_ALSO FROM '{folder}/line.parquet' SOURCE Line(id) DESTINATION Orders(other) }};
        SESSION SET GRAPH star""")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH (o:Orders) WHERE o.day = 7 RETURN count(*)", [(4000,)]),
        ("MATCH (o:Orders) WHERE $low > o.day RETURN count(*)", [(8000,)]),
        ("MATCH (o:Orders) WHERE o.day IN [1, 98] RETURN count(*)", [(8000,)]),
        ("MATCH (o:Orders)-[:PLACED_ON]->(:Days {name: 'day 50'}) RETURN min(o.id)", [(600_000,)]),
        ("MATCH (l:Line) RETURN l.placed ORDER BY l.placed DESC LIMIT 1", [(3 * ORDERS - 3,)]),
    ],
)
def test_statistics_spare_most_blocks(star_folder, query, expected):
    work = {}
    for prunes in ["TRUE", "FALSE"]:
        with sheafdb.connect(threads=2) as db:
            open_star(db, star_folder)
            db.execute(f"SESSION SET OPTION block_pruning = {prunes}")
            work[prunes] = decoded(db, query, {"low": 2})
            assert db.execute(query, {"low": 2}).fetchall() == expected
    assert 0 < work["TRUE"] < work["FALSE"] / 4


def test_indexes_are_built_only_where_they_are_needed_and_then_kept(db, star_folder):
    open_star(db, star_folder)
    assert 0 < decoded(db, "MATCH (:Line)-[:PART_OF]->(o) RETURN o.day LIMIT 5") < ORDERS / 2
    everything = "MATCH (:Line)-[:SEE_ALSO]->(:Orders) RETURN count(*)"
    assert decoded(db, everything) > ORDERS
    assert decoded(db, everything) == 0
    assert db.execute(everything).fetchall() == [(len(range(0, ORDERS, 3)),)]
    assert db.execute("MATCH (:Line)-[:PART_OF]->(o) RETURN sum(o.id)").fetchall() == [(sum(range(0, 3 * ORDERS, 3)),)]


def test_joins_run_where_their_indexes_cannot_be_kept(star_folder):
    with sheafdb.connect(threads=2, memory_limit="20MB") as db:
        open_star(db, star_folder)
        for _ in range(2):
            query = "MATCH (:Line)-[:SEE_ALSO]->(o)-[:PLACED_ON]->(d) RETURN count(*), max(d.id)"
            assert db.execute(query).fetchall() == [(len(range(0, ORDERS, 3)), 33)]


@pytest.mark.parametrize("query", ["MATCH (n {id: 70000}) RETURN n", "MATCH (n) RETURN n.id, count(*)"])
def test_a_large_table_is_checked_where_its_key_is_relied_on(db, tmp_path, query):
    write(tmp_path / "n.parquet", 10_000, id=[*range(100_000), 70_000])
    db.execute(f"CREATE VIRTUAL GRAPH v {{ NODES N FROM '{tmp_path}/n.parquet' KEY id }}; SESSION SET GRAPH v")
    with pytest.raises(sheafdb.Error, match="row 100001: two N nodes have the key id = 70000"):
        db.execute(query)


@pytest.mark.parametrize("repeats", [False, True])
def test_keys_of_two_integers_in_short_runs(db, repeats):
    keys = [(part, supplier) for part in range(-3, 60, 2) for supplier in (9, 4, part + 100)]
    sought = [(part, supplier) for part in range(-5, 63) for supplier in (4, 5, 101)]
    nodes = sorted([*keys, (7, 4)], key=lambda key: key[0]) if repeats else keys
    db.execute(
        """CREATE VIRTUAL GRAPH v {
             NODES N FROM $n KEY (a, b), NODES M FROM $m KEY (a, b),
             EDGES E FROM $m SOURCE M(a, b) DESTINATION N(a, b) }""",
        {
            "n": pa.table(list(zip(*nodes, strict=True)), ["a", "b"]),
            "m": pa.table(list(zip(*sought, strict=True)), ["a", "b"]),
        },
    )
    query = "USE v MATCH ()-[:E]->(n) RETURN n.a, n.b"
    if repeats:
        with pytest.raises(sheafdb.Error, match="a = 7, b = 4"):
            db.execute(query)
    else:
        assert sorted(db.execute(query).fetchall()) == sorted(set(keys) & set(sought))


@pytest.mark.parametrize(
    "references",
    [pa.array([7, 8, None], pa.int8()), [7.0, 7.5, None], ["7", "007", "x"], pa.array([7, 2**63, None], pa.uint64())],
)
def test_an_end_of_another_type_finds_only_an_equal_key(db, references):
    db.execute(
        "CREATE VIRTUAL GRAPH v { NODES N FROM $n KEY id, EDGES E FROM $e SOURCE N(a) DESTINATION N(b) }",
        {"n": pa.table({"id": [1, 7]}), "e": pa.table({"a": [1, 1, 1], "b": references})},
    )
    assert db.execute("USE v MATCH ()-[:E]->(n) RETURN n.id").fetchall() == [(7,)]


def test_the_catalog_keeps_absolute_paths_and_no_stream(tmp_path, monkeypatch):
    write(tmp_path / "n.parquet", 10, id=[1, 2])
    monkeypatch.chdir(tmp_path)
    with sheafdb.connect(tmp_path / "db") as db:
        db.execute("CREATE VIRTUAL GRAPH files { NODES N FROM './n.parquet' }")
        db.execute("CREATE VIRTUAL GRAPH frame { NODES N FROM $t }", {"t": pa.table({"id": [5]})})
        db.execute("CHECKPOINT")
        assert db.execute("USE frame MATCH (n) RETURN n.id").fetchall() == [(5,)]
    monkeypatch.chdir(tmp_path / "db")
    with sheafdb.connect(tmp_path / "db") as db:
        assert db.execute("USE files MATCH (n) RETURN sum(n.id)").fetchall() == [(3,)]
        with pytest.raises(sheafdb.Error, match=r"the rows of \$t were not stored"):
            db.execute("USE frame MATCH (n) RETURN n.id")


def test_a_glob_is_not_misled_by_the_name_of_the_working_folder(db, tmp_path, monkeypatch):
    for number, name in enumerate(["x [1]", "x 1"]):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "n.parquet", 10, id=[number])
    monkeypatch.chdir(tmp_path / "x [1]")
    db.execute("CREATE VIRTUAL GRAPH v { NODES N FROM '*.parquet', NODES M FROM 'n.parquet' }")
    assert db.execute("USE v MATCH (n) RETURN n.id").fetchall() == [(0,), (0,)]


def test_an_error_does_not_quote_a_secret(db):
    with pytest.raises(sheafdb.Error) as raised:
        db.execute("CREATE VIRTUAL GRAPH v { NODES N FROM 'n.parquet' WITH {s3_secret_access_key: 'hush'} oops }")
    assert "hush" not in str(raised.value)
