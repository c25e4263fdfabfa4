// A text area with colours, and a mark under the place of an error.
import { make } from "./dom.js";
import { tokenize } from "./tokens.js";

const longestColoured = 20000;

export class Editor {
  #input;
  #copy;
  #language = "gql";

  constructor(container) {
    this.#input = container.querySelector("textarea");
    this.#copy = container.querySelector("pre");
    this.#input.addEventListener("input", () => this.#paint());
  }

  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    this.#input.focus();
    this.#paint();
  }

  setLanguage(language, placeholder) {
    this.#language = language;
    this.#input.placeholder = placeholder;
    this.#paint();
  }

  /** `begin` and `end` count bytes of UTF-8, as the server does. The mark goes with the next edit. */
  underline(begin, end) {
    const bytes = new TextEncoder().encode(this.text);
    const indexOf = (offset) => new TextDecoder().decode(bytes.subarray(0, Math.max(offset, 0))).length;
    // An error at the end of the text has no width, and is shown under the last character.
    const first = Math.max(Math.min(indexOf(begin), this.text.trimEnd().length - 1), 0);
    this.#paint({ begin: first, end: Math.max(indexOf(end), first + 1) });
    this.#copy.querySelector(".fault")?.scrollIntoView({ block: "nearest" });
  }

  clearUnderline() {
    this.#paint();
  }

  #paint(fault = { begin: 0, end: 0 }) {
    const text = this.text;
    const pieces =
      text.length > longestColoured ? [{ begin: 0, end: text.length, kind: "" }] : tokenize(text, this.#language);
    const painted = document.createDocumentFragment();
    for (const { begin, end, kind } of pieces) {
      const within = (at) => Math.min(Math.max(at, begin), end);
      const cuts = [begin, within(fault.begin), within(fault.end), end];
      for (const i of [0, 1, 2]) {
        const className = i === 1 ? `${kind} fault` : kind;
        if (cuts[i] < cuts[i + 1]) painted.append(make("span", { className }, text.slice(cuts[i], cuts[i + 1])));
      }
    }
    // A last line that is empty would otherwise have no height.
    this.#copy.replaceChildren(painted, "\n");
  }
}
