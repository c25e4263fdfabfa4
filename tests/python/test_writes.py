import threading

import pytest

import sheafdb


def ids(db):
    return [row[0] for row in db.execute("MATCH (p:P) RETURN p.id ORDER BY p.id")]


def test_a_write_has_happened_when_execute_returns(tmp_path):
    with sheafdb.connect(tmp_path / "g") as db:
        assert db.execute("FOR r IN $rows INSERT (:P {id: r.id})", {"rows": [{"id": 1}, {"id": 2}]}).columns == []
        with sheafdb.connect(tmp_path / "g", read_only=True) as reader:
            assert ids(reader) == [1, 2]
            with pytest.raises(sheafdb.TransactionError):
                reader.execute("INSERT (:P {id: 3})")


def test_a_block_commits_or_rolls_back(db):
    with db.transaction():
        db.execute("INSERT (:P {id: 1})")
        assert db.in_transaction
        assert ids(db.cursor()) == []
    with pytest.raises(KeyError), db.transaction():
        db.execute("INSERT (:P {id: 2})")
        raise KeyError
    assert not db.in_transaction
    assert ids(db) == [1]


def test_a_refused_inner_block_leaves_the_outer_one_open(db):
    with db.transaction():
        db.execute("INSERT (:P {id: 1})")
        with pytest.raises(sheafdb.TransactionError), db.transaction():
            pass
    assert ids(db) == [1]


def test_a_read_only_block_keeps_its_snapshot(db):
    with db.transaction(read_only=True):
        db.cursor().execute("INSERT (:P {id: 1})")
        assert ids(db) == []
    assert ids(db) == [1]


def test_closing_a_cursor_rolls_back(db):
    cursor = db.cursor()
    with pytest.raises(sheafdb.Error, match="closed"), cursor.transaction():
        cursor.execute("INSERT (:P {id: 1})")
        cursor.close()
    db.execute("INSERT (:P {id: 2})")
    assert ids(db) == [2]


def test_a_writer_waits_only_for_its_timeout():
    with sheafdb.connect(write_timeout=0.01) as db, db.transaction(), pytest.raises(sheafdb.StorageError) as raised:
        db.cursor().execute("INSERT (:P)")
    assert raised.value.gqlstatus == "55000"


def test_blocks_in_threads_queue(db):
    db.execute("INSERT (:P {id: 0})")

    def increment(cursor):
        for _ in range(50):
            with cursor.transaction():
                cursor.execute("MATCH (p:P) SET p.id = $id", {"id": ids(cursor)[0] + 1})

    threads = [threading.Thread(target=increment, args=[db.cursor()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ids(db) == [150]


def test_changed_labels_reach_arrow_and_elements(social):
    social.execute("MATCH (p:Person {id: 2}) SET p:Admin REMOVE p:Person")
    result = social.execute("MATCH (p) RETURN p ORDER BY p.id LIMIT 2")
    nodes = result.to_arrow().column("p").to_pylist()
    assert [node["_labels"] for node in nodes] == [["Person"], ["Admin"]]
    assert set(nodes[1]) == {"_id", "_labels", "id", "name", "age"}
    assert [list(row[0].labels) for row in result] == [["Person"], ["Admin"]]


def test_profile_counts_the_rows_of_each_write(social):
    rows = social.execute("PROFILE MATCH ()-[e]->() SET e.x = 1 FILTER e.since > 2001 DELETE e").fetchall()
    assert [(row[1], row[4]) for row in rows if row[1] in ("Set", "Delete")] == [("Set", 3), ("Delete", 2)]


def test_backup_and_check(tmp_path):
    with sheafdb.connect(tmp_path / "g") as db:
        db.execute("INSERT (:P {id: 1})")
        db.backup(tmp_path / "copy")
    with sheafdb.connect(tmp_path / "copy") as copy:
        copy.check()
        assert ids(copy) == [1]
