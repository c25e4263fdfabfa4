// The tables of a graph, as elements to draw.
import { run } from "./api.js";
import { labelsName } from "./palette.js";
import { grouped } from "./text.js";

/** As DESCRIBE writes them, without quotes. */
const plainLabels = (labels) => (labels.length ? `:${labels.join("&")}` : "");
const nodePattern = (labels) => `(${plainLabels(labels)})`;

/** Each has `rows`, its size. */
export async function loadSchema(graph) {
  const [tables, described] = await Promise.all(["CALL db.tables()", "DESCRIBE"].map((query) => run(query, { graph })));
  const columns = Map.groupBy(
    described.rows.filter(([, name]) => name !== null),
    ([pattern]) => pattern,
  );
  const element = (id, labels, rows) => {
    const properties = (columns.get(id) ?? []).map(([, name, type, isKey]) => [name, isKey ? `${type}, key` : type]);
    return { id, labels, rows, properties: [["(count)", grouped(rows)], ...properties] };
  };
  return tables.rows.map(([kind, labels, from, to, rows]) => {
    if (kind === "node")
      return { ...element(nodePattern(labels), labels, rows), caption: labelsName(labels) || "(no label)" };
    const undirected = kind !== "edge";
    const [source, destination] = [nodePattern(from), nodePattern(to)];
    const arrow = undirected ? `~[${plainLabels(labels)}]~` : `-[${plainLabels(labels)}]->`;
    return { ...element(source + arrow + destination, labels, rows), source, destination, undirected };
  });
}
