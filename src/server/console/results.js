// Shows an answer, an error or the schema.
import { byId, make } from "./dom.js";
import { elementsOf, triplesOf } from "./elements.js";
import { explore } from "./explore.js";
import { GraphView } from "./graph.js";
import { isPlan, showPlan } from "./plan.js";
import { showTable } from "./table.js";
import { Tabs } from "./tabs.js";
import { counted, duration } from "./text.js";

const tabs = new Tabs(document.querySelector("#results nav"), byId("panels"), ["Graph", "Table", "Plan", "Schema"]);
tabs.select("Schema");

const message = (text) => (panel) => panel.append(make("p.empty", text));

/** The answer of an earlier statement stays until there is another, but is dimmed. */
export function showStatus(text, isCurrent = false) {
  byId("panels").classList.toggle("earlier", !isCurrent);
  byId("status").textContent = text;
}

/** Null hides the last one. */
export function showError(error) {
  byId("error").hidden = error === null;
  if (error === null) return;
  const hint = error.hint ? make("div.hint", error.hint) : "";
  byId("error").replaceChildren(error.gqlstatus ? make("b", error.gqlstatus) : "", error.message, hint);
}

/** `source` is the `{query, language, graph}` that gave it. */
export function showAnswer(answer, source, ms) {
  const prefersTable = tabs.selected === "Table" && tabs.has("Graph");
  tabs.select(null);
  const hasTable = answer.columns.length > 0;
  const elements = source.language === "gql" ? elementsOf(answer) : triplesOf(answer);
  const draw = (panel) =>
    source.language === "gql" ? explore(panel, elements, source) : new GraphView(panel, elements);
  tabs.set("Table", hasTable ? (panel) => showTable(panel, answer) : message("Done. The statement returns no table."));
  tabs.set("Graph", elements.length > 0 ? draw : null);
  tabs.set("Plan", isPlan(answer) ? (panel) => showPlan(panel, answer) : null);
  tabs.select(isPlan(answer) ? "Plan" : elements.length > 0 && !prefersTable ? "Graph" : "Table");

  const rows = counted(answer.rows.length, "row");
  const size = answer.truncated ? `Stopped at ${rows}; there are more` : hasTable ? rows : "";
  showStatus(
    [size, answer.changes ? counted(answer.changes, "change") : "", duration(ms)].filter(Boolean).join(" · "),
    true,
  );
}

export function showSchema(schema) {
  const draw = (panel) => new GraphView(panel, schema, { hint: "Click a label for its properties.", spacing: 100 });
  tabs.set(
    "Schema",
    schema.length > 0
      ? draw
      : message("This graph is empty. Try INSERT (:Person {name: 'Ada'})-[:KNOWS]->(:Person {name: 'Bo'})"),
  );
}

export function showSchemaError(error) {
  tabs.set("Schema", message(`The schema cannot be read: ${error.message}`));
}
