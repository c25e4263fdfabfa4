// Turns the lines of EXPLAIN and PROFILE, which are in running order, into a tree with the last step at its root.

/** Whether a step reads what a sink left, for the sinks that do not leave rows. */
const readers = new Map([
  ["HashTable", ({ name }) => name === "HashJoin" || name === "CountJoin"],
  ["NodeWeights", ({ name, detail }) => name === "Weigh" || /, weighed\b/.test(detail)],
]);
const innerSinks = new Set([...readers.keys(), "Aggregate", "Append", "Collect", "Otherwise", "Sort", "TopK"]);
const arms = new Set(["Append", "Otherwise"]);

export const yieldsRows = (name) => !readers.has(name);

/** Takes from `finished` what `step` reads: the latest that fits, with the other arms if it is one of a union. */
function takeInputs(step, finished) {
  const fits = ({ name, depth }) =>
    readers.has(name) ? readers.get(name)(step) : step.name === "Read" && depth === step.depth;
  const last = finished.findLastIndex(fits);
  if (last < 0) return [];
  let first = last;
  while (first > 0 && arms.has(finished[last].name) && finished[first - 1].name === finished[last].name) first--;
  return finished.splice(first, last - first + 1);
}

/** Consumes the lines at `depth`, and returns their pipelines. */
function pipelinesOf(lines, depth) {
  const pipelines = [];
  while (lines.length > 0 && lines[0].depth >= depth) {
    const step = { ...lines.shift(), inner: pipelinesOf(lines, depth + 1) };
    // Only the outermost pipelines are numbered.
    const previous = pipelines.at(-1)?.at(-1);
    const continues = previous && (depth === 0 ? previous.pipeline === step.pipeline : !innerSinks.has(previous.name));
    continues ? pipelines.at(-1).push(step) : pipelines.push([step]);
  }
  return pipelines;
}

/** Gives each step its inputs, and returns the roots. `finished` holds the sinks that nothing has read yet. */
function link(pipelines, finished) {
  for (const steps of pipelines) {
    for (const [i, step] of [...steps.entries()].reverse()) {
      // A write is a pipeline of one step, which takes the rows before it.
      const isWrite = steps.length === 1 && step.depth === 0;
      const read = isWrite ? finished.splice(-1) : takeInputs(step, finished);
      step.inputs = [...(i > 0 ? [steps[i - 1]] : []), ...read, ...link(step.inner, finished)];
    }
    finished.push(steps.at(-1));
  }
  const ends = new Set(pipelines.map((steps) => steps.at(-1)));
  return finished.splice(finished.length - finished.filter((sink) => ends.has(sink)).length);
}

/** A step is `{name, detail, depth, estimate, rows?, ms?, inputs}`. Remarks are the lines that are no step. */
export function planTree({ rows: table }) {
  const lines = table.map(([pipeline, operator, detail, estimate, rows, ms]) => {
    const name = operator.trimStart();
    return { pipeline: pipeline?.text, name, depth: (operator.length - name.length) / 2, detail, estimate, rows, ms };
  });
  const steps = lines.filter(({ pipeline }) => pipeline !== undefined);
  const slowest = steps.reduce((most, { ms }) => Math.max(most, Number(ms ?? 0)), 0);
  return {
    roots: link(pipelinesOf(steps, 0), []).reverse(),
    slowest,
    remarks: lines.filter(({ pipeline }) => pipeline === undefined),
  };
}
