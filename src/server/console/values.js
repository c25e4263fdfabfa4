// The values in the server's JSON.
import { labelsText, quoteName } from "./text.js";

/** A number as the server wrote it, since JavaScript's own would round 64-bit integers and decimals. */
export class Exact {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
  valueOf() {
    return Number(this.text);
  }
}

export const parseExactly = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" ? new Exact(context.source) : value));

export const isRecord = (value) =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export const isElement = (value) =>
  isRecord(value) &&
  value.id instanceof Exact &&
  isRecord(value.properties) &&
  Array.isArray(value.labels) &&
  value.labels.every((label) => typeof label === "string");

export const isEdge = (value) =>
  isElement(value) && value.source instanceof Exact && value.destination instanceof Exact;

const isPath = ({ nodes, edges }) =>
  Array.isArray(nodes) &&
  Array.isArray(edges) &&
  nodes.length === edges.length + 1 &&
  nodes.every(isElement) &&
  edges.every(isEdge);

const fieldsText = (record) =>
  `{${Object.entries(record)
    .map(([name, value]) => `${quoteName(name)}: ${literal(value)}`)
    .join(", ")}}`;

function elementText(element) {
  const properties = Object.keys(element.properties).length ? fieldsText(element.properties) : "";
  const inside = `${labelsText(element.labels)} ${properties}`.trim();
  return isEdge(element) ? `[${inside}]` : `(${inside})`;
}

function pathText({ nodes, edges }) {
  const steps = edges.map((edge, i) => {
    const [before, after] = edge.undirected
      ? ["~", "~"]
      : edge.source.text === nodes[i].id.text
        ? ["-", "->"]
        : ["<-", "-"];
    return before + elementText(edge) + after + elementText(nodes[i + 1]);
  });
  return elementText(nodes[0]) + steps.join("");
}

function literal(value) {
  if (value === null) return "NULL";
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (!isRecord(value)) return value.toString();
  return isElement(value) ? elementText(value) : isPath(value) ? pathText(value) : fieldsText(value);
}

export const valueText = (value) => (typeof value === "string" ? value : literal(value));
