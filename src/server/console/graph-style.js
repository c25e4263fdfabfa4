// How Cytoscape.js draws nodes and edges, in the page's colours.

export function graphStyle() {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const text = {
    label: "data(caption)",
    "font-family": "system-ui, sans-serif",
    "text-outline-color": colour("--paper"),
    "text-outline-width": 2,
    "min-zoomed-font-size": 6,
    "overlay-opacity": 0,
  };
  const rules = {
    node: {
      ...text,
      width: 24,
      height: 24,
      "background-color": "data(colour)",
      color: colour("--ink"),
      "font-size": 12,
      "text-valign": "bottom",
      "text-margin-y": 3,
    },
    "node.unloaded": {
      width: 14,
      height: 14,
      "background-color": colour("--paper"),
      "border-width": 2,
      "border-color": colour("--edge"),
    },
    "node.expanded": { width: 32, height: 32 },
    edge: {
      ...text,
      width: 1.1,
      "curve-style": "bezier",
      "control-point-step-size": 24,
      "line-color": colour("--edge"),
      "target-arrow-color": colour("--edge"),
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.8,
      color: colour("--faint"),
      "font-size": 10,
      "text-rotation": "autorotate",
    },
    "edge:loop": { "control-point-step-size": 48, "text-rotation": "none" },
    "edge.undirected": { "target-arrow-shape": "none" },
    "edge.crowded:unselected": { label: "" },
    "node:selected": { "border-width": 3, "border-color": colour("--ink") },
    "edge:selected": { width: 2.5, "line-color": colour("--accent"), "target-arrow-color": colour("--accent") },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
