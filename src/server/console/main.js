// Connects the page's controls.
import { QueryError, run } from "./api.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { showAnswer, showError, showSchema, showSchemaError, showStatus } from "./results.js";
import { loadSchema } from "./schema.js";
import { chosenGraph, listGraphs, listLabels } from "./sidebar.js";
import { takeTokenFromAddress } from "./token.js";

const maxRows = 5000;
const examples = { gql: "MATCH (a)-[e]->(b) RETURN a, e, b LIMIT 50", sparql: "SELECT * { ?s ?p ?o } LIMIT 50" };
const mayChangeSchema = /\b(INSERT|SET|REMOVE|DELETE|COPY|CREATE|DROP|ALTER|IMPORT|CALL)\b/i;

const editor = new Editor(byId("editor"));
const past = new History(byId("history"), recall);
let running = null;

const written = () => ({
  text: editor.text,
  language: byId("language").value,
  parameters: byId("parameters").value.trim(),
});

function recall({ text, language, parameters }) {
  byId("language").value = language;
  byId("parameters").value = parameters;
  byId("parameters").disabled = language !== "gql";
  editor.setLanguage(language, examples[language]);
  editor.text = text;
}

function setRunning(controller) {
  running = controller;
  byId("cancel").hidden = !running;
  byId("run").disabled = byId("profile").disabled = !!running;
}

function checkParameters(text) {
  try {
    JSON.parse(text || "{}");
  } catch {
    throw new QueryError({
      message: "The parameters are not JSON.",
      hint: 'Write them like {"id": 7, "name": "Ada"}.',
    });
  }
}

async function submit(profile) {
  if (running) return;
  if (editor.text.trim() === "") editor.text = examples[written().language];
  const { text, language, parameters } = written();
  const prefix = profile && !/^\s*(PROFILE|EXPLAIN)\b/i.test(text) ? "PROFILE " : "";
  const source = { query: prefix + text, language, graph: chosenGraph() };
  past.add(written());
  editor.clearUnderline();
  showError(null);
  showStatus("Running…");
  setRunning(new AbortController());
  const start = performance.now();
  try {
    if (language === "gql") checkParameters(parameters);
    const answer = await run(source.query, { ...source, parameters, maxRows, signal: running.signal });
    showAnswer(answer, source, performance.now() - start);
  } catch (error) {
    showStatus(running.signal.aborted ? "Cancelled" : "Failed");
    if (!running.signal.aborted) showError(error);
    if (error.span && editor.text === text)
      editor.underline(error.span.begin - prefix.length, error.span.end - prefix.length);
  }
  setRunning(null);
  if (language === "gql" && mayChangeSchema.test(text)) await refresh();
}

function sample(text) {
  recall({ text, language: "gql", parameters: "" });
  submit(false);
}

let refreshes = 0;
async function refresh() {
  const turn = ++refreshes;
  try {
    await listGraphs();
    const schema = await loadSchema(chosenGraph());
    if (turn !== refreshes) return;
    listLabels(schema, sample);
    showSchema(schema);
  } catch (error) {
    if (turn !== refreshes) return;
    listLabels([], sample);
    showSchemaError(error);
  }
}

byId("run").onclick = () => submit(false);
byId("profile").onclick = () => submit(true);
byId("cancel").onclick = () => running?.abort();
byId("language").onchange = () => recall(written());
byId("graphs").onchange = refresh;
byId("clear-history").onclick = () => past.clear();
window.onhashchange = () => takeTokenFromAddress() && location.reload();
document.onkeydown = (event) => {
  if (byId("sign-in").open) return;
  if (event.key === "Escape") running?.abort();
  if (!event.ctrlKey && !event.metaKey) return;
  if (event.key === "Enter") submit(event.shiftKey);
  else if (event.key === "ArrowUp" || event.key === "ArrowDown") past.step(event.key === "ArrowUp" ? 1 : -1, written());
  else return;
  event.preventDefault();
};

takeTokenFromAddress();
recall(written());
refresh();
