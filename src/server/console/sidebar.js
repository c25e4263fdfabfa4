// The lists of graphs and of labels.
import { run } from "./api.js";
import { byId, make } from "./dom.js";
import { dot, labelsName } from "./palette.js";
import { clip, grouped, labelsText } from "./text.js";

const mostListed = 100;

export const chosenGraph = () => byId("graphs").value || undefined;

export async function listGraphs() {
  const { rows } = await run("SHOW GRAPHS");
  const paths = rows.map(([path]) => path);
  const withData = rows.filter(([, , nodes]) => nodes?.text !== "0").map(([path]) => path);
  const chosen = [chosenGraph(), withData.includes("/home") ? "/home" : withData[0], "/home"].find((path) =>
    paths.includes(path),
  );
  byId("graphs").replaceChildren(
    ...paths.map((value) => make("option", { value, selected: value === chosen }, clip(value, 200))),
  );
}

/** `onQuery` is given a query that samples the label that was clicked. */
export function listLabels(schema, onQuery) {
  for (const isEdge of [false, true]) {
    const tables = schema.filter((table) => "source" in table === isEdge);
    const groups = [...Map.groupBy(tables, ({ labels }) => labelsText(labels))];
    const items = groups.slice(0, mostListed).map(([text, group]) => {
      const query = isEdge ? `MATCH (a)-[e${text}]-(b) RETURN a, e, b LIMIT 50` : `MATCH (n${text}) RETURN n LIMIT 25`;
      const name = make("span.name", clip(labelsName(group[0].labels), 100) || "(no label)");
      const count = make("span.count", grouped(group.reduce((sum, { rows }) => sum + rows, 0)));
      return make(
        "li",
        make("button", { onclick: () => onQuery(query) }, isEdge ? "" : dot(group[0].labels), name, count),
      );
    });
    if (groups.length > mostListed) items.push(make("li.more", `and ${grouped(groups.length - mostListed)} more`));
    byId(isEdge ? "edge-labels" : "node-labels").replaceChildren(...items);
  }
}
