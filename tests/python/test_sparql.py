"""SPARQL's interfaces, and the rules that the W3C suite does not reach."""

import datetime
import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sheafdb

SHELL = os.environ.get("SHEAF_SHELL", str(Path(__file__).resolve().parents[2] / "build/release/bin/sheaf"))
EX = "http://ex/"
XSD = "http://www.w3.org/2001/XMLSchema#"
PREFIXES = f"PREFIX : <{EX}> PREFIX xsd: <{XSD}> "
LARGEST = 2**63 - 1
COLUMNS = {
    "name": ["Ada", 'B,"o"', "Čeněk\t<&>", None],
    "team": ["r", "r", "g", "g"],
    "age": [36, 20, None, 51],
    "big": [LARGEST, LARGEST, 1, 1],
    "pay": [Decimal("1.50"), Decimal("2.25"), Decimal("10.00"), Decimal("0.25")],
    "score": [1.0, float("nan"), -2.5, 1.0],
    "born": [datetime.date(year, 3, 1) for year in (1990, 2006, 1980, 1975)],
}


@pytest.fixture
def setup(tmp_path):
    """The statements that make and choose the graph."""
    pq.write_table(pa.table({"id": [1, 2, 3, 4], "boss": [2, 3, 1, None], **COLUMNS}), tmp_path / "P.parquet")
    maps = "".join(
        f'; rr:predicateObjectMap [ rr:predicate :{name} ; rr:objectMap [ rr:column "{name}" ] ]' for name in COLUMNS
    )
    (tmp_path / "mapping.ttl").write_text(
        f"""@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix : <{EX}> .
        :People rr:logicalTable [ rr:tableName "P" ] ; rr:subjectMap [ rr:template "{EX}p{{id}}" ; rr:class :Person ] ;
          rr:predicateObjectMap [ rr:predicate :boss ; rr:objectMap [ rr:template "{EX}p{{boss}}" ] ] {maps} ."""
    )
    return f"CREATE VIRTUAL GRAPH g FROM R2RML '{tmp_path}/mapping.ttl' TABLES '{tmp_path}'; SESSION SET GRAPH g"


@pytest.fixture(params=["TRUE", "FALSE"], ids=["optimized", "plain"])
def people(db, setup, request):
    db.execute(f"{setup}; SESSION SET OPTION optimize = {request.param}")
    return db


def rows(db, query):
    return db.sparql(PREFIXES + query).fetchall()


def ids(db, pattern):
    return sorted(int(iri.removeprefix(EX + "p")) for (iri,) in rows(db, f"SELECT ?p {{ {pattern} }}"))


def terms(db, query):
    """The rows as lines of TSV, with short datatypes."""
    return db.sparql(PREFIXES + query, format="tsv").replace(XSD, "").splitlines()[1:]


def operators(db, query):
    return [row[1].strip() for row in db.sparql(f"EXPLAIN {PREFIXES}{query}")]


def test_columns_have_the_types_of_the_tables(db, setup):
    db.execute(setup)
    result = db.sparql(
        PREFIXES + "SELECT * { ?p :name ?name ; :age ?age ; :pay ?pay ; :score ?score ; :born ?born } ORDER BY ?p"
    )
    assert result.columns == ["p", "name", "age", "pay", "score", "born"]
    assert result.fetchone() == (EX + "p1", "Ada", 36, Decimal("1.5"), 1.0, datetime.date(1990, 3, 1))
    assert "ANY" not in result.types
    assert result.to_arrow().num_rows == 2


def test_mixed_terms_come_as_their_own_values(people):
    assert rows(people, "SELECT ?o { :p4 ?p ?o } ORDER BY DESC(?o)") == [
        ("g",),
        (datetime.date(1975, 3, 1),),
        (51,),
        (1,),
        (1,),
        (Decimal("0.25"),),
        (EX + "Person",),
    ]


def test_the_other_forms(people):
    assert rows(people, "ASK { :p1 :boss :p2 }") == [(True,)]
    assert rows(people, "ASK { :p1 :boss :p3 }") == [(False,)]
    built = rows(people, "CONSTRUCT { :all :team ?t . ?t :bad 1 . :all :none ?unbound } { ?p :team ?t }")
    assert sorted(built) == [(EX + "all", EX + "team", "g"), (EX + "all", EX + "team", "r")]
    described = rows(people, "DESCRIBE :p4 ?b ?none { :p1 :boss ?b }")
    assert {subject for subject, _, _ in described} == {EX + "p2", EX + "p4"}
    assert len(described) == 7 + 9
    assert len(rows(people, "DESCRIBE :p4 ?p { ?p :age 0 }")) == 7


def test_documents(people):
    query = PREFIXES + 'SELECT ?name ?age (STRLANG("x", "EN") AS ?tag) { ?p :name ?name OPTIONAL { ?p :age ?age } } '
    query += "ORDER BY ?p OFFSET 1"
    assert json.loads(people.sparql(query, format="json"))["results"]["bindings"][0] == {
        "name": {"type": "literal", "value": 'B,"o"'},
        "age": {"type": "literal", "value": "20", "datatype": XSD + "integer"},
        "tag": {"type": "literal", "value": "x", "xml:lang": "en"},
    }
    assert people.sparql(query, format="csv") == 'name,age,tag\r\n"B,""o""",20,x\r\nČeněk\t<&>,,x\r\n'
    assert people.sparql(query, format="tsv").splitlines()[2] == '"Čeněk\\t<&>"\t\t"x"@en'
    assert "<literal>Čeněk\t&lt;&amp;&gt;</literal>" in people.sparql(query, format="xml")
    triple = people.sparql(PREFIXES + "CONSTRUCT WHERE { :p1 :boss ?b }", format="ntriples")
    assert triple == f"<{EX}p1> <{EX}boss> <{EX}p2> .\n"
    assert json.loads(people.sparql("SELECT * {}", format="json"))["results"]["bindings"] == [{}]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("?score > 0", [1, 4]),
        ("0 <= ?score", [1, 4]),
        ("!(?score > 0)", [2, 3]),
        ("?score != 1", [2, 3]),
        ("?score = ?score", [1, 3, 4]),
        ("?score", [1, 3, 4]),
        ("?age > 30", [1, 4]),
        ("!(?age > 30)", [2]),
        ("?age > 30 || ?pay = 10", [1, 3, 4]),
        ("?age NOT IN (20, 'x')", [1, 4]),
        ("?big + 1 > 0", [3, 4]),
        ("1 / (?age - 20) > 0", [1, 4]),
        ("?pay * 2 = 4.5e0", [2]),
        ("ROUND(?pay) = 2", [1, 2]),
        ("ROUND(?score) = -2", [3]),
        ("?born < '1985-01-01'^^xsd:date", [3, 4]),
        ("?born > '1985-01-01Z'^^xsd:date", [1, 2]),
        ("YEAR(?born) = 2006", [2]),
        ("?born > 1", []),
        ("COALESCE(?age, ?pay) = 10", [3]),
        ("IF(?age > 30, ?pay, 7) > 1", [1, 2]),
    ],
)
def test_columns_and_terms_give_one_answer(people, condition, expected):
    columns = "?p :score ?{0}score ; :pay ?{0}pay ; :big ?{0}big ; :born ?{0}born OPTIONAL {{ ?p :age ?{0}age }}"
    assert ids(people, f"{columns.format('')} FILTER({condition})") == expected
    # A choice between two types hides the column's type.
    hidden = " ".join(f"BIND(IF(STRLEN(STR(?p)) = 0, :none, ?_{name}) AS ?{name})" for name in COLUMNS)
    assert ids(people, f"{columns.format('_')} {hidden} FILTER({condition})") == expected


def test_aggregates(people):
    nothing = "SELECT (COUNT(*) AS ?n) (SUM(?v) AS ?s) (AVG(?v) AS ?a) (MAX(?v) AS ?m) (GROUP_CONCAT(?v) AS ?g) "
    nothing += "{ ?p :pay ?v FILTER(?v > 99) }"
    assert rows(people, nothing) == [(0, 0, 0, None, "")]
    assert terms(people, nothing) == ['"0"^^<integer>\t"0"^^<integer>\t"0"^^<integer>\t\t""']
    assert rows(people, nothing + " GROUP BY (1 AS ?key)") == []
    assert rows(people, "SELECT (SUM(?v) AS ?s) { ?p :big ?v }") == [(2 * LARGEST + 2,)]
    assert rows(people, "SELECT (AVG(?v) AS ?a) { ?p :age ?v }") == [(Decimal("35.666666666666666667"),)]
    teams = "{ ?p :team ?t ; :pay ?pay OPTIONAL { ?p :age ?v } } GROUP BY ?t ORDER BY ?t"
    assert rows(people, f"SELECT (SUM(?v) AS ?s) (COUNT(?v) AS ?n) (MIN(?p) AS ?m) {teams}") == [
        (None, 1, EX + "p3"),
        (56, 2, EX + "p1"),
    ]
    assert terms(people, f"SELECT (SUM(IF(?pay > 5, ?pay + 0.5, 0)) AS ?s) {teams}") == [
        '"10.5"^^<decimal>',
        '"0"^^<integer>',
    ]


def test_a_cast_keeps_the_time_zone(people):
    assert rows(people, 'SELECT (TZ(xsd:dateTime("2020-01-31T10:20:30-08:00"^^xsd:dateTime)) AS ?z) {}') == [
        ("-08:00",)
    ]


def test_distinct_keeps_the_first_of_each_in_the_order(people):
    query = "SELECT DISTINCT ?t { ?p :team ?t ; :born ?born ; :pay ?pay } ORDER BY "
    assert rows(people, query + "?born") == [("g",), ("r",)]
    assert rows(people, query + "DESC(?born) ?pay") == [("r",), ("g",)]


def test_paths(people):
    assert ids(people, ":p1 :boss+ ?p") == [1, 2, 3]
    assert ids(people, "?p (:boss?/:boss?)+ :p4") == [4]
    assert ids(people, "?p :boss+ ?p") == [1, 2, 3]
    assert ids(people, ":p9 :boss* ?p") == [9]
    assert ids(people, ":p4 (:team/^:team)+ ?p") == [3, 4]
    assert ids(people, "?a :age 20 . ?a ^:boss? ?p") == [1, 2]


def test_subqueries_and_values_join_by_hash(db, setup):
    db.execute(setup)
    sizes = "{ SELECT ?t (COUNT(?age) AS ?n) { ?q :team ?t ; :age ?age } GROUP BY ?t }"
    for pattern, expected in [
        (f"?p :team ?t OPTIONAL {{ {sizes} FILTER(?n = 2) }} FILTER(BOUND(?n))", [1, 2]),
        (f"?p :team ?t MINUS {{ {sizes} FILTER(?n = 2) }}", [3, 4]),
        (f"{{ SELECT DISTINCT ?p ?t {{ ?p :team ?t }} }} {sizes} FILTER(?n = 1)", [3, 4]),
        ("?p :team ?t OPTIONAL { VALUES (?t ?n) { ('g' 1) ('g' 2) ('x' 3) } } FILTER(?n)", [3, 3, 4, 4]),
    ]:
        assert ids(db, pattern) == expected
        assert "HashJoin" in operators(db, f"SELECT ?p {{ {pattern} }}")


def test_an_ordered_limit_is_a_top_k_on_the_column(db, setup):
    db.execute(setup)
    query = "SELECT ?p { ?p :pay ?pay } ORDER BY DESC(?pay) LIMIT 1"
    assert rows(db, query) == [(EX + "p3",)]
    profile = {row[1].strip(): row[4] for row in db.sparql(f"PROFILE {PREFIXES}{query}")}
    assert (profile["TopK"], profile["Mint"]) == (1, 1)


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ("INSERT DATA { :a :b :c }", "51000", "Update"),
        ("SELECT * { SERVICE :s { ?s ?p ?o } }", "51000", "SERVICE"),
        ("SELECT * { ?s :none ?o FILTER(:f(?o)) }", "51000", "no function"),
        (r"SELECT * { ?s :name ?o FILTER(REGEX(?o, '(a)\\1')) }", "51000", "back-references"),
        (r"SELECT * { ?s :name ?o FILTER(REGEX(?o, CONCAT(?o, '(a)\\1'))) }", "51000", "back-references"),
        ("SELECT * { ?s nope:p ?o }", "42002", "not declared"),
        ("SELECT * { ?s ?p ?o FILTER(COUNT(*) > 1) }", "42000", "cannot stand here"),
        ("SELECT * { ?s ?p }", "42001", "expected a variable"),
        ("SELECT * " + "{" * 100_000, "54000", "nesting"),
        ("ASK { FILTER(" + "(" * 100_000, "54000", "nesting"),
        ("ASK { FILTER(" + "1+" * 100_000, "54000", "nesting"),
        ("ASK { ?s " + "(" * 100_000, "54000", "nesting"),
        ("ASK { " + "?s ?p ?o . " * 5000, "54000", "patterns"),
    ],
    ids=lambda value: value[:40],
)
def test_refusals(db, setup, query, status, message):
    db.execute(setup)
    with pytest.raises(sheafdb.Error, match=message) as raised:
        rows(db, query)
    assert raised.value.gqlstatus == status


def test_nested_functions_do_not_multiply_the_work(people):
    nested = "UCASE(SUBSTR(" * 40 + "?o" + ", 1))" * 40
    assert rows(people, f"SELECT ?v {{ :p1 ?p ?o BIND({nested} AS ?v) FILTER(?v = 'ADA') }}") == [("ADA",)]


def test_the_shell_mixes_gql_and_sparql(setup):
    def shell(*arguments):
        return subprocess.run([SHELL, "--sparql", *arguments], capture_output=True, text=True, check=True).stdout

    query = f"# it's; a comment\n{PREFIXES} SELECT ?age {{ :p1 :age ?age ; :name ?n FILTER(?age<99 && ?n != ';}}') }}"
    assert shell("--format", "csv", "-c", f"{setup}; {query}; ASK {{}}") == "age\n36\nboolean\ntrue\n"
    assert shell("--format", "sparql-tsv", "-c", setup, "-c", query) == f'?age\n"36"^^<{XSD}integer>\n'
