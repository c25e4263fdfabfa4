// Small conversions to text for people.

export const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text);

export const grouped = (number) => BigInt(number.toString()).toLocaleString("en-US");

export const counted = (number, noun) => `${grouped(number)} ${noun}${number.toString() === "1" ? "" : "s"}`;

export const duration = (ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** A label or a property's name, as GQL must be given it. */
export function quoteName(name) {
  if (/^[A-Za-z_]\w*$/.test(name)) return name;
  const escape = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `\`${name.replace(/[`\\\0-\x1f]/g, escape)}\``;
}

export const labelsText = (labels) => (labels.length ? `:${labels.map(quoteName).join("&")}` : "");
