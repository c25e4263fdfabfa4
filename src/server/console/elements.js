// Finds what there is to draw in an answer, in the form that GraphView takes.
import { isEdge, isElement, isRecord, valueText } from "./values.js";

function drawable(element) {
  const properties = Object.entries(element.properties).map(([name, value]) => [name, valueText(value)]);
  const common = { id: element.id.text, labels: element.labels, properties };
  if (!isEdge(element)) return common;
  return {
    ...common,
    source: element.source.text,
    destination: element.destination.text,
    undirected: !!element.undirected,
  };
}

function* elementsIn(value) {
  if (isElement(value)) yield drawable(value);
  else if (Array.isArray(value) || isRecord(value)) for (const item of Object.values(value)) yield* elementsIn(item);
}

export function elementsOf({ types, rows }) {
  const columns = types.flatMap((type, i) => (/\b(NODE|EDGE|PATH|ANY)\b/.test(type) ? [i] : []));
  return rows.flatMap((row) => columns.flatMap((i) => [...elementsIn(row[i])]));
}

const isResource = (term) => typeof term === "string" && /^(https?:|urn:|_:)\S*$/.test(term);
const lastParts = (iri, count) => iri.split(/[/#]/).filter(Boolean).slice(-count).join("/");

/** The graph of a CONSTRUCT or a DESCRIBE: classes are labels, and literals are properties. */
export function triplesOf({ columns, rows }) {
  if (columns.join() !== "subject,predicate,object") return [];
  const nodes = new Map();
  const nodeOf = (iri) =>
    nodes.get(iri) ??
    nodes.set(iri, { id: iri, labels: [], caption: lastParts(iri, 2), properties: [["IRI", iri]] }).get(iri);
  const edges = [];
  for (const [subject, predicate, object] of rows) {
    const node = nodeOf(valueText(subject));
    const name = lastParts(valueText(predicate), 1);
    if (!isResource(object)) node.properties.push([name, valueText(object)]);
    else if (predicate === "http://www.w3.org/1999/02/22-rdf-syntax-ns#type") node.labels.push(lastParts(object, 1));
    else
      edges.push({ id: edges.length, labels: [name], properties: [], source: node.id, destination: nodeOf(object).id });
  }
  return [...nodes.values(), ...edges];
}
