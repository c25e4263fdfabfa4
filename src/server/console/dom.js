// Every element is made here, and strings only ever become text nodes.

/** `make("td.number", {title: "…"}, ...children)`. The properties may be left out. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children);
  return element;
}

export const byId = (id) => document.getElementById(id);
