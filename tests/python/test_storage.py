"""The files of a database: the kept fixture of the format, check, backup, and readers beside a writing process."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from test_shell import PATIENCE, SHELL, output, sheaf

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "format-2"

# Every column layout and every part of the manifest before the checkpoint, and every kind of change after it.
HISTORY = """
CREATE GRAPH TYPE shop { (:Item {sku INT64 PRIMARY KEY, price FLOAT64 NOT NULL DEFAULT 1.5}) };
CREATE GRAPH north TYPED shop;
CREATE SCHEMA /far/away;
CREATE GRAPH TYPE /far/away/t { (:A => :B)~[:E]~(:A) };
USE north INSERT (:Item {sku: 7});
ALTER GRAPH home ADD (:P {name STRING PRIMARY KEY, unused INT64});
CREATE INDEX ON P(age);
INSERT (a:P {name: 'Ada', age: 36, kind: 'x', tags: ['p', 'q'], place: {city: 'London'}, mixed: 1}),
       (g:P {name: 'Gone', kind: 'x'}),
       (b:P {name: 'Bob, whose name is not short', age: 7, kind: 'x', mixed: 'one', born: DATE '2020-02-29'}),
       (c:P {name: 'Cy', age: 1000, kind: 'y'}), (d:P {name: 'Di', kind: 'y'}),
       (c)-[:K {w: 0.5}]->(a), (a)-[:K]->(g), (a)-[:K {w: 1.5}]->(b), (a)-[:K]->(d);
MATCH (p:P {name: 'Gone'}) DETACH DELETE p;
MATCH (p:P {name: 'Ada'}) SET p:Admin;
CREATE GRAPH /far/away/g ANY NEXT USE /far/away/g INSERT (a)~[:Stored]~(a);
CHECKPOINT;
MATCH (c:P {name: 'Cy'}) INSERT (c)-[:K {w: 2.5}]->(:P {name: 'Eve', age: 20, tags: ['r']});
MATCH (p:P {name: 'Cy'}) SET p.age = 41, p:Admin;
MATCH (p:P {name: 'Di'}) DETACH DELETE p;
ALTER NODE P RENAME PROPERTY kind TO sort;
USE north INSERT (:Item {sku: 8, price: 3.0});
USE /far/away/g MATCH (a) INSERT (a)~[:Logged]~(a);
"""
BOB = "Bob, whose name is not short"
ANSWERS = {
    "MATCH (p:P) RETURN p.name, p.age, p.sort, p.tags, p.place, p.mixed, p.born, p.unused ORDER BY p.name": [
        ["Ada", 36, "x", ["p", "q"], {"city": "London"}, 1, None, None],
        [BOB, 7, "x", None, None, "one", "2020-02-29", None],
        ["Cy", 41, "y", None, None, None, None, None],
        ["Eve", 20, None, ["r"], None, None, None, None],
    ],
    "MATCH (a)-[k:K]->(b) RETURN a.name, k.w, b.name ORDER BY k.w": [
        ["Cy", 0.5, "Ada"],
        ["Ada", 1.5, BOB],
        ["Cy", 2.5, "Eve"],
    ],
    "MATCH (p:Admin) RETURN p.name ORDER BY p.name": [["Ada"], ["Cy"]],
    "MATCH (p:P {age: 36}) RETURN p.name": [["Ada"]],
    "USE north MATCH (i:Item) RETURN i.sku, i.price ORDER BY i.sku": [[7, 1.5], [8, 3.0]],
    "USE /far/away/g MATCH ()~[e]~() RETURN labels(e) AS l ORDER BY l": [[["Logged"]], [["Stored"]]],
}


def rows(database, query, *options):
    return [list(row.values()) for row in json.loads(output(database, "--format", "json", "-c", query, *options))]


def assert_is_the_fixture(database, *options):
    assert {query: rows(database, query, *options) for query in ANSWERS} == ANSWERS
    assert output("check", database) == "ok\n"


def test_the_fixture_of_the_format_opens(tmp_path):
    if os.environ.get("SHEAF_REMAKE_FIXTURE"):
        shutil.rmtree(FIXTURE, ignore_errors=True)
        sheaf(FIXTURE, "-c", HISTORY)
    database = shutil.copytree(FIXTURE, tmp_path / "db")
    assert_is_the_fixture(database, "--read-only")
    sheaf("backup", database, tmp_path / "copy")
    assert_is_the_fixture(tmp_path / "copy")
    sheaf(database, "-c", "CHECKPOINT")
    assert_is_the_fixture(database)
    assert rows(database, "CREATE GRAPH south TYPED shop; USE south INSERT (i:Item {sku: 1}) RETURN i.price") == [[1.5]]


def test_check_and_backup_name_the_damaged_file(tmp_path):
    for file in FIXTURE.iterdir():
        if file.name == "lock":
            continue
        database = shutil.copytree(FIXTURE, tmp_path / file.name)
        damaged = bytearray(file.read_bytes())
        damaged[0] ^= 1
        (database / file.name).write_bytes(damaged)
        assert f"{file.name}' is damaged" in sheaf("check", database, status=1)[1]
        copy = database / "copy"
        backup = subprocess.run([SHELL, "backup", database, copy], capture_output=True, text=True, timeout=PATIENCE)
        if backup.returncode == 0:  # The log has replaced what is damaged.
            assert_is_the_fixture(copy)
        else:
            assert f"{file.name}' is damaged" in backup.stderr
            assert not (copy / "manifest").exists()


def test_readers_work_beside_a_writer_and_a_kill_keeps_just_its_commits(tmp_path):
    database, count = tmp_path / "db", "MATCH (p:P) RETURN COUNT(*)"
    command = [SHELL, database, "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        try:
            big = "x" * 2**20
            writer.stdin.write(f"INSERT (:P); INSERT (:P {{text: '{big}'}}); START TRANSACTION; INSERT (:P);\n")
            writer.stdin.write("RETURN 'ready' AS state;\n")
            writer.stdin.flush()
            assert any("ready" in line for line in writer.stdout)
            assert rows(database, count, "--read-only") == [[2]]
            assert "55000" in sheaf(database, "-c", count, status=1)[1]
            assert output("check", database) == "ok\n"
            sheaf("backup", database, tmp_path / "copy")
        finally:
            writer.kill()
            writer.wait(PATIENCE)
    for path in (database, tmp_path / "copy"):
        assert rows(path, "MATCH (p:P) RETURN COUNT(*), MAX(CHAR_LENGTH(p.text))") == [[2, 2**20]]
    assert "cannot back up" in sheaf("backup", database, tmp_path / "copy", status=1)[1]
