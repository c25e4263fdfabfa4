"""Each optional feature of ISO GQL works if and only if docs/conformance.md lists it as supported."""

import re
from pathlib import Path

import pytest
import tomllib

import sheafdb

HERE = Path(__file__).resolve().parent
FEATURES = tomllib.loads((HERE / "features.toml").read_text())
PAGE = (HERE.parents[1] / "docs" / "conformance.md").read_text()
LEFT_OUT = set(re.findall(r"\bG[0-9A-Z]\d\d\b", PAGE.partition("### Left out")[2].partition("\n#")[0]))

GRAPH = """
INSERT (a:P {id: 1, name: 'a'})-[:K {w: 1}]->(b:P {id: 2})-[:K {w: 2}]->(c:P&Q {id: 3}),
       (a)-[:K {w: 5}]->(c), (c)-[:K {w: 3}]->(a), (b)~[:U {w: 9}]~(:R {id: 4})
"""


@pytest.mark.parametrize("code", [code for code, feature in FEATURES.items() if len(feature) > 1])
def test_feature(db, code):
    _, statements, value = FEATURES[code]
    db.execute(GRAPH)
    try:
        answer = db.execute(statements).fetchall()
    except sheafdb.Error as error:
        answer = str(error)
    assert answer != [(value,)] if code in LEFT_OUT else answer == [(value,)]


def test_diagnostic_records(db):
    """Feature GA08."""
    with pytest.raises(sheafdb.QueryError) as raised:
        db.execute("RETURN nobody")
    assert (raised.value.subject, raised.value.subject_kind, raised.value.schema) == ("nobody", "variable", "/")


def test_the_page_lists_every_feature_once():
    listed = []
    supported = PAGE.partition("### Supported")[2].partition("\n#")[0]
    for first, last in re.findall(r"\b(G[0-9A-Z]\d\d)(?:-(G[0-9A-Z]\d\d))?\b", supported):
        listed += [code for code in FEATURES if first <= code <= (last or first)]
    assert sorted([*listed, *LEFT_OUT]) == sorted(FEATURES)
