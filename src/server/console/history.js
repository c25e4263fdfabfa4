// The statements that were run, newest first, kept in this browser.
import { make } from "./dom.js";
import { clip } from "./text.js";

const key = "sheaf.history";
const mostEntries = 50;
const longestKept = 20000;

export class History {
  #list;
  #recall;
  #position = -1;
  #draft;

  /** `recall` takes an entry, `{text, language, parameters}`. */
  constructor(list, recall) {
    this.#list = list;
    this.#recall = recall;
    this.#render();
  }

  add(entry) {
    this.#position = -1;
    if (entry.text.length + entry.parameters.length > longestKept) return;
    this.#keep([entry, ...this.#entries().filter(({ text }) => text !== entry.text)].slice(0, mostEntries));
  }

  clear() {
    this.#keep([]);
  }

  /** Recalls an older (1) or a newer (-1) entry. `current` is what to come back to. */
  step(direction, current) {
    if (this.#position === -1) this.#draft = current;
    const entries = this.#entries().filter(({ text }) => text !== this.#draft.text);
    this.#position = Math.max(Math.min(this.#position + direction, entries.length - 1), -1);
    this.#recall(entries[this.#position] ?? this.#draft);
  }

  #entries() {
    return JSON.parse(localStorage.getItem(key) ?? "[]");
  }

  #keep(entries) {
    localStorage.setItem(key, JSON.stringify(entries));
    this.#render();
  }

  #render() {
    const item = (entry) => {
      const name = make("span.name", clip(entry.text, 100));
      return make("li", make("button", { title: clip(entry.text, 1000), onclick: () => this.#recall(entry) }, name));
    };
    this.#list.replaceChildren(...this.#entries().map(item));
  }
}
