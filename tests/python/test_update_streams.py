"""LDBC SNB's update streams, applied one statement at a time, leave the graph that a bulk load of the result gives."""

from collections import Counter
from pathlib import Path

import pytest

import sheafdb

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "ldbc-snb-small"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is missing")

EVENTS_PER_TRANSACTION = 500

# For each kind of event, its fields, and then the statement that applies it. A field ending in # is a number, and one
# ending in * a list of numbers or of pairs of numbers.
TAGS = "FOR tag IN $tags MATCH (t:tag {id: tag}) INSERT (n)-[:hasTag]->(t)"
EVENTS = {
    1: (
        "id# firstName lastName gender birthday# created# ip browser place# language email tags* studies* jobs*",
        """MATCH (c:place {id: $place})
           INSERT (:person {id: $id, firstName: $firstName, lastName: $lastName, gender: $gender, birthday: $birthday,
                            creationDate: $created, locationIP: $ip, browserUsed: $browser, language: $language,
                            email: $email})-[:isLocatedIn]->(c);
           FOR tag IN $tags MATCH (p:person {id: $id}), (t:tag {id: tag}) INSERT (p)-[:hasInterest]->(t);
           FOR s IN $studies MATCH (p:person {id: $id}), (o:organisation {id: s[0]})
           INSERT (p)-[:studyAt {classYear: s[1]}]->(o);
           FOR j IN $jobs MATCH (p:person {id: $id}), (o:organisation {id: j[0]})
           INSERT (p)-[:workAt {workFrom: j[1]}]->(o)""",
    ),
    2: (
        "person# post# created#",
        "MATCH (p:person {id: $person}), (m:post {id: $post}) INSERT (p)-[:likes {creationDate: $created}]->(m)",
    ),
    3: (
        "person# comment# created#",
        "MATCH (p:person {id: $person}), (m:comment {id: $comment}) INSERT (p)-[:likes {creationDate: $created}]->(m)",
    ),
    4: (
        "id# title created# person# tags*",
        f"""MATCH (p:person {{id: $person}})
            INSERT (n:forum {{id: $id, title: $title, creationDate: $created}})-[:hasModerator]->(p) {TAGS}""",
    ),
    5: (
        "forum# person# joined#",
        "MATCH (f:forum {id: $forum}), (p:person {id: $person}) INSERT (f)-[:hasMember {joinDate: $joined}]->(p)",
    ),
    6: (
        "id# image created# ip browser language content length# person# forum# place# tags*",
        """MATCH (p:person {id: $person}), (f:forum {id: $forum}), (c:place {id: $place})
           INSERT (n:post&message {id: $id, imageFile: $image, creationDate: $created, locationIP: $ip,
                                   browserUsed: $browser, language: $language, content: $content, length: $length}),
                  (p)<-[:hasCreator]-(n)<-[:containerOf]-(f), (n)-[:isLocatedIn]->(c) """
        + TAGS,
    ),
    7: (
        "id# created# ip browser content length# person# place# post# comment# tags*",
        # Either $post or $comment is -1.
        """MATCH (p:person {id: $person}), (c:place {id: $place}), (m:message {id: $post + $comment + 1})
           INSERT (n:comment&message {id: $id, creationDate: $created, locationIP: $ip, browserUsed: $browser,
                                      content: $content, length: $length}),
                  (p)<-[:hasCreator]-(n)-[:replyOf]->(m), (n)-[:isLocatedIn]->(c) """
        + TAGS,
    ),
    8: (
        "one# other# created#",
        "MATCH (a:person {id: $one}), (b:person {id: $other}) INSERT (a)-[:knows {creationDate: $created}]->(b)",
    ),
}


def read_events():
    """The kind and the fields of each, in the order of their times."""
    files = sorted((DATA / "update_streams").glob("*.csv"))
    rows = [line.split("|") for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [(int(row[2]), row[3:]) for row in sorted(rows, key=lambda row: int(row[0]))]


def parameters_of(kind, fields):
    def value(name, text):
        if name.endswith("*"):
            return [[*map(int, item.split(","))] if "," in item else int(item) for item in text.split(";") if item]
        return int(text) if name.endswith("#") else text or None

    names = EVENTS[kind][0].split()
    return {name.rstrip("#*"): value(name, text) for name, text in zip(names, fields, strict=True)}


def rows_of(kind, fields):
    """The rows that an event adds to the generator's files, by table."""

    def linked(table, items):
        return [(table, [fields[0], *item.split(",")]) for item in items.split(";") if item]

    match kind, fields:
        case 1, [*start, place, language, email, tags, studies, jobs]:
            yield "person", [*start, language, email]
            yield from linked("person_isLocatedIn_place", place) + linked("person_hasInterest_tag", tags)
            yield from linked("person_studyAt_organisation", studies) + linked("person_workAt_organisation", jobs)
        case 4, [*forum, person, tags]:
            yield "forum", forum
            yield from linked("forum_hasModerator_person", person) + linked("forum_hasTag_tag", tags)
        case 6, [*post, person, forum, place, tags]:
            yield "post", post
            yield "forum_containerOf_post", [forum, post[0]]
            yield from linked("post_hasCreator_person", person) + linked("post_isLocatedIn_place", place)
            yield from linked("post_hasTag_tag", tags)
        case 7, [*comment, person, place, post, parent, tags]:
            yield "comment", comment
            yield from linked("comment_hasCreator_person", person) + linked("comment_isLocatedIn_place", place)
            yield from linked("comment_hasTag_tag", tags)
            yield from linked(
                *(("comment_replyOf_comment", parent) if post == "-1" else ("comment_replyOf_post", post))
            )
        case _:
            tables = {2: "person_likes_post", 3: "person_likes_comment", 5: "forum_hasMember_person"}
            yield (tables | {8: "person_knows_person"})[kind], fields


def bulk_load(db, files):
    for table, file in sorted(files.items(), key=lambda entry: "_" in entry[0]):
        options = {"delimiter": "|", "quote": ""}
        if "_" in table:
            source, label, destination = table.split("_")
            with file.open(encoding="utf-8") as lines:
                options |= {"header": True, "columns": ["src", "dst", *next(lines).strip().split("|")[2:]]}
            statement = f"COPY EDGES {label} FROM $file SOURCE {source}(src) DESTINATION {destination}(dst)"
        else:
            statement = f"COPY NODES {table}{'&message' if table in ('post', 'comment') else ''} FROM $file KEY id"
        db.execute(f"{statement} WITH $options", {"file": str(file), "options": options})


def contents(db):
    def plain(element):
        return tuple(element.labels), tuple(sorted(element.properties.items()))

    found = Counter(plain(node) for (node,) in db.execute("MATCH (n) RETURN n").fetchall())
    # Starting from a key at either end reads the adjacency of that direction.
    for label in ("person", "forum", "post", "comment", "tag", "tagclass", "place", "organisation"):
        ids = [key for (key,) in db.execute(f"MATCH (n:{label}) RETURN n.id").fetchall()]
        for arrow in ("-[e]->", "<-[e]-"):
            query = f"FOR key IN $ids MATCH (a:{label} {{id: key}}){arrow}(b) RETURN key, e, labels(b), b.id"
            rows = db.execute(query, {"ids": ids}).fetchall()
            found.update((label, key, arrow, plain(edge), tuple(labels), far) for key, edge, labels, far in rows)
    return found


def test_update_streams_leave_the_graph_of_a_bulk_load(tmp_path):
    events = read_events()
    assert {kind for kind, _ in events} == set(EVENTS)
    files = {file.name.removesuffix("_0_0.csv"): file for file in (DATA / "vanilla").glob("*/*.csv")}

    lines = {table: file.read_text(encoding="utf-8").splitlines() for table, file in files.items()}
    for event in events:
        for table, row in rows_of(*event):
            lines[table].append("|".join(row))
    for table, rows in lines.items():
        (tmp_path / f"{table}.csv").write_text("\n".join(rows), encoding="utf-8")
    with sheafdb.connect() as db:
        bulk_load(db, {table: tmp_path / f"{table}.csv" for table in lines})
        expected = contents(db)
    assert expected.total() == sum((len(rows) - 1) * (2 if "_" in table else 1) for table, rows in lines.items())

    path = str(tmp_path / "graph.sheaf")
    with sheafdb.connect(path) as db:
        bulk_load(db, files)
        for number, first in enumerate(range(0, len(events), EVENTS_PER_TRANSACTION)):
            with db.transaction():
                for kind, fields in events[first : first + EVENTS_PER_TRANSACTION]:
                    db.execute(EVENTS[kind][1], parameters_of(kind, fields))
            if number == 5:
                db.execute("CHECKPOINT")
        assert contents(db) == expected
    with sheafdb.connect(path) as db:
        db.execute("CHECKPOINT")
        assert contents(db) == expected
