"""Runs the gql blocks of the README and of docs/ through the shell. docs/development.md has the conventions."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
MARKER = "RETURN 'example' AS next_example"


def examples(page):
    """Each gql block with its line, the text block after it, and the files and statements that come before it."""
    tokens = MarkdownIt().parse(page.read_text())
    files, earlier = {}, []
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        language, _, name = token.info.partition(" ")
        if language == "gql":
            expected = following.content if following and following.info == "text" else None
            name = f"{page.name}:{token.map[0] + 1}"
            yield pytest.param(dict(files), list(earlier), token.content, expected, id=name)
            if not (expected or "").startswith("error["):
                earlier.append(token.content)
        elif language == "csv" and name:
            files[name] = token.content


def run_shell(blocks, folder):
    command = [os.environ["SHEAF_SHELL"], "--format", "csv"]
    for name, value in dict(re.findall(r"(?m)^-- \$(\w+) = (.*)$", "\n".join(blocks))).items():
        command += ["--param", f"{name}={value}"]
    for block in blocks:
        command += ["-c", block]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize(
    ("files", "earlier", "block", "expected"),
    [example for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] for example in examples(page)],
)
def test_example(tmp_path, files, earlier, block, expected):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    done = run_shell([*earlier, MARKER, block], tmp_path)

    _, reached, output = done.stdout.partition("next_example\nexample\n")
    assert reached, f"an earlier example failed: {done.stderr}"
    if expected and expected.startswith("error["):
        assert re.sub(r" at line \d+, column \d+", "", done.stderr).startswith(expected.strip())
        return
    assert done.returncode == 0, done.stderr
    if expected is not None:
        header, *rows = expected.splitlines()
        lines = output.splitlines()
        assert header in lines
        got = lines[len(lines) - lines[::-1].index(header) :]
        assert got == rows if "ORDER BY" in block else sorted(got) == sorted(rows)
