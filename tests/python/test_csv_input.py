"""CSV as people save it gives the clean file's values, or a message that names an option which then does."""

import csv
import gzip
import json
from pathlib import Path

import pytest

from test_shell import sheaf

SPECTRUM = Path(__file__).resolve().parents[3] / "shared" / "data" / "csv-spectrum"

CLEAN = """id;full_name;born;seen;balance
1;Zoë Müller;1985-12-10;2024-01-31T08:05:00;1234.5
2;Seán;1990-03-04;2024-02-01T17:30:00;-20.25
3;Ann;;;
"""
# Lists show the types.
VALUES = [
    ["[1]", "['Zoë Müller']", "[DATE '1985-12-10']", "[DATETIME '2024-01-31T08:05:00']", "[1234.5]"],
    ["[2]", "['Seán']", "[DATE '1990-03-04']", "[DATETIME '2024-02-01T17:30:00']", "[-20.25]"],
    ["[3]", "['Ann']", "[NULL]", "[NULL]", "[NULL]"],
]
COLUMNS = ("id", "full_name", "born", "seen", "balance")
MAPPING = """@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix : <http://example.com/> .
:P rr:logicalTable [rr:tableName "a"]; rr:subjectMap [rr:template "http://example.com/{id}"; rr:class :P]"""
MAPPING += (
    "".join(f'; rr:predicateObjectMap [rr:predicate :{c}; rr:objectMap [rr:column "{c}"]]' for c in COLUMNS) + "."
)
RETURN = "RETURN [p.id] AS i, [p.full_name] AS n, [p.born] AS b, [p.seen] AS s, [p.balance] AS x ORDER BY i"
ROUTES = {
    "new": "COPY NODES P FROM 'a.csv' KEY id WITH {OPTIONS}; MATCH (p:P)",
    "stored": "COPY NODES P FROM 'clean.csv' KEY id; MATCH (p) DELETE p;"
    "COPY NODES P FROM 'a.csv' WITH {OPTIONS}; MATCH (p:P)",
    "read": "FOR p IN read('a.csv', {OPTIONS}) FILTER p.id IS NOT NULL",
    "virtual": "CREATE VIRTUAL GRAPH g {NODES P FROM 'a.csv' KEY id WITH {OPTIONS}}; USE g MATCH (p:P)",
    "r2rml": "CREATE VIRTUAL GRAPH g FROM R2RML 'map.ttl' TABLES '.' WITH {OPTIONS}; USE g MATCH (p:P)",
}


def changed(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def run(tmp_path):
    """Gives the rows that the script prints, or its error."""
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "map.ttl").write_text(MAPPING)

    def run(content, script, fails=False):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        out, error = sheaf("--format", "csv", "-c", script, status=int(fails), cwd=tmp_path)
        return error if fails else list(csv.reader(out.splitlines()))

    return run


def load(route, options=""):
    return f"{ROUTES[route].replace('OPTIONS', options)} {RETURN}"


UNAMBIGUOUS = {
    "windows": "\ufeff" + changed("\n", "\r\n", ";", "\t"),
    "empty rows": changed("2;Seán", "\n;;;;\n2;Seán") + ";;;;\n",
    "spaces": changed("id;", "id ;", "1234.5", " 1234.5 "),
    "points and slashes": changed("1985-12-10", "10.12.1985", "2024-01-31T08:05:00", "2024/01/31 8:05"),
    "month names": changed("1990-03-04", "4 Mar 1990", "2024-02-01T17:30:00", "February 1, 2024 5:30 PM"),
    "minus sign": changed("-20", "\u221220"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", UNAMBIGUOUS)
def test_what_has_one_meaning_needs_no_option(run, route, name):
    assert run(UNAMBIGUOUS[name], load(route))[-4:] == [list("inbsx"), *VALUES]


# The file, what the message names, and the option that it offers.
AMBIGUOUS = [
    (changed(".", ","), "line 2, column 'balance': '1234,5'", "decimal: ','"),
    (changed(";", ",", "1234.5", '"1,234.5"'), "line 2, column 'balance': '1,234.5'", "thousands: ','"),
    (changed(".", ",", "1234", "1.234"), "'1.234,5'", "decimal: ',', thousands: '.'"),
    (changed(".", ",", "1234", "1\u00a0234"), "line 2, column 'balance'", "decimal: ',', thousands: ' '"),
    (changed("1990-03-04", "04/03/1990"), "line 3, column 'born': '04/03/1990'", "date_format: '%d/%m/%Y'"),
    (changed("2024-02-01T17:30:00", "2/1/24 17:30"), "line 3, column 'seen'", "date_format: '%m/%d/%y'"),
    (changed("Ann;;;", "Ann;;;n/a"), "line 4, column 'balance': 'n/a'", "null: 'n/a'"),
    ("People\nas of May\n\n" + CLEAN, "line 1: 'People'", "skip: 3"),
    ("People;;;;\n;;;;\n" + CLEAN, "line 1: 'People;;;;'", "skip: 2"),
    (CLEAN.encode("cp1252"), "line 2, column 'full_name'", "encoding: 'windows-1252'"),
    (gzip.compress(CLEAN.encode("utf-16")), "UTF-16", "encoding: 'utf-16'"),
]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("content", "place", "option"), AMBIGUOUS, ids=[case[2] for case in AMBIGUOUS])
def test_the_message_offers_the_option_that_works(run, route, content, place, option):
    error = run(content, load(route), fails=True)
    assert place in error and f"{{{option}}}" in error
    assert run(content, load(route, option))[-4:] == [list("inbsx"), *VALUES]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (changed("-20.25", "-20,25"), "decimal: ','", "line 2, column 'balance': '1234.5'"),
        (changed("1234.5", "12,34"), "thousands: ','", "'12,34'"),
        (changed("1985-12-10", "12/31/1985"), "date_format: '%d/%m/%Y'", "'12/31/1985'"),
        (changed("1985-12-10", "10/12/85"), "date_format: '%d/%m/%Y'", "'10/12/85'"),
        (changed("1985-12-10", "1985-02-30"), "", "'1985-02-30' is not a day"),
        (changed("-20.25", "(20.25)"), "", "'FLOAT64'"),
        (CLEAN + "Total;;;;1214.25\n", "", "line 5, column 'id': 'Total'"),
        ("People;\nid;name\n1;Ann\n", "", "{skip: 1}"),
        (CLEAN, "encoding: 'ascii'", "line 2: the text is not valid ascii"),
        (CLEAN, "encoding: 'klingon'", "unknown encoding 'klingon'"),
        (CLEAN, "encoding: 'ascii//IGNORE'", "the option 'encoding' must be"),
        (CLEAN, "date_format: '%d/%m/%Y %H:%M %z'", "the option 'date_format' must be"),
        (CLEAN, "decimal: ',', thousands: ','", "must differ"),
    ],
    ids=range(13),
)
def test_nothing_is_guessed(run, content, options, message):
    assert message in run(content, load("new", options), fails=True)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ("1,5|2", "types: {v: 'STRING'}", ["'1,5'", "'2'"]),
        ("1,5|some", "", ["'1,5'", "'some'"]),
        ("NA|-", "", ["'NA'", "'-'"]),
        ("1.2.10|10.0.0.1|5.1.2600", "", ["'1.2.10'", "'10.0.0.1'", "'5.1.2600'"]),
        ("1.234|999", "thousands: '.'", ["1234", "999"]),
        ("(20.25)|3-", "types: {v: 'FLOAT64'}", ["-20.25", "-3.0"]),
        ("20240131", "date_format: '%Y%m%d', types: {v: 'DATE'}", ["DATE '2024-01-31'"]),
        ("31/01/2024 8h05", "date_format: ['%d/%m/%Y %Hh%M']", ["DATETIME '2024-01-31T08:05:00'"]),
        ("31/01/2024 08:05+05:30", "date_format: '%d/%m/%Y'", ["DATETIME '2024-01-31T08:05:00+05:30'"]),
    ],
)
def test_values(run, values, options, expected):
    content = "k;v\n" + "".join(f"a;{value}\n" for value in values.split("|"))
    rows = run(content, f"FOR r IN read('a.csv', {{{options}}}) RETURN [r.v] AS v")
    assert rows[1:] == [[f"[{value}]"] for value in expected]


def test_exact_decimals_take_a_comma(run):
    script = "FOR r IN read('a.csv', {thousands: '.', types: {v: 'DECIMAL(8, 2)'}}) RETURN r.v"
    assert run("k;v\na;1.234,50\n", script)[1:] == [["1234.50"]]


def test_a_long_file_is_decoded_across_reads(run):
    content = ("k,v\n" + "a,日本語\n" * 20_000).encode("shift_jis")
    script = "FOR r IN read('a.csv', {encoding: 'shift_jis'}) RETURN r.v, count(*) AS n"
    assert run(content, script)[1:] == [["日本語", "20000"]]


def test_text_that_looks_like_dates_survives_a_round_trip(run):
    script = (
        "COPY (RETURN '2024/01/31' AS a, '01/02/2024' AS b) TO 'b.csv'; FOR r IN read('b.csv') RETURN [r.a, r.b] AS v"
    )
    assert run("", script)[-1] == ["['2024/01/31', '01/02/2024']"]


SHOUTED = changed("id;full_name;born;seen;balance", "ID;Full Name;BORN;Seen;BALANCE")


@pytest.mark.parametrize("route", ["stored", "read"])
def test_names_find_columns_in_another_spelling(run, route):
    assert run(SHOUTED, load(route, "types: {fullName: 'STRING'}"))[-3:] == VALUES


def test_files_may_spell_their_columns_differently(run):
    script = "FOR r IN read(['clean.csv', 'a.csv']) RETURN count(r.full_name) AS n"
    assert run(SHOUTED, script)[1:] == [["6"]]


def test_an_exact_name_wins_and_two_alike_are_no_match(run):
    assert run("a,A\n1,2\n", "FOR r IN read('a.csv') RETURN r.A, r.a")[1:] == [["2", "1"]]
    assert "no column 'ab'" in run("a_b,AB\n1,2\n", "FOR r IN read('a.csv') RETURN r.ab", fails=True)


@pytest.mark.parametrize("script", ["COPY {}; COPY {};", "CREATE VIRTUAL GRAPH g {{{}, {}}}; USE g"])
def test_keys_and_end_points_in_another_spelling(run, script):
    script = script.format(
        "NODES P FROM 'a.csv' KEY id",
        "EDGES E FROM 'a.csv' SOURCE P(id) DESTINATION P(boss_id) PROPERTIES (since)",
    )
    rows = run("ID,Boss Id,SINCE\n1,,\n2,1,3 May 2020\n", script + " MATCH (a)-[e]->(b) RETURN a.id, b.id, e.since")
    assert rows[-1] == ["2", "1", "2020-05-03"]


@pytest.mark.skipif(not SPECTRUM.is_dir(), reason="../shared/data/csv-spectrum is missing")
def test_csv_spectrum():
    files = sorted((SPECTRUM / "csvs").glob("*.csv"))
    assert files
    for file in files:
        expected = json.loads((SPECTRUM / "json" / f"{file.stem}.json").read_text())
        types = ", ".join(f"`{name}`: 'STRING'" for name in expected[0])
        out, _ = sheaf("--format", "json", "-c", f"FOR r IN read('{file}', {{types: {{{types}}}}}) RETURN r")
        assert [row["r"] for row in json.loads(out)] == expected, file.name
