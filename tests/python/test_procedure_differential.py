"""Random procedures give the rows of a scalar reference interpreter, however the graph is held and the work divided."""

import math
import random

import pytest
from polars.testing import assert_frame_equal

import sheafdb
from procedure_graphs import STATES, held, random_graph
from random_lake import seeds
from random_procedure_shapes import random_shape
from random_procedures import random_parameters, random_procedure
from reference_procedure_values import Bag, Raised, Undefined
from reference_procedures import interpret

PROCEDURES_PER_GRAPH = 12
SWITCHES = ("fused_gather", "pull_frontiers", "node_expressions")
USUAL = {"optimize": True, "threads": 1, "batch_size": 4096, "eager_parallelism": False} | dict.fromkeys(SWITCHES, True)


def settings(rng):
    parallel = {"threads": 3, "eager_parallelism": True}
    return [
        USUAL,
        USUAL | parallel | {"batch_size": rng.choice([2, 3, 7, 64, 4096])},
        USUAL | parallel | {"batch_size": rng.choice([5, 65]), rng.choice(SWITCHES): False},
        USUAL | {"optimize": False, "batch_size": rng.choice([3, 4096])},
    ]


def in_order(values):
    return sorted(values, key=lambda value: (value is None, in_rank(value)))


def in_rank(value):
    """A row sorts by the columns that can tell it from others, which are its first few."""
    return (
        [(each is None, each) for each in value[:4] if not isinstance(each, list)]
        if isinstance(value, tuple)
        else value
    )


def same(expected, got):
    if isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        if isinstance(expected, Bag):
            expected, got = in_order(expected), in_order(got)
        return len(expected) == len(got) and all(map(same, expected, got))
    if isinstance(expected, dict) and isinstance(got, dict):
        return expected.keys() == got.keys() and all(same(value, got[key]) for key, value in expected.items())
    if isinstance(expected, float) and isinstance(got, float):
        return math.isclose(expected, got, rel_tol=1e-9, abs_tol=1e-9)
    return type(expected) is type(got) and expected == got


def difference(db, text, parameters, expected):
    """An error may be skipped if the answer does not depend on it, but never added."""
    try:
        rows = db.execute(text, parameters).fetchall()
    except sheafdb.Error as error:
        return None if isinstance(expected, Raised) and error.gqlstatus.startswith(expected.args[0]) else str(error)
    if isinstance(expected, Raised):
        return None
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    pairs = zip(in_order(expected), in_order(rows), strict=True)
    return next((f"the row {got}, not {wanted}" for wanted, got in pairs if not same(wanted, got)), None)


def configure(db, options):
    db.execute("; ".join(f"SESSION SET OPTION {option} = {value}" for option, value in options.items()))


@pytest.mark.parametrize("generate", [random_procedure, random_shape])
@pytest.mark.parametrize("seed", seeds(10))
def test_random_procedures(seed, generate, tmp_path):
    rng = random.Random(f"{generate.__name__} {seed}")
    graph, state, answered = random_graph(rng), STATES[seed % len(STATES)], 0
    with held(graph, state, rng, tmp_path) as db:
        db.execute("SESSION SET OPTION timeout_ms = 60000")
        while answered < PROCEDURES_PER_GRAPH:
            text, parameters = generate(rng), random_parameters(rng)
            try:
                expected = interpret(text, graph, parameters)
            except Undefined:
                continue
            answered += not isinstance(expected, Raised)
            for options in settings(rng):
                configure(db, options)
                if found := difference(db, text, parameters, expected):
                    pytest.fail(f"{found}\non a {state} graph, with {options} and {parameters}, from\n{text}", False)


@pytest.mark.parametrize("seed", seeds(2))
def test_threads_lose_no_update_on_a_large_graph(seed, tmp_path):
    """Too large for the reference, so the answer is that of one thread without fast paths."""
    rng = random.Random(seed)
    with held(random_graph(rng, sizes=[20_000]), ("loaded", "virtual")[seed % 2], rng, tmp_path) as db:
        for _ in range(6):
            text, parameters, answers = random_shape(rng), random_parameters(rng), []
            print(text, parameters)
            for options in (USUAL | {"optimize": False}, USUAL | {"threads": 3}, settings(rng)[2]):
                configure(db, options)
                try:
                    answers.append(db.execute(f"{text} ORDER BY v.id", parameters).to_polars())
                except sheafdb.DataError:
                    assert not answers, "a fast path added an error"
                    break
                assert_frame_equal(answers[0], answers[-1], rel_tol=1e-9)


@pytest.mark.parametrize(
    ("expected", "got"), [(1, 1.0), (1, True), (0.5, 0.5001), ([1, 2], [2, 1]), (Bag([1, 1]), [1]), ({"a": 1}, {})]
)
def test_near_misses_differ(expected, got):
    assert not same(expected, got)


@pytest.mark.parametrize(
    "step",
    [
        "MATCH (s)-[e]->(t) PER PATH { SET t.@a += 1 / (e.k - e.k) }",
        "MATCH (s)-[e]->(t) PER PATH { SET t.@a += 1 / s.@a }",
        "MATCH (s)-[e]->(t) WHERE 1 / s.@a > t.@a PER PATH { SET t.@a += 1 }",
        "MATCH (v) PER NODE (v) { VALUE i = 2 WHILE true THEN { SET v.@a += 4 / i, i = i - 1 } }",
        "MATCH (v) PER NODE (v) { SET v.@a = nullif(v.k, v.k) }",
    ],
)
def test_an_error_that_the_answer_depends_on_is_raised(step, tmp_path):
    rng = random.Random(1)
    graph, text = random_graph(rng, sizes=[20]), f"NODE VALUE a SumAgg<INT64> = 0 {step} MATCH (v) RETURN v.@a"
    (status,) = interpret(text, graph, {}).args
    with held(graph, "loaded", rng, tmp_path) as db:
        for options in settings(rng):
            configure(db, options)
            with pytest.raises(sheafdb.Error) as raised:
                db.execute(text)
            assert raised.value.gqlstatus.startswith(status)
