"""Builds and runs the libFuzzer target for the parser and the binder: run.py BUILD_DIRECTORY SECONDS.

Clang compiles src/gql with coverage and undefined-behaviour traps. The layers below come from the release build.
The corpus, and any input that fails, stay in BUILD_DIRECTORY/fuzz.
"""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ["CMAKE_PREFIX_PATH"])
JOBS = os.environ.get("SHEAF_JOBS") or str(len(os.sched_getaffinity(0)))
CLANG = ["clang++-22", f"--gcc-toolchain={PREFIX}", f"--sysroot={PREFIX}/x86_64-conda-linux-gnu/sysroot"]
FLAGS = [
    *("-std=c++23", "-O0", "-gline-tables-only", "-DNDEBUG", "-DFMT_SHARED", "-D_GLIBCXX_ASSERTIONS"),
    *("-fsanitize=fuzzer-no-link,undefined", "-fsanitize-trap=undefined", "-fno-sanitize=vptr,function"),
    *(f"-I{ROOT / folder}" for folder in ("include", "src", "tests")),
    f"-isystem{PREFIX}/include",
]
LAYERS = (
    "procedure",
    "plan",
    "algo",
    "exec",
    "remote",
    "store",
    "virtual",
    "rdf",
    "lake",
    "graph",
    "collection",
    "expr",
    "function",
    "vector",
    "base",
)
LIBRARIES = ("arrow", "parquet", "curl", "fmt", "iconv", "mimalloc", "re2", "utf8proc", "xxhash", "z")
STATEMENT = re.compile(r"^(?:optimized )?(?:run|query|ordered|columns|error \w+) (.*(?:\n .*)*)", re.MULTILINE)


def build(release: Path, work: Path) -> Path:
    sources = [
        *(ROOT / "src" / "gql").rglob("*.cpp"),
        ROOT / "tests" / "support" / "parse_and_bind.cpp",
        ROOT / "fuzz" / "gql_fuzzer.cpp",
    ]

    def compile_source(source: Path) -> Path:
        target = work / f"{source.stem}.o"
        subprocess.run(["ccache", *CLANG, *FLAGS, "-MD", "-c", source, "-o", target], check=True)
        return target

    subprocess.run(["ninja", "-C", release, "-j", JOBS, *(f"sheaf_{layer}" for layer in LAYERS)], check=True)
    with ThreadPoolExecutor(int(JOBS)) as pool:
        objects = list(pool.map(compile_source, sources))
    program = work / "gql_fuzzer"
    archives = [release / f"libsheaf_{layer}.a" for layer in LAYERS]
    shared = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", *(f"-l{name}" for name in LIBRARIES)]
    link: list[str | Path] = [*CLANG, "-fsanitize=fuzzer", "-fuse-ld=mold", *objects, *archives, *shared, "-o", program]
    subprocess.run(link, check=True)
    return program


def write_seeds(corpus: Path) -> None:
    """The statements of the query files."""
    for file in (ROOT / "tests" / "queries").rglob("*.test"):
        for statement in STATEMENT.findall(file.read_text()):
            seed = statement.encode()
            (corpus / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)


def write_dictionary(path: Path) -> None:
    """The phrases that the parser looks for, and the names of the functions."""
    phrases = set()
    for source in (ROOT / "src" / "gql").rglob("*.cpp"):
        phrases.update(re.findall(r'"([A-Z_0-9 ()\[\]{}<>|~:=.,*+/&!?%$-]{1,30})"', source.read_text()))
    for source in (ROOT / "src" / "function").glob("*.cpp"):
        phrases.update(f"{name}(" for name in re.findall(r'"([a-z_0-9]{2,30})"', source.read_text()))
    path.write_text("".join(f'" {phrase} "\n' for phrase in sorted(phrases)))


def main(release: Path, seconds: str) -> int:
    work = release / "fuzz"
    corpus, dictionary = work / "corpus", work / "gql.dict"
    corpus.mkdir(parents=True, exist_ok=True)
    program = build(release, work)
    write_seeds(corpus)
    write_dictionary(dictionary)
    options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=2048", "-verbosity=0", "-print_final_stats=1"]
    return subprocess.call([program, f"-dict={dictionary}", f"-artifact_prefix={work}/", *options, corpus])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2]))
