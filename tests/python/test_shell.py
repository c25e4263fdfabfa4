import csv
import fcntl
import io
import json
import os
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHELL = os.environ.get("SHEAF_SHELL", str(ROOT / "build/release/bin/sheaf"))
PATIENCE = 60


def sheaf(*arguments, status=0, stdin="", cwd=None):
    finished = subprocess.run([SHELL, *arguments], input=stdin.encode(), capture_output=True, cwd=cwd, timeout=PATIENCE)
    assert finished.returncode == status, finished.stderr
    return finished.stdout.decode(), finished.stderr.decode()


def output(*arguments, **options):
    return sheaf(*arguments, **options)[0]


class Terminal:
    """The shell under a pseudo-terminal of 60 columns."""

    def __init__(self, home):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", SHELL], stdin=slave, stdout=slave, stderr=slave, env={"HOME": home, "TERM": "xterm"}
        )
        os.close(slave)
        self.unread = b""
        self.expect("sheaf> ")

    def send(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Returns the output up to `text`."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        # The editor shows its prompt just before it takes the terminal over. Keys typed in between would be echoed.
        deadline = time.monotonic() + PATIENCE
        while text.endswith("> ") and termios.tcgetattr(self.master)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        return before.decode()

    def enter(self, keys):
        """Types a line and returns what is printed before the next prompt."""
        self.send(keys + "\r")
        self.expect("\n")
        return self.expect("sheaf> ")

    def leave(self):
        self.send(".quit\r")
        assert self.process.wait(PATIENCE) == 0


@pytest.fixture
def open_terminal(tmp_path):
    terminals = []

    def open_one():
        terminals.append(Terminal(str(tmp_path)))
        return terminals[-1]

    yield open_one
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.master)


def test_table_aligns_wide_characters_and_escapes_controls():
    query = r"FOR r IN [{s: '東京', n: 1000}, {s: 'a\nb\u001b', n: 7}] RETURN r.s AS s, r.n AS n"
    assert output("-c", query).splitlines() == [
        "┌──────────┬──────┐",
        "│ s        │    n │",
        "├──────────┼──────┤",
        "│ 東京     │ 1000 │",
        r"│ a\nb\x1b │    7 │",
        "└──────────┴──────┘",
        "2 rows",
    ]


def test_a_piped_table_is_never_cut():
    assert output("-c", f"FOR x IN {list(range(500))} RETURN x").count("\n") == 500 + 5


def test_csv_quotes_and_tells_null_from_empty():
    text = output("--format", "csv", "--param", 's=a,"b"\nc', "-c", "RETURN $s AS `x,y`, '' AS e, NULL AS n, 1.5 AS f")
    assert text.endswith(',"",,1.5\n')
    assert list(csv.reader(io.StringIO(text))) == [["x,y", "e", "n", "f"], ['a,"b"\nc', "", "", "1.5"]]


def test_json_formats():
    query = "FOR x IN [1, 2] FILTER x <= $n RETURN x, [x, NULL] AS l, {d: DATE '2020-01-02'} AS r"
    rows = [{"x": x, "l": [x, None], "r": {"d": "2020-01-02"}} for x in (1, 2)]
    for n in range(3):
        arguments = ("-c", query, "--param", f"n={n}")
        assert json.loads(output("--format", "json", *arguments)) == rows[:n]
        assert [json.loads(line) for line in output("--format=jsonl", *arguments).splitlines()] == rows[:n]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7", 7),
        ("-1.5", -1.5),
        ("true", True),
        ("null", None),
        ("007", "007"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        ("'7'", "7"),
        ('"7"', "7"),
        ("", ""),
        ("O'Neil; RETURN a=b", "O'Neil; RETURN a=b"),
        ('[1, {"k": "v"}]', [1, {"k": "v"}]),
    ],
)
def test_parameter_values(text, value):
    assert json.loads(output("--format", "json", "--param", f"v={text}", "-c", "RETURN $v AS v")) == [{"v": value}]


def test_inputs_run_in_order(tmp_path):
    (tmp_path / "s.gql").write_text("\ufeffRETURN 'b;' AS v; // a comment; still\nRETURN 'c' AS v /* ; */")
    arguments = ("-c", "RETURN 'a' AS v", "-f", "s.gql", "-f", "-", "-c", "RETURN 'e' AS v;")
    text = output("--format", "jsonl", *arguments, stdin="RETURN 'd' AS v;;", cwd=tmp_path)
    assert [json.loads(line)["v"] for line in text.splitlines()] == ["a", "b;", "c", "d", "e"]


def test_piped_statements_are_answered_as_they_arrive():
    with subprocess.Popen([SHELL, "--format=jsonl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as shell:
        for sent, answer in [(b"RETURN 1 AS v; RETURN ';", b'{"v":1}\n'), (b"' AS v;", b'{"v":";"}\n')]:
            shell.stdin.write(sent)
            assert shell.stdout.readline() == answer
    assert shell.returncode == 0


def test_an_error_stops_the_script_and_is_placed_in_it():
    out, err = sheaf("--format", "csv", stdin="RETURN 1 AS a;\n\nRETURN nope;\nRETURN 2 AS b;", status=1)
    assert out == "a\n1\n"
    assert "error[42002] at line 3, column 8" in err
    assert "  RETURN nope;\n         ^^^^\n" in err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--sparql", "-c", "SELECT * {}"], 1, "no R2RML mapping"),
        (["check", "absent"], 1, "absent"),
        (["backup", "db"], 2, "DB COPY"),
        (["-f", "missing.gql"], 1, "missing.gql"),
        (["-f", "."], 1, "directory"),
        (["--format", "xml"], 1, "jsonl"),
        (["--param", "nameless"], 1, "name=value"),
        (["--threads", "-1"], 1, "whole number"),
        (["--memory-limit", "lots"], 1, "lots"),
        (["--read-only", "absent"], 1, "absent"),
        (["--nonsense"], 2, "--help"),
        (["db", "RETURN 1"], 2, "-c"),
    ],
)
def test_bad_command_lines(tmp_path, arguments, status, message):
    assert message in sheaf(*arguments, status=status, cwd=tmp_path)[1]
    assert list(tmp_path.iterdir()) == []


def test_a_failed_write_is_an_error():
    with open("/dev/full", "w") as full:
        finished = subprocess.run([SHELL, "-c", "RETURN 1"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 1
    assert "cannot write" in finished.stderr


def test_the_demo_graph_survives_a_reopen(tmp_path):
    database, demo = str(tmp_path / "g"), ROOT / "examples/demo"
    sheaf(database, "-f", "load.gql", cwd=demo)
    text = output(
        database, "--read-only", "--threads=1", "--memory-limit=1GB", "--format=csv", "-f", "queries.gql", cwd=demo
    )
    assert "one,two,three\nAda,Bashir,Chiara\nAda,Bashir,Farah\nChiara,Émilie,Hana\n" in text
    assert "25G03" in sheaf(database, "--read-only", "-f", "load.gql", cwd=demo, status=1)[1]


def test_ctrl_c_ends_a_script(endless_query):
    command = [SHELL, "--format=jsonl", "-c", f"RETURN 1 AS v; {endless_query}; RETURN 2 AS v"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as shell:
        shell.stdout.readline()
        shell.send_signal(signal.SIGINT)
        assert shell.stdout.read() == b""
    assert shell.returncode in (130, -signal.SIGINT)


def test_prompt_continues_lines_and_survives_errors(open_terminal):
    terminal = open_terminal()
    terminal.send("RETURN 'né;\r")
    terminal.expect("...> ")
    answer = terminal.enter("e' AS word;")
    assert r"né;\ne" in answer
    assert "Time:" in answer
    assert "error[22012]" in terminal.enter("RETURN 1 / 0;")
    assert ".help" in terminal.enter(".nonsense")
    for command in (".format csv", ".timer off", ".param n=20"):
        assert terminal.enter(command) == ""
    assert terminal.enter("RETURN $n + 1 AS v;") == "v\r\n21\r\n"
    terminal.send("\x04")
    assert terminal.process.wait(PATIENCE) == 0


def test_editing_and_history_across_sessions(open_terminal):
    first = open_terminal()
    assert "│ 42 │" in first.enter("6 * 7 AS v;\x01RETURN ")
    first.leave()
    assert "│ 42 │" in open_terminal().enter("\x1b[A")


def test_terminal_tables_fit_the_screen(open_terminal):
    terminal = open_terminal()
    terminal.enter(".rows 4")
    lines = terminal.enter(f"FOR x IN {list(range(100))} RETURN x, '{'w' * 200}' AS wide;").splitlines()
    rows = [line for line in lines if line.startswith("│")]
    assert [row.split()[1] for row in rows] == ["x", "0", "1", "⋮", "98", "99"]
    assert {len(row) for row in rows} == {60}
    assert any(line.startswith("100 rows (4 shown") for line in lines)


def test_ctrl_c_at_the_terminal(open_terminal, endless_query, tmp_path):
    (tmp_path / "endless.gql").write_text(endless_query)
    terminal = open_terminal()
    terminal.send(f".read {tmp_path}/endless.gql\r")
    terminal.expect("Ctrl-C cancels")
    terminal.send("\x03")
    assert "error[57000]" in terminal.expect("sheaf> ")
    terminal.send("RETURN 'abandoned\r")
    terminal.expect("...> ")
    terminal.send("half")
    terminal.expect("half")
    terminal.send("\x03")
    terminal.expect("sheaf> ")
    assert "│ 42 │" in terminal.enter("RETURN 6 * 7 AS v;")


def test_a_transaction_left_open_is_rolled_back_with_a_warning(tmp_path):
    path = str(tmp_path / "g")
    _, errors = sheaf(path, "-c", "INSERT (:P {id: 1}); START TRANSACTION; INSERT (:P {id: 2})")
    assert "rolled back" in errors
    assert output(path, "--format", "csv", "-c", "MATCH (p) RETURN p.id AS id") == "id\n1\n"
