// A picture of nodes and edges, for the console and for notebooks.
//
// An element is `{id, labels, properties: [[name, text]], caption?}`. An edge adds `source`, `destination` and `undirected`.
import cytoscape from "./cytoscape.js";
import { make } from "./dom.js";
import { arrange, placeAround } from "./graph-layout.js";
import { graphStyle } from "./graph-style.js";
import { colourOf, dot, labelsName } from "./palette.js";
import { clip, counted, grouped } from "./text.js";

const atFirst = { nodes: 300, edges: 1500 };
const inAll = { nodes: 1000, edges: 4000 };
const mostEdgeCaptions = 30;
const mostInLegend = 12;
const largestZoom = 1.15;

const isEdge = (element) => "source" in element;

function captionOf({ caption, labels, properties }) {
  const named = (pattern) => properties.find(([name]) => pattern.test(name))?.[1];
  const guess = named(/^(name|title|label|code)$/i) ?? named(/(name|title)$/i) ?? named(/^id$/i) ?? properties[0]?.[1];
  return caption ?? guess ?? labelsName(labels);
}

export class GraphView {
  #canvas = make("div.canvas");
  #legend = make("div.legend");
  #inspector = make("aside.inspector", { hidden: true });
  #note = make("div.note", { role: "status" });
  #spacing;
  #cy;

  /** `container` must be visible. `onNode` is given a node that was clicked. */
  constructor(container, elements, { hint = "", onNode, spacing = 60 } = {}) {
    const tools = make(
      "div.tools",
      make("button", { onclick: () => this.arrange() }, "Arrange"),
      make("button", { onclick: () => this.fit() }, "Fit"),
    );
    container.append(make("div.graph", this.#canvas, this.#legend, this.#note, tools, this.#inspector));
    this.#spacing = spacing;
    this.#cy = cytoscape({
      container: this.#canvas,
      style: graphStyle(),
      layout: { name: "preset" },
      minZoom: 0.05,
      maxZoom: 4,
    });
    this.#cy.on("tap", ({ target }) => this.#inspect(target === this.#cy ? null : target.data("element")));
    this.#cy.on("tap", "node", ({ target }) => onNode?.(target.data("element")));
    this.#cy.on(
      "mouseover mouseout",
      "node, edge",
      ({ type }) => (this.#canvas.style.cursor = type === "mouseover" ? "pointer" : ""),
    );

    const { leftOut } = this.#add(elements, atFirst);
    this.arrange();
    this.say(leftOut ? `${grouped(leftOut)} more in the answer are not drawn. ${hint}` : hint);
  }

  /** Adds a node's neighbourhood. Returns false if the picture is too full for all of it. */
  expand(id, elements) {
    if (this.#cy.destroyed()) return false;
    const centre = this.#cy.getElementById(`n${id}`).addClass("expanded");
    const { nodes, leftOut } = this.#add(elements, inAll);
    placeAround(centre, nodes);
    this.#inspect(centre.data("element"));
    const [needed, seen] = [nodes.boundingBox(), this.#cy.extent()];
    const isSeen =
      needed.x1 >= seen.x1 &&
      needed.y1 >= seen.y1 &&
      needed.y2 <= seen.y2 &&
      needed.x2 <= seen.x2 - this.#covered() / this.#cy.zoom();
    if (nodes.nonempty() && !isSeen) this.fit();
    return leftOut === 0;
  }

  say(text) {
    this.#note.textContent = `${counted(this.#cy.nodes().length, "node")}, ${counted(this.#cy.edges().length, "edge")}. ${text}`;
  }

  arrange() {
    const hasCaptions = this.#cy.edges().nonempty() && !this.#cy.edges().hasClass("crowded");
    arrange(this.#cy, this.#spacing * (hasCaptions ? 1.5 : 1));
    this.fit();
  }

  fit() {
    const margin = 40;
    const box = this.#cy.elements().boundingBox();
    const [width, height] = [this.#cy.width() - this.#covered(), this.#cy.height()];
    const wanted = Math.min((width - 2 * margin) / box.w, (height - 2 * margin) / box.h, largestZoom);
    const zoom = Math.max(wanted, this.#cy.minZoom());
    this.#cy.viewport({
      zoom,
      pan: { x: (width - zoom * (box.x1 + box.x2)) / 2, y: (height - zoom * (box.y1 + box.y2)) / 2 },
    });
  }

  destroy() {
    this.#cy.destroy();
  }

  /** The width that the inspector takes. */
  #covered() {
    return Math.min(this.#inspector.offsetWidth, this.#cy.width() / 2);
  }

  #add(elements, most) {
    const cy = this.#cy;
    const nodes = cy.collection();
    const leftOut = new Set();
    const room = { nodes: most.nodes - cy.nodes().length, edges: most.edges - cy.edges().length };
    const isDrawn = (id) => cy.hasElementWithId(`n${id}`);
    // An edge may come without its ends, which then stay hollow until they are loaded.
    const nodeOf = (id) => {
      if (!isDrawn(id)) {
        room.nodes--;
        const data = { id: `n${id}`, caption: "", colour: "gray", element: { id, labels: [], properties: [] } };
        nodes.merge(cy.add({ data, classes: "unloaded" }));
      }
      return cy.getElementById(`n${id}`);
    };
    const addNode = (element) => {
      if (!isDrawn(element.id) && room.nodes <= 0) return leftOut.add(`n${element.id}`);
      const data = { element, caption: clip(captionOf(element), 28), colour: colourOf(element.labels) };
      nodeOf(element.id).removeClass("unloaded").data(data);
    };
    const addEdge = (element) => {
      const id = `e${element.id}`;
      if (cy.hasElementWithId(id)) return;
      const missing = [element.source, element.destination].filter((end) => !isDrawn(end)).length;
      if (room.edges <= 0 || (missing > 0 && missing > room.nodes)) return leftOut.add(id);
      room.edges--;
      const ends = { source: nodeOf(element.source).id(), target: nodeOf(element.destination).id() };
      cy.add({
        data: { id, element, ...ends, caption: clip(labelsName(element.labels), 28) },
        classes: element.undirected ? "undirected" : "",
      });
    };
    cy.batch(() => {
      for (const element of elements) isEdge(element) ? addEdge(element) : addNode(element);
      cy.edges().toggleClass("crowded", cy.edges().length > mostEdgeCaptions);
    });
    this.#showLegend();
    return { nodes, leftOut: leftOut.size };
  }

  #showLegend() {
    const sets = new Map(
      this.#cy
        .nodes()
        .map((node) => node.data("element").labels)
        .map((labels) => [labelsName(labels), labels]),
    );
    sets.delete("");
    this.#legend.replaceChildren(
      ...[...sets].slice(0, mostInLegend).map(([name, labels]) => make("span", dot(labels), clip(name, 40))),
    );
  }

  #inspect(element) {
    this.#inspector.hidden = element === null;
    if (element === null) return;
    const name = clip(labelsName(element.labels), 200) || (isEdge(element) ? "Edge" : "Node");
    const properties = element.properties.flatMap(([key, text]) => [
      make("dt", clip(key, 200)),
      make("dd", clip(text, 1000)),
    ]);
    this.#inspector.replaceChildren(
      make("h3", isEdge(element) ? "" : dot(element.labels), name),
      make("dl", ...properties),
    );
  }
}
