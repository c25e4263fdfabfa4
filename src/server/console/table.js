// An answer as a table, a page of rows at a time.
import { make } from "./dom.js";
import { clip, grouped } from "./text.js";
import { Exact, valueText } from "./values.js";

const longestCell = 120;
const longestOpenedCell = 100000;
const cellsPerPage = 10000;

/** One line, until it is clicked. */
function cell(value) {
  const text = valueText(value);
  const content = make("div", clip(text, longestCell));
  const open = () => {
    if (content.className === "opened") return;
    content.className = "opened";
    content.replaceChildren(clip(text, longestOpenedCell));
  };
  return make(value === null ? "td.null" : value instanceof Exact ? "td.number" : "td", { onclick: open }, content);
}

export function showTable(panel, { columns, types, rows }) {
  const headings = columns.map((name, i) =>
    make("th", clip(name, 80), make("small", { title: types[i] }, clip(types[i], 24))),
  );
  const body = make("tbody");
  const more = make("button.more", { onclick: addPage });
  const pageSize = Math.max(10, Math.min(200, Math.floor(cellsPerPage / columns.length)));

  function addPage() {
    const first = body.rows.length;
    rows.slice(first, first + pageSize).forEach((row, i) => {
      body.append(make("tr", make("td.position", `${first + i + 1}`), ...row.map(cell), make("td")));
    });
    more.textContent = `Showing ${grouped(body.rows.length)} of ${grouped(rows.length)} rows. Show more`;
    more.hidden = body.rows.length === rows.length;
  }

  addPage();
  panel.append(make("table", make("thead", make("tr", make("th"), ...headings, make("th"))), body), more);
}
