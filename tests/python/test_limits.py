"""Statements that nest or repeat without end are refused, and those within the limits fit a small stack."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import sheafdb

# The statement with `@` for the nested part, one level of that with `@` for the next, and the innermost part.
NESTED = {
    "brackets": ("RETURN @", "(@)", "1"),
    "signs": ("MATCH (a) RETURN @", "- @", "a.id"),
    "not": ("MATCH (a) RETURN @", "NOT @", "a.id = 1"),
    "sum": ("MATCH (a) RETURN @", "@ + a.id", "1"),
    "concatenation": ("MATCH (a) RETURN @", "@ || [a.id]", "[1]"),
    "null tests": ("MATCH (a) RETURN @", "(@) IS NULL", "a.id"),
    "properties": ("RETURN @", "@.x", "NULL"),
    "subscripts": ("MATCH (a) RETURN @", "@[0..1]", "[a.id]"),
    "calls": ("MATCH (a) RETURN @", "abs(@)", "a.id"),
    "lists": ("MATCH (a) RETURN DISTINCT @ AS x ORDER BY x", "[@]", "a.id"),
    "records": ("MATCH (a) RETURN DISTINCT @", "{x: @}", "a"),
    "case": ("MATCH (a) RETURN @", "CASE WHEN a.id > 0 THEN @ END", "a.id"),
    "simple case": ("MATCH (a) RETURN @", "CASE @ WHEN 1 THEN 2 WHEN 2 THEN 1 END", "a.id"),
    "casts": ("MATCH (a) RETURN @", "CAST(@ AS INT32)", "a.id"),
    "let": ("MATCH (a) RETURN @", "LET x = @ IN x * x END", "a.id"),
    "comprehension sources": ("MATCH (a) RETURN @", "[x IN @ | x + 1]", "[a.id]"),
    "comprehension bodies": ("MATCH (a) RETURN @", "[x IN [a.id] | @]", "x"),
    "quantifiers": ("MATCH (a) RETURN @", "any(x IN [a.id] WHERE @)", "x = 1"),
    "lambdas": ("MATCH (a) RETURN @", "list_transform([a.id], x -> @)", "x"),
    "labels": ("MATCH (a:@) RETURN a", "(!@)", "P"),
    "negated labels": ("MATCH (a:@) RETURN a", "!@", "P"),
    "exists": ("MATCH (a) RETURN @", "EXISTS { MATCH (a)-[]->() WHERE @ }", "a.id = 1"),
    "value": ("MATCH (a) RETURN @", "VALUE { MATCH (a)-[]->() RETURN max(1) + @ }", "1"),
    "count": ("MATCH (a) RETURN @", "COUNT { MATCH (a)-[]->() WHERE @ > 0 }", "a.id"),
    "optional": ("MATCH (a) @ RETURN a", "OPTIONAL { MATCH (a)-[]->() @ }", "MATCH (a)"),
    "call": ("MATCH (a) @", "CALL (a) { @ } RETURN n", "RETURN a.id AS n"),
    "writing call": ("MATCH (a) @ FINISH", "CALL (a) { @ }", "SET a.x = 1"),
    "braces": ("@", "{ @ }", "RETURN 1 AS n"),
    "nested unions": ("@", "{ @ } UNION RETURN 2 AS n", "RETURN 1 AS n"),
    "select": ("@", "SELECT n FROM { @ }", "RETURN 1 AS n"),
    "sub-paths": ("MATCH p = @ RETURN p", "(@)", "(a)-[]->(b)"),
    "path choices": ("MATCH @ RETURN a", "(@ | (a))", "(a)"),
    "simplified paths": ("MATCH (a)-/@/->(b) RETURN b", "(@)", "K"),
    "list types": ("RETURN CAST(NULL AS @)", "LIST<@ >", "INT"),
    "list suffixes": ("RETURN CAST(NULL AS @)", "@ LIST", "INT"),
    "record types": ("CREATE OR REPLACE GRAPH g { (:A {x @}) }", "RECORD {x @}", "INT"),
    "union types": ("RETURN 1 IS TYPED @", "ANY<INT | LIST<@ > >", "INT"),
    "stored lists": ("INSERT (a:Q {x: @}) RETURN a", "[@]", "1"),
    "graph expressions": ("USE @ RETURN 1", "VALUE { RETURN PROPERTY GRAPH @ }", "home"),
    "catalog paths": ("DROP GRAPH IF EXISTS @", "@/x", "/x"),
}
# The same, for what is long rather than deep.
CHAINED = {
    "or": ("MATCH (a) WHERE @ RETURN a", "@ OR a.id = 7", "a.id = 1"),
    "and": ("MATCH (a) WHERE @ RETURN a", "@ AND a.id < 7", "a.id = 1"),
    "union": ("@", "@ UNION RETURN 2 AS n", "RETURN 1 AS n"),
    "except": ("@", "@ EXCEPT RETURN 2 AS n", "RETURN 1 AS n"),
    "otherwise": ("@", "@ OTHERWISE RETURN 2 AS n", "RETURN 1 AS n"),
    "next": ("MATCH (a) RETURN a.id AS n @", "@ NEXT RETURN n + 1 AS n", ""),
    "filters": ("MATCH (a) @ RETURN a", "@ FILTER a.id < 7", ""),
    "calls": ("MATCH (a) @ RETURN a", "@ CALL (a) { FILTER a.id < 7 FINISH }", ""),
    "loops": ("RETURN 1 AS n @", "@ NEXT FOR x IN [n] RETURN x AS n", ""),
    "writes": ("MATCH (a) @", "@ SET a.x = 1", ""),
    "statements": ("@", "@ DROP GRAPH IF EXISTS g", ""),
}


def statement(form, levels):
    whole, level, innermost = form
    before, after = level.split("@")
    return whole.replace("@", before * levels + innermost + after * levels)


@pytest.fixture
def fits(db):
    """Runs a statement on a thread with a stack of 1 MB, and tells whether it was within the limits."""
    db.execute("INSERT (a:P {id: 1})-[:K]->(a)")

    def run(text):
        try:
            db.execute(text).fetchall()
        except sheafdb.Error as error:
            if error.gqlstatus != "54000":
                raise
            return False
        return True

    usual = threading.stack_size(2**20)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        threading.stack_size(usual)
        yield lambda form, levels: pool.submit(run, statement(form, levels)).result()


@pytest.mark.parametrize("name", NESTED)
def test_nesting_runs_up_to_its_limit(fits, name):
    form = NESTED[name]
    assert not fits(form, 100_000)
    accepted, refused = 8, 1024
    assert fits(form, accepted)
    assert not fits(form, refused)
    while refused - accepted > 1:
        middle = (accepted + refused) // 2
        accepted, refused = (middle, refused) if fits(form, middle) else (accepted, middle)


@pytest.mark.parametrize("name", CHAINED)
def test_long_chains_run_or_are_refused(fits, name):
    form = CHAINED[name]
    assert fits(form, 300)
    for parts in (990, 9990):
        fits(form, parts)
    assert not fits(form, 500_000)


@pytest.mark.parametrize(
    ("text", "part", "separator", "most", "status"),
    [
        ("INSERT (:@)", "L{}", "&", 255, "22G0P"),
        ("INSERT ()-[:@]->()", "L{}", "&", 255, "22G0R"),
        ("INSERT ({@})", "p{}: 1", ",", 4000, "22G0S"),
        ("INSERT ()~[{@}]~()", "p{}: 1", ",", 4000, "22G0T"),
        ("CREATE GRAPH g { (:@) }", "L{}", "&", 255, "22G0P"),
        ("CREATE GRAPH g { (:@ =>) }", "L{}", "&", 255, "42013"),
        ("CREATE GRAPH g { ()-[:@ =>]->() }", "L{}", "&", 255, "42015"),
    ],
)
def test_labels_and_properties_have_maxima(db, text, part, separator, most, status):
    db.execute(text.replace("@", separator.join(map(part.format, range(most)))))
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(text.replace("@", separator.join(map(part.format, range(most + 1)))))
    assert raised.value.gqlstatus == status
