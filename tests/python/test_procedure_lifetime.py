"""Stopping a procedure, keeping one, and hearing from one."""

import logging
import os
import signal
import subprocess
import threading

import pyarrow as pa
import pytest

import sheafdb
from test_shell import PATIENCE, SHELL, open_terminal, output, sheaf  # noqa: F401

GRAPH = "INSERT (a:V {id: 1})-[:E]->(b:V {id: 2})-[:E]->(:V {id: 3})-[:E]->(a)"
ENDLESS = {
    "empty loop": "WHILE true THEN { }",
    "loop of scalars": "VALUE i = 0 WHILE i >= 0 THEN { SET i = (i + 1) % 7 IF i > 3 THEN { CONTINUE } }",
    "loop of steps": """VALUE front ACTIVE_SET MATCH (v:V {id: 1}) FINALLY { SET front = v }
                        WHILE true THEN { MATCH (s)-[]->(t) WHERE s IN front FINALLY { SET front = t } }""",
    "loop in PER PATH": "MATCH (s)-[]->(t) PER PATH { VALUE i = 0 WHILE t.id = 2 THEN { SET i = 1 - i } }",
    "loop in PER NODE": "MATCH (v) PER NODE (v) { WHILE true THEN { WHILE true THEN { BREAK } } }",
}
# It writes before the call, and would write after it.
WRITING_CALL = (
    "MATCH (v:V) SET v.touched = true INSERT (:Left) RETURN count(*) AS c NEXT CALL endless() YIELD n INSERT (:Left)"
)
TRACES = "MATCH (v) WHERE v.touched OR v:Left RETURN count(*) AS traces"
TWICE = "CREATE PROCEDURE twice(n INT64 DEFAULT 4) RETURNS (r INT64) AS { VALUE s = 'it''s; \"é\"' RETURN 2 * n }"


def create_endless(body):
    return f"CREATE PROCEDURE endless() RETURNS (n INT64) AS {{ {body} RETURN 1 }}"


@pytest.fixture(params=ENDLESS)
def endless(request, db):
    db.execute(f"{GRAPH}; {create_endless(ENDLESS[request.param])}")
    return db


@pytest.mark.parametrize("parallel", [False, True])
def test_a_timeout_stops_it_and_leaves_no_writes(endless, parallel):
    endless.execute(f"SESSION SET OPTION eager_parallelism = {parallel}; SESSION SET OPTION timeout_ms = 100")
    with pytest.raises(sheafdb.Error) as raised:
        endless.execute(WRITING_CALL)
    assert raised.value.gqlstatus == "57001"
    endless.execute("SESSION SET OPTION timeout_ms = 0")
    assert endless.execute(TRACES).fetchall() == [(0,)]


def test_ctrl_c_stops_it_and_leaves_no_writes(endless):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT)).start()
        endless.execute(WRITING_CALL)
    assert endless.execute(TRACES).fetchall() == [(0,)]


@pytest.mark.parametrize("name", ["loop of steps", "loop in PER PATH"])
def test_ctrl_c_in_the_shell_stops_it_and_leaves_no_writes(tmp_path, name):
    database = str(tmp_path / "g")
    body = ENDLESS[name].replace("MATCH", "LOG_WARN('begun') MATCH", 1)
    sheaf(database, "-c", GRAPH, "-c", create_endless(body))
    with subprocess.Popen([SHELL, database, "-c", WRITING_CALL], stderr=subprocess.PIPE) as shell:
        try:
            assert b"begun" in shell.stderr.readline()
            shell.send_signal(signal.SIGINT)
            assert shell.wait(PATIENCE) == 130
        finally:
            shell.kill()
    assert output(database, "--format=csv", "-c", TRACES) == "traces\n0\n"


def test_the_prompt_shows_progress_and_survives_ctrl_c(open_terminal):  # noqa: F811
    terminal = open_terminal()
    terminal.enter(f"{GRAPH};")
    terminal.enter(f"{create_endless(ENDLESS['loop in PER NODE'])};")
    terminal.send("CALL endless();\r")
    terminal.expect("Ctrl-C cancels")
    terminal.send("\x03")
    terminal.expect("sheaf> ")
    assert "│ 42 │" in terminal.enter("RETURN 6 * 7 AS v;")


def test_a_stopped_call_leaves_its_transaction_open_with_the_earlier_writes(db):
    db.execute(f"{GRAPH}; {create_endless(ENDLESS['loop of steps'])}; START TRANSACTION; INSERT (:Kept)")
    db.execute("SESSION SET OPTION timeout_ms = 100")
    with pytest.raises(sheafdb.CancelledError):
        db.execute(WRITING_CALL)
    db.execute("SESSION SET OPTION timeout_ms = 0; COMMIT")
    assert db.execute(TRACES).fetchall() == [(0,)]
    assert db.execute("MATCH (v:Kept) RETURN count(*)").fetchall() == [(1,)]


@pytest.mark.parametrize(
    "body",
    [
        "VALUE l ListAgg<INT64> WHILE true THEN { MATCH (v:Many) PER NODE (v) { SET @l += v.id } }",
        "NODE VALUE l ListAgg<INT64> MATCH (v:Many) PER NODE (v) { WHILE true THEN { SET v.@l += v.id } }",
        "NODE VALUE l SetAgg<INT64> MATCH (v) PER PATH { VALUE i = 0 WHILE true THEN { SET v.@l += i, i = i + 1 } }",
        "TABLE t TYPED TABLE {id INT64} MATCH (v:Many) PER NODE (v) { WHILE true THEN { EXPORT v.id INTO t } }",
    ],
)
def test_the_memory_limit_stops_one_that_grows(body):
    with sheafdb.connect(threads=2, memory_limit="32MB") as db:
        db.execute("COPY NODES Many FROM $t KEY id", {"t": pa.table({"id": range(5000)})})
        db.execute(f"{GRAPH}; {create_endless(body)}; SESSION SET OPTION timeout_ms = 20000")
        with pytest.raises(sheafdb.Error) as raised:
            db.execute(WRITING_CALL)
        assert raised.value.gqlstatus == "53000"
        assert db.execute(TRACES).fetchall() == [(0,)]
        assert db.execute("CALL algo.wcc() YIELD node RETURN count(*)").fetchall() == [(5003,)]


def has_twice(db):
    listed = any(row[0] == "twice" for row in db.execute("SHOW PROCEDURES"))
    try:
        assert db.execute("CALL twice()").fetchall() == [(8,)]
    except sheafdb.QueryError:
        assert not listed
        return False
    assert listed
    return True


@pytest.mark.parametrize("checkpoint", [False, True])
def test_creating_and_dropping_survive_a_reopen(tmp_path, checkpoint):
    for statement, present in ((TWICE, True), ("INSERT (:V)", True), ("DROP PROCEDURE twice", False)):
        with sheafdb.connect(tmp_path / "g") as db:
            db.execute(statement + "; CHECKPOINT" * checkpoint)
        with sheafdb.connect(tmp_path / "g", read_only=True) as db:
            assert has_twice(db) == present


def test_creating_and_dropping_are_transactional(db):
    other = db.cursor()
    for statement, before in ((TWICE, False), ("DROP PROCEDURE twice", True)):
        for ending, after in (("ROLLBACK", before), ("COMMIT", not before)):
            db.execute(f"START TRANSACTION; {statement}")
            assert (has_twice(db), has_twice(other)) == (not before, before)
            db.execute(ending)
            assert (has_twice(db), has_twice(other)) == (after, after)


def test_a_cached_call_follows_a_replacement(db):
    db.execute(TWICE)
    db.execute("CREATE PROCEDURE outer_one() RETURNS (r INT64) AS { CALL twice(1) YIELD r RETURN r }")
    for factor in (2, 3, 5):
        db.cursor().execute(TWICE.replace("CREATE", "CREATE OR REPLACE").replace("2 *", f"{factor} *"))
        assert db.execute("CALL outer_one()").fetchall() == [(factor,)]


def test_a_backup_and_an_export_hold_the_procedures(tmp_path):
    with sheafdb.connect(tmp_path / "g") as db:
        db.execute(TWICE)
        source = db.execute("DESCRIBE PROCEDURE twice").fetchall()
        db.backup(tmp_path / "copy")
        db.execute(f"EXPORT DATABASE '{tmp_path / 'folder'}'")
    with sheafdb.connect(tmp_path / "copy") as copy, sheafdb.connect() as imported:
        imported.execute(f"IMPORT DATABASE '{tmp_path / 'folder'}'")
        for each in (copy, imported):
            assert has_twice(each)
            assert each.execute("DESCRIBE PROCEDURE twice").fetchall() == source


def test_logs_reach_python(db, caplog):
    caplog.set_level(logging.DEBUG, "sheafdb")
    db.execute(f"{GRAPH}; SESSION SET OPTION eager_parallelism = true; SESSION SET OPTION batch_size = 2")
    db.execute("""{ LOG_DEBUG('100%s {}') MATCH (v:V) PER NODE (v) { IF v.id > 1 THEN { LOG_INFO('node ', v.id) } }
                    LOG_WARN(1 + 1) LOG_ERROR('last') }""")
    first, *middle, third, last = [(record.levelname, record.getMessage()) for record in caplog.records]
    assert [first, third, last] == [("DEBUG", "100%s {}"), ("WARNING", "2"), ("ERROR", "last")]
    assert sorted(middle) == [("INFO", "node 2"), ("INFO", "node 3")]


def test_a_fatal_log_fails_the_statement_only_where_it_is_reached(db):
    db.execute(GRAPH)
    block = "{ MATCH (v:V) PER NODE (v) { IF v.id = $id THEN { LOG_FATAL('bad node ', v.id) } } RETURN 1 AS done }"
    assert db.execute(block, {"id": 9}).fetchall() == [(1,)]
    with pytest.raises(sheafdb.Error, match="bad node 2"):
        db.execute(block, {"id": 2})


def test_the_shell_keeps_logs_out_of_its_results():
    results, logged = sheaf("--format=csv", "-c", "{ LOG_WARN('round ', 1) RETURN 7 AS v }")
    assert (results, logged) == ("v\n7\n", "warning: round 1\n")
