"""What takes more than one session, or a caller's parameters. The rest is in tests/queries/sessions.test."""

import pytest

import sheafdb


def error_of(db, text):
    with pytest.raises(sheafdb.Error) as raised:
        db.execute(text)
    return raised.value


def test_a_passed_parameter_hides_the_sessions(db):
    db.execute("SESSION SET VALUE $a = 1 SESSION SET VALUE $b = 2")
    assert db.execute("RETURN $a, $b", {"b": 20}).fetchall() == [(1, 20)]
    assert db.execute("RETURN $a, $b").fetchall() == [(1, 2)]


def test_a_parameter_keeps_the_value_that_it_was_set_to(db):
    db.execute("INSERT (:P); SESSION SET VALUE $n = COUNT { (:P) }; INSERT (:P)")
    assert db.execute("RETURN $n").fetchall() == [(1,)]


def test_an_error_names_its_subject_and_the_schema(db):
    db.execute("CREATE SCHEMA /s; SESSION SET SCHEMA /s")
    error = error_of(db, "USE g RETURN 1")
    assert (error.subject_kind, error.subject, error.schema) == ("graph", "s/g", "/s")


def test_closing_rolls_back_and_ends_the_session(tmp_path):
    with sheafdb.connect(tmp_path / "db") as db:
        db.execute("INSERT (:Kept)")
        db.execute("START TRANSACTION INSERT (:Lost) SESSION CLOSE")
        assert error_of(db, "RETURN 1").gqlstatus == "08003"
    with sheafdb.connect(tmp_path / "db") as db:
        assert db.execute("MATCH (n) RETURN labels(n)").fetchall() == [(["Kept"],)]
