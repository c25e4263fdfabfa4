// Where nodes go.

const sum = (items, term) => items.reduce((total, item) => total + term(item), 0);

/** Turns the picture's long side to the horizontal, widens it towards the view's shape, and sets its scale. */
function shape(cy, spacing) {
  let points = cy.nodes().map((node) => node.position());
  const mean = (term) => sum(points, term) / points.length;
  const centre = { x: mean(({ x }) => x), y: mean(({ y }) => y) };
  points = points.map(({ x, y }) => ({ x: x - centre.x, y: y - centre.y }));
  const angle =
    Math.atan2(
      2 * mean(({ x, y }) => x * y),
      mean(({ x, y }) => x * x - y * y),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  points = points.map(({ x, y }) => ({ x: x * cos + y * sin, y: y * cos - x * sin }));

  const aspect = Math.sqrt(mean(({ x }) => x * x) / mean(({ y }) => y * y));
  const stretch = Math.min(Math.max(cy.width() / cy.height() / aspect, 1), 2);
  points = points.map(({ x, y }) => ({ x: x * stretch, y }));

  const nearest = (a) => Math.min(...points.map((b) => (a === b ? Infinity : Math.hypot(a.x - b.x, a.y - b.y))));
  const gaps = points.map(nearest).sort((a, b) => a - b);
  const least = spacing / Math.max(gaps[Math.floor(gaps.length / 4)], 1);
  const extent = (axis) => Math.max(...points.map((p) => p[axis])) - Math.min(...points.map((p) => p[axis]));
  const filling = 0.75 * Math.min(cy.width() / extent("x"), cy.height() / extent("y"));
  const scale = Math.min(Math.max(filling, least), 2 * least);
  cy.nodes().positions((_, i) => ({ x: points[i].x * scale, y: points[i].y * scale }));
}

/** Lays everything out by forces. Most nodes end at least `spacing` from the next. */
export function arrange(cy, spacing) {
  const count = cy.nodes().length;
  if (count < 2) return;
  if (cy.edges().empty()) {
    const columns = Math.ceil(Math.sqrt(count * 1.5));
    cy.nodes().positions((_, i) => ({ x: (i % columns) * spacing * 2, y: Math.floor(i / columns) * spacing * 1.2 }));
    return;
  }
  // A spiral starts them evenly spread, with none on top of another.
  const turn = Math.PI * (3 - Math.sqrt(5));
  cy.nodes().positions((_, i) => ({
    x: 50 * Math.sqrt(i) * Math.cos(i * turn),
    y: 50 * Math.sqrt(i) * Math.sin(i * turn),
  }));
  // Each round compares all pairs of nodes.
  const rounds = Math.max(40, Math.min(700, Math.round(1e7 / count ** 2)));
  cy.layout({
    name: "cose",
    animate: false,
    fit: false,
    randomize: false,
    idealEdgeLength: 70,
    edgeElasticity: 70 * Math.max(1, cy.edges().length / count),
    nodeRepulsion: 400000,
    componentSpacing: 120,
    gravity: 20,
    numIter: rounds,
    initialTemp: 500,
    coolingFactor: (1 / 500) ** (1 / rounds),
  }).run();
  shape(cy, spacing);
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
  const pull = (axis) => sum(taken, (position) => origin[axis] - position[axis]);
  const outward = Math.atan2(pull("y"), pull("x"));
  const waiting = added.toArray();
  const firstRadius = Math.min(Math.max((waiting.length * (gap + 6)) / (2 * Math.PI), 110), 240);
  for (let radius = firstRadius; waiting.length > 0; radius += gap) {
    const places = Math.floor((2 * Math.PI * radius) / (gap + 4));
    for (let i = 0; i < places && waiting.length > 0; i++) {
      const angle = outward + ((i % 2 ? 1 : -1) * Math.ceil(i / 2) * 2 * Math.PI) / places;
      const place = { x: origin.x + radius * Math.cos(angle), y: origin.y + radius * Math.sin(angle) };
      if (taken.every(({ x, y }) => Math.hypot(x - place.x, y - place.y) >= gap)) waiting.shift().position(place);
    }
  }
}
