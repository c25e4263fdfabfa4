// Draws a plan. Rows flow upwards.
import { make } from "./dom.js";
import { planTree, yieldsRows } from "./plan-tree.js";
import { clip, counted, duration, grouped } from "./text.js";

export const isPlan = ({ columns, rows }) =>
  columns.slice(0, 4).join() === "pipeline,operator,detail,estimated_rows" &&
  rows.every(([, name]) => typeof name === "string");

function card({ name, detail, depth, estimate, rows, ms }, slowest) {
  const isCounted = rows !== undefined && rows !== null && yieldsRows(name);
  const figures = isCounted
    ? `${counted(rows, "row")}, est. ${grouped(estimate)}`
    : `est. ${counted(estimate ?? 0, "row")}`;
  const time = ms ? ` · ${duration(Number(ms))}` : "";
  const share = make("div.share");
  share.style.width = `${slowest > 0 ? (100 * (ms ?? 0)) / slowest : 0}%`;
  const heading = make("header", make("b", name), make("span", figures, time));
  return make(
    depth > 0 ? "div.operator.inner" : "div.operator",
    heading,
    make("div.detail", { title: detail }, clip(detail ?? "", 200)),
    share,
  );
}

export function showPlan(panel, answer) {
  const { roots, slowest, remarks } = planTree(answer);
  const list = (steps) =>
    make("ul", ...steps.map((step) => make("li", card(step, slowest), step.inputs.length ? list(step.inputs) : "")));
  const remark = ({ name, detail, rows }) =>
    make("p", make("b", `${name}: `), rows ? `${grouped(rows)} ` : "", detail ?? "");
  panel.append(make("div.plan", list(roots), make("div.remarks", ...remarks.map(remark))));
}
