"""The reads in examples/snb on LDBC's data: against the benchmark's SQL in DuckDB, and against published answers."""

import contextlib
import csv
import dataclasses
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from bench.answer import Comparison
from bench.dataset import Dataset
from bench.engines.duck import DuckDB
from bench.engines.sheaf import Sheaf
from bench.parameters import draw_calls
from bench.schema import EDGES, NODES
from bench.workload import read_queries

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
QUERIES = {query.name: query for query in read_queries(re.compile("^snb/"))}
DRAWN_CALLS = 16
FEWEST_ANSWERS = 3

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is missing")

# LDBC keeps these labels in one file, with a column that tells them apart.
FILE_OF = {"City": "place", "Country": "place", "University": "organisation", "Company": "organisation"}


def convert(files, times, directory):
    """Writes LDBC's files as the benchmark's tables. What the files lack is null, or has no rows."""
    db = duckdb.connect()

    def read(name):
        return db.read_csv(files[name], sep="|", header=True, quotechar="", all_varchar=True)

    def write(table, rows, sources):
        def value(name, kind):
            return times.get(kind, "{}").format(f'"{sources[name]}"') if name in sources else "NULL"

        columns = ", ".join(f"CAST({value(name, kind)} AS {kind}) AS {name}" for name, kind in table.columns.items())
        rows.project(columns).to_table(table.name)
        db.table(table.name).to_parquet(str(directory / f"{table.name}.parquet"))

    def headers(rows):
        return {header.split(":")[0] or "type": header for header in rows.columns}

    for nodes in NODES:
        name = FILE_OF.get(nodes.name, nodes.name.lower())
        rows = read(name if name in files else f"{name}_hascreator_person")
        sources = headers(rows) | {"id": rows.columns[0]}
        if nodes.name in FILE_OF:
            rows = rows.filter(f"""lower("{sources["type"]}") = '{nodes.name.lower()}'""")
        if nodes.name == "Person" and "language" in sources:
            sources["speaks"] = sources["language"]
        write(nodes, rows, sources)
    for edges in EDGES:
        source, destination = (FILE_OF.get(label, label) for label in (edges.source, edges.destination))
        name = f"{source}_{edges.label.replace('_', '')}_{destination}".lower()
        rows = read(name) if name in files else db.sql("SELECT 0 AS src, 0 AS dst WHERE false")
        src, dst, *_ = rows.columns
        rows = rows.filter(f'"{src}"::INT64 IN (SELECT id FROM {edges.source})')
        write(edges, rows, headers(rows) | {"src": src, "dst": dst})
    return Dataset(directory, seed=1)


@contextlib.contextmanager
def loaded(kind, dataset):
    with contextlib.closing(kind(dataset.directory / f"database.{kind.package}", threads=2)) as engine:
        with contextlib.chdir(dataset.directory):
            engine.load("parquet")
        engine.tune()
        yield engine


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    files = {file.stem.removesuffix("_0_0").lower(): str(file) for file in DATA.glob("ldbc-snb-small/vanilla/*/*.csv")}
    times = dict.fromkeys(("TIMESTAMP", "DATE"), "epoch_ms({}::INT64)")
    dataset = convert(files, times, tmp_path_factory.mktemp("snb"))
    with loaded(Sheaf, dataset) as sheaf, loaded(DuckDB, dataset) as duck:
        yield dataset, sheaf, duck


@pytest.fixture(scope="module")
def sf01(tmp_path_factory):
    files = {file.name.split(".")[0].lower(): str(file) for file in DATA.glob("ldbc-snb-sf0.1/csv/*.gz")}
    times = {"TIMESTAMP": "strptime({}, '%Y%m%d%H%M%S%g')", "DATE": "strptime({}, '%Y%m%d')"}
    with loaded(Sheaf, convert(files, times, tmp_path_factory.mktemp("snb"))) as sheaf:
        yield sheaf


def substitution_parameters(name):
    """LDBC's own, which only the complex reads have."""
    if not name.startswith("ic"):
        return
    text = (DATA / f"ldbc-snb-small/substitution_parameters/interactive_{name[2:]}_param.txt").read_text()
    for row in csv.DictReader(text.splitlines(), delimiter="|"):
        values = {key: value if key.endswith("Name") else int(value) for key, value in row.items()}
        for key in values:
            if key.endswith("Date"):
                values[key] = datetime(1970, 1, 1) + timedelta(milliseconds=values[key])
        if "durationDays" in values:
            values["endDate"] = values["startDate"] + timedelta(days=values.pop("durationDays"))
        yield values


# Parameters that chance would seldom give: travellers, two people who are one or have no path, messages with replies.
ODD_PAIRS = """
    (SELECT person AS person1Id, person AS person2Id FROM knows ORDER BY person LIMIT 1)
    UNION ALL SELECT (SELECT min(person) FROM knows), min(id) FROM person WHERE id NOT IN (SELECT person FROM knows)"""
CHOSEN = {
    "ic3": """
        WITH visit AS (SELECT DISTINCT creator, name FROM message JOIN country ON country.id = message.country)
        SELECT min(k.friend) AS personId, x.name AS countryXName, y.name AS countryYName,
               TIMESTAMP '2010-03-01' AS startDate, TIMESTAMP '2010-12-01' AS endDate
        FROM visit x JOIN visit y ON y.creator = x.creator AND x.name < y.name JOIN knows k ON k.person = x.creator
        GROUP BY x.name, y.name ORDER BY count(DISTINCT x.creator) DESC, x.name, y.name LIMIT 12""",
    "ic13": ODD_PAIRS,
    "ic14": ODD_PAIRS,
    "is7": "SELECT parent AS messageId FROM comment GROUP BY parent ORDER BY count(*) DESC, parent LIMIT 12",
}


def comparable(table, comparison):
    def cell(value):
        return sorted(value, key=repr) if comparison == Comparison.SETS and isinstance(value, list) else value

    rows = [tuple(map(cell, row)) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]
    return sorted(rows) if comparison == Comparison.UNORDERED else rows


@pytest.mark.parametrize("name", QUERIES)
def test_agrees_with_duckdb(small, name):
    dataset, sheaf, duck = small
    query = QUERIES[name]
    calls = [*substitution_parameters(name), *draw_calls(dataset, dataclasses.replace(query, calls=DRAWN_CALLS))]
    if name in CHOSEN:
        calls += duck.prepare(CHOSEN[name], "relation")({}).to_pylist()
    ours, theirs = sheaf.prepare(sheaf.forms(query)[0], "execute"), duck.prepare(duck.forms(query)[0], "relation")
    expected = [comparable(theirs(parameters), query.comparison) for parameters in calls]
    assert sum(map(bool, expected)) >= FEWEST_ANSWERS
    for parameters, rows in zip(calls, expected, strict=True):
        assert comparable(ours(parameters), query.comparison) == rows, parameters


# The other published answers need properties of messages, which this data set lacks.
PUBLISHED = {
    "ic6": {"personId": 28587302322524, "tagName": "Carl_Gustaf_Emil_Mannerheim"},
    "ic11": {"personId": 13194139534668, "countryName": "Hungary", "workFromYear": 2011},
    "ic12": {"personId": 6597069767300, "tagClassName": "Monarch"},
    "ic13": {"person1Id": 768, "person2Id": 32985348833975},
    "is1": {"personId": 933},
    "is3": {"personId": 1129},
    "is5": {"messageId": 1030792151050},
    "is6": {"messageId": 962072675825},
}


def published_lines(name):
    text = "\n".join(file.read_text() for file in DATA.glob("ldbc-snb-sf0.1/expected/*.test"))
    count, rest = re.search(rf"^-LOG {name.upper()}\n.*?^---- (\d+)\n(.*)", text, re.DOTALL | re.MULTILINE).groups()
    return rest.splitlines()[: int(count)]


def as_published(value):
    if isinstance(value, datetime):
        return f"{value:%Y%m%d%H%M%S%f}"[:-3]
    if isinstance(value, date):
        return f"{value:%Y%m%d}"
    return f"[{','.join(value)}]" if isinstance(value, list) else str(value)


@pytest.mark.parametrize("name", PUBLISHED)
def test_gives_the_published_answer(sf01, name):
    query = QUERIES[name]
    rows = comparable(sf01.prepare(sf01.forms(query)[0], "execute")(PUBLISHED[name]), query.comparison)
    assert ["|".join(map(as_published, row)) for row in rows] == published_lines(name)
