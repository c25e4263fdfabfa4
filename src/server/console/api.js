// Sends statements to the server.
import { token } from "./token.js";
import { parseExactly } from "./values.js";

const mostMegabytes = 64;

/** Has the server's `gqlstatus`, `span` and `hint`, where it gave them. */
export class QueryError extends Error {
  constructor({ message, ...details }) {
    super(message);
    Object.assign(this, details);
  }
}

async function post(url, type, body, signal) {
  for (let bearer = await token(); ; bearer = await token(bearer)) {
    const headers = { Authorization: `Bearer ${bearer}`, "Content-Type": type, Accept: "application/json" };
    const response = await fetch(url, { method: "POST", headers, body, signal });
    if (response.status !== 401) return response;
  }
}

async function textOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    text += piece.value;
    if (text.length <= mostMegabytes * 2 ** 20) continue;
    await reader.cancel();
    throw new QueryError({
      message: `The answer is over ${mostMegabytes} MB.`,
      hint: "Return fewer or smaller values.",
    });
  }
  return text;
}

/** `parameters` is JSON text, so that large integers stay exact. Resolves to the server's table. */
export async function run(query, { language = "gql", graph, parameters, maxRows, signal } = {}) {
  const fields = new URLSearchParams();
  if (graph) fields.set("graph", graph);
  if (maxRows) fields.set("max_rows", maxRows);
  if (language === "sparql") fields.set("format", "table");
  // A form would rewrite line breaks, and with them the places of errors.
  const [type, body] =
    language === "sparql"
      ? ["application/sparql-query", query]
      : ["application/json", `{"query":${JSON.stringify(query)},"parameters":${parameters || "{}"}}`];
  let response;
  try {
    response = await post(`${language}?${fields}`, type, body, signal);
    const text = await textOf(response);
    if (!response.ok) throw new QueryError(JSON.parse(text).error);
    return parseExactly(text);
  } catch (error) {
    if (error instanceof QueryError || signal?.aborted) throw error;
    if (!response) throw new QueryError({ message: "The server cannot be reached." });
    throw new QueryError({
      message: response.ok ? "The answer broke off." : `The request failed with HTTP ${response.status}.`,
    });
  }
}
