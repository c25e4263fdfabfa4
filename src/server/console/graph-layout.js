// Where nodes go.

/** Lays everything out by forces, from a spiral, so that the same graph always looks the same. */
export function arrange(cy, edgeLength) {
  const goldenAngle = Math.PI * (3 - Math.sqrt(5));
  cy.nodes().positions((_, i) => ({
    x: 50 * Math.sqrt(i) * Math.cos(i * goldenAngle),
    y: 50 * Math.sqrt(i) * Math.sin(i * goldenAngle),
  }));
  if (cy.edges().empty()) return;
  const count = cy.nodes().length;
  const density = Math.max(1, cy.edges().length / count);
  cy.layout({
    name: "cose",
    animate: false,
    fit: false,
    randomize: false,
    idealEdgeLength: edgeLength,
    edgeElasticity: edgeLength * density,
    nodeRepulsion: 400000,
    componentSpacing: 70,
    gravity: 20,
    // Each round compares all pairs of nodes.
    numIter: Math.max(60, Math.min(1000, Math.round(2e7 / count ** 2))),
  }).run();
}

/** Puts `added` on the nearest free places around `centre`, away from the rest. Nothing else moves. */
export function placeAround(centre, added) {
  const gap = 52;
  const origin = centre.position();
  const taken = centre
    .cy()
    .nodes()
    .difference(added)
    .map((node) => node.position());
  const pull = (axis) => taken.reduce((sum, position) => sum + origin[axis] - position[axis], 0);
  const outward = Math.atan2(pull("y"), pull("x"));
  const waiting = added.toArray();
  for (let radius = 110; waiting.length > 0; radius += gap) {
    const places = Math.floor((2 * Math.PI * radius) / (gap + 4));
    for (let i = 0; i < places && waiting.length > 0; i++) {
      const angle = outward + ((i % 2 ? 1 : -1) * Math.ceil(i / 2) * 2 * Math.PI) / places;
      const place = { x: origin.x + radius * Math.cos(angle), y: origin.y + radius * Math.sin(angle) };
      if (taken.every(({ x, y }) => Math.hypot(x - place.x, y - place.y) >= gap)) waiting.shift().position(place);
    }
  }
}
