// One colour for each set of labels, the same in every view.
import { make } from "./dom.js";

const colours = [
  "#e5a82e",
  "#4c93d6",
  "#4fb085",
  "#dd6f66",
  "#9d7fd1",
  "#3fb3c0",
  "#d67fb4",
  "#93a844",
  "#b58863",
  "#7d8ca3",
];
const assigned = new Map();

export const labelsName = (labels) => labels.join(" & ");

export function colourOf(labels) {
  const key = labelsName(labels.toSorted());
  if (!assigned.has(key)) assigned.set(key, colours[assigned.size % colours.length]);
  return assigned.get(key);
}

export function dot(labels) {
  const element = make("span.dot");
  element.style.background = colourOf(labels);
  return element;
}
