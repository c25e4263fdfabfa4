// Panels that are drawn when first shown, since a hidden one has no size to lay a graph out in.
import { make } from "./dom.js";

export class Tabs {
  #tabs = new Map();
  selected;

  constructor(bar, panels, names) {
    for (const name of names) {
      const button = make("button", { role: "tab", disabled: true, onclick: () => this.select(name) }, name);
      const panel = make("div", { id: name.toLowerCase(), role: "tabpanel", hidden: true });
      bar.append(button);
      panels.append(panel);
      this.#tabs.set(name, { button, panel });
    }
  }

  /** `draw` fills a panel, and may return something to `destroy()`. Without it the tab is disabled. */
  set(name, draw) {
    const tab = this.#tabs.get(name);
    tab.view?.destroy();
    tab.panel.replaceChildren();
    tab.button.disabled = !draw;
    Object.assign(tab, { draw, view: null });
    if (name === this.selected) this.select(name);
  }

  has(name) {
    return !this.#tabs.get(name).button.disabled;
  }

  select(name) {
    this.selected = name;
    for (const [other, { button, panel }] of this.#tabs) {
      button.ariaSelected = other === name;
      panel.hidden = other !== name;
    }
    const tab = this.#tabs.get(name);
    if (tab?.draw && !tab.panel.hasChildNodes()) tab.view = tab.draw(tab.panel);
  }
}
