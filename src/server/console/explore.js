// The graph of an answer, which grows when a node is clicked.
import { run } from "./api.js";
import { elementsOf } from "./elements.js";
import { GraphView } from "./graph.js";
import { counted, labelsText } from "./text.js";
import { tokenize } from "./tokens.js";

const edgesPerClick = 40;

/** Identities mean something only in their own graph, which is unknown if the statement chose it. */
function choosesGraph(query) {
  const isChoice = ({ begin, end, kind }) => kind === "keyword" && /^(USE|GRAPH)$/i.test(query.slice(begin, end));
  return tokenize(query, "gql").some(isChoice);
}

export function explore(panel, elements, { query, graph }) {
  if (choosesGraph(query))
    return new GraphView(panel, elements, {
      hint: "To expand nodes, choose the graph in the list, not in the statement.",
    });
  const fetched = new Map();
  const pending = new Set();

  async function expand({ id, labels }) {
    const skipped = fetched.get(id) ?? 0;
    const neighbourhood =
      `MATCH (n${labelsText(labels)}) WHERE id(n) = $id OPTIONAL MATCH (n)-[e]-(m) ` +
      `RETURN n, e, m ORDER BY id(m), id(e) OFFSET ${skipped} LIMIT ${edgesPerClick + 1}`;
    const answer = await run(neighbourhood, { graph, parameters: `{"id":${id}}`, maxRows: edgesPerClick });
    if (answer.rows.length === 0) return "That node is no longer in the graph.";
    if (!view.expand(id, elementsOf(answer))) return "The picture is full.";
    const edges = skipped + answer.rows.filter(([, edge]) => edge !== null).length;
    if (!answer.truncated) return `That node has ${counted(edges, "edge")}.`;
    fetched.set(id, edges);
    return `Loaded ${counted(edges, "edge")} of that node. Click it again for more.`;
  }

  async function onNode(node) {
    if (pending.has(node.id)) return;
    pending.add(node.id);
    view.say("Loading…");
    view.say(await expand(node).catch((error) => `Cannot expand it: ${error.message}`));
    pending.delete(node.id);
  }

  const view = new GraphView(panel, elements, { hint: "Click a node to expand it.", onNode });
  return view;
}
