"""The console and the notebook's HTML, in headless Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import sheafdb
from servers import Server, wait_until

R2RML = Path(__file__).parents[2] / "examples" / "r2rml"
MARKUP = "</script><img src=x onerror=alert(1)>'\"&amp;"
GRAPH = f"""
    INSERT (a:Person {{id: 1, name: 'Ada'}})-[:KNOWS]->(b:Person {{id: 2, name: 'Bo'}}),
           (b)-[:KNOWS]->(:Person {{id: 3, name: 'Cy'}}),
           (a)-[:LIVES_IN]->(:City {{name: 'Lisbon'}}), (b)~[:NEAR]~(a),
           (:`{MARKUP}``` {{`{MARKUP}`: $markup, name: $markup}})-[:`{MARKUP}`]->(:City {{name: 'Turin'}}),
           (:Hub {{name: 'hub'}});
    MATCH (h:Hub) FOR i IN {list(range(400))} INSERT (h)-[:HAS]->(:Leaf {{id: i}})"""
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Cytoscape.js keeps its instance on the container.
CYTOSCAPE = "container => container._cyreg.cy"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def context():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser.new_context(viewport={"width": 1000, "height": 640})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    path = tmp_path_factory.mktemp("console") / "db"
    with sheafdb.connect(path) as db:
        db.execute(GRAPH, {"markup": MARKUP})
        db.execute(f"CREATE VIRTUAL GRAPH org FROM R2RML '{R2RML}/mapping.ttl' TABLES '{R2RML}'")
    with Server(path, "--allow", R2RML, http=True) as started:
        yield started


@pytest.fixture
def page(context):
    """Fails the test on an error in a script, a breach of the page's policy or an alert."""
    page = context.new_page()
    page.requested, faults = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: line.text.startswith("Failed to load resource") or faults.append(line.text))
    yield page
    page.close()
    assert [fault for fault in faults if "willReadFrequently" not in str(fault)] == []


@pytest.fixture
def console(page, server):
    page.goto(f"{server.http_url}/#token={server.token}")
    expect(page.locator("#node-labels")).to_contain_text("Person")
    yield page
    assert page.url == server.http_url + "/"
    assert all(url.startswith(server.http_url + "/") and server.token not in url for url in page.requested)


def run(page, query, keys="Control+Enter"):
    page.fill("#query", query)
    page.press("#query", keys)
    expect(page.locator("#run")).to_be_enabled()


def drawn(scope, kind="nodes"):
    captions = f"container => ({CYTOSCAPE})(container).{kind}().map(element => element.data('caption'))"
    return sorted(scope.locator(".canvas:visible").evaluate(captions))


def click_node(scope, caption):
    canvas = scope.locator(".canvas:visible")
    find = f"(container, caption) => ({CYTOSCAPE})(container).nodes().filter(n => n.data('caption') === caption)[0]"
    canvas.click(position=canvas.evaluate(f"(...given) => ({find})(...given).renderedPosition()", caption))


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_a_query_is_drawn_and_its_nodes_expand(console):
    note = console.locator("#graph .note")
    console.fill("#parameters", '{"id": 1}')
    run(console, "MATCH (p:Person {id: $id}) RETURN p, 9007199254740993 AS big, 1.0e0 AS one")
    assert drawn(console) == ["Ada"]
    click_node(console, "Ada")
    expect(note).to_contain_text("3 nodes, 3 edges")
    assert (drawn(console), drawn(console, "edges")) == (["Ada", "Bo", "Lisbon"], ["KNOWS", "LIVES_IN", "NEAR"])
    click_node(console, "Bo")
    expect(note).to_contain_text("4 nodes, 4 edges")
    expect(console.locator("#graph .inspector dd")).to_have_text(["2", "Bo"])
    open_tab(console, "Table")
    expect(console.locator("td > div")).to_have_text(['(:Person {id: 1, name: "Ada"})', "9007199254740993", "1.0"])

    open_tab(console, "Graph")
    run(console, "MATCH ()-[e:LIVES_IN]->() RETURN e")
    click_node(console, "")
    expect(note).to_contain_text("That node has")
    assert {"Ada", "Lisbon"} <= set(drawn(console))


def test_large_answers_are_capped_and_say_so(console):
    note = console.locator("#graph .note")
    run(console, "MATCH (h:Hub) RETURN h")
    for edges in (40, 80):
        click_node(console, "hub")
        expect(note).to_contain_text(f"{edges + 1} nodes, {edges} edges. Loaded {edges} edges")
    run(console, "MATCH (a:Leaf), (b:Leaf) RETURN a, b")
    expect(console.locator("#status")).to_contain_text("Stopped at 5,000 rows")
    expect(note).to_contain_text("300 nodes, 0 edges. 100 more in the answer are not drawn")
    open_tab(console, "Table")
    console.get_by_text("Showing 200 of 5,000 rows").click()
    expect(console.locator("tbody tr")).to_have_count(400)


def test_schema_and_plan(console):
    assert {"City", "Hub", "Leaf", "Person"} < set(drawn(console))
    assert {"HAS", "KNOWS", "LIVES_IN", "NEAR"} < set(drawn(console, "edges"))
    click_node(console, "Person")
    expect(console.locator("#schema .inspector dl > *")).to_have_text(["(count)", "3", "id", "INT64", "name", "STRING"])

    run(
        console,
        "MATCH (a:Leaf), (b:Leaf) WHERE a.id = b.id * 2 RETURN a.id, b.id",
        "Control+Shift+Enter",
    )
    expect(console.locator(".plan > ul > li")).to_have_count(1)
    join = console.locator("li:has(> .operator b:text-is('HashJoin'))")
    expect(join.locator("> .operator")).to_contain_text("200 rows")
    expect(join.locator("> ul > li > .operator b")).to_have_text([re.compile(".+"), "HashTable"])


def test_errors_cancelling_and_history(console, server, endless_query):
    run(console, "RETURN 'č😀' AS a, missing AS b")
    expect(console.locator("#error b")).to_have_text("42002")
    expect(console.locator("#editor .fault")).to_have_text("missing")

    console.fill("#query", endless_query)
    console.click("#run")
    console.click("#cancel")
    expect(console.locator("#status")).to_have_text("Cancelled")

    run(console, "INSERT (:Fresh)")
    expect(console.locator("#node-labels")).to_contain_text("Fresh")
    console.reload()
    console.press("#query", "Control+ArrowUp")
    expect(console.locator("#query")).to_have_value("INSERT (:Fresh)")


def test_sparql(console):
    console.select_option("#graphs", "/org")
    console.select_option("#language", "sparql")
    run(console, "SELECT ?name { ?p a <http://example.com/Person> ; <http://example.com/name> ?name } ORDER BY ?name")
    expect(console.locator("td > div")).to_have_text(["Ada", "Bo", "Cy"])
    run(console, "DESCRIBE <http://example.com/person/1>")
    assert (drawn(console), drawn(console, "edges")) == (["person/1", "team/1"], ["memberOf"])


def test_markup_stays_text(console):
    console.locator("#node-labels button", has_text=MARKUP).click()
    expect(console.locator("#graph .note")).to_contain_text("1 node, 0 edges")
    click_node(console, drawn(console)[0])
    expect(console.locator("#graph .note")).to_contain_text("2 nodes, 1 edge")
    expect(console.locator("#graph .inspector h3")).to_have_text(MARKUP + "`")
    assert console.locator("#graph .inspector dl > *").all_text_contents().count(MARKUP) == 3

    console.fill("#parameters", json.dumps({"m": MARKUP}))
    run(console, f"RETURN $m AS `{MARKUP}`")
    expect(console.locator("td > div")).to_have_text(MARKUP)
    expect(console.locator("thead")).to_contain_text(MARKUP)
    run(console, f"PROFILE MATCH ()-[e:`{MARKUP}`]->() RETURN e")
    expect(console.locator(".plan")).to_contain_text("<img src=x")
    run(console, f"RETURN `{MARKUP}`")
    expect(console.locator("#error")).to_contain_text("<img src=x")
    expect(console.locator("img[src=x]")).to_have_count(0)


def test_the_page_asks_for_a_token(page, server):
    page.goto(server.http_url)
    for token in ("wrong", server.read_token):
        expect(page.locator("#sign-in .refused")).to_be_visible(visible=token != "wrong")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    expect(page.locator("#node-labels")).to_contain_text("Person")
    run(page, "INSERT (:Person)")
    expect(page.locator("#error b")).to_have_text("25G03")


def test_ui_keeps_the_token_off_the_command_line(page, tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$@" > {opened}\n')
    opener.chmod(0o700)
    with Server(None, "--ui", http=True, env={"PATH": str(tmp_path), "SHEAF_TOKEN": "0123456789+/abcdef=="}):
        wait_until(lambda: opened.exists() and opened.read_text())
        launcher = Path(opened.read_text().strip())
        assert "0123456789" not in str(launcher) and launcher.parent.stat().st_mode & 0o077 == 0
        page.goto(launcher.as_uri())
        expect(page.locator("#schema")).to_contain_text("This graph is empty")
    assert not launcher.parent.exists()


def test_notebook_output(page, db):
    db.execute(GRAPH, {"markup": MARKUP})
    result = db.execute(f"MATCH p = ()-[]->(:City) RETURN p, $m AS `{MARKUP}`", {"m": MARKUP})
    page.set_content(result._repr_html_() + result.show()._repr_html_())
    assert len(result.fetchall()) == 2
    expect(page.locator("td:last-child")).to_have_text([MARKUP] * 2)
    expect(page.locator("table")).to_contain_text(
        "(:Person {id: 1, name: 'Ada'})-[:LIVES_IN]->(:City {name: 'Lisbon'})"
    )

    frame = page.frame_locator("iframe")
    expect(frame.locator(".note")).to_contain_text("4 nodes, 2 edges")
    click_node(frame, drawn(frame)[0])
    expect(frame.locator(".inspector dd")).to_have_text([MARKUP] * 2)
    assert page.locator("img").count() + frame.locator("img").count() == 0
    assert [url for url in page.requested if not url.startswith("data:")] == []


def test_notebook_limits(db):
    result = db.execute(f"FOR i IN {list(range(60))} INSERT (n {{i: i}}) RETURN n, i")
    assert result._repr_html_().count("<tr>") == 51 and "first 50 of 60 rows" in result._repr_html_()
    assert "From the first 7 of 60 rows" in result.show(max_rows=7).page
    with pytest.raises(sheafdb.Error, match="nothing to draw"):
        db.execute("RETURN 1").show()
