// What the model thought, folded, as plain text. While it streams, the fold shows its latest words.

import { el, fill, icon, oneLine, visible } from "./dom.js";
import { emit } from "./link.js";
import { tr } from "./words.js";

const LATEST_CHARACTERS = 200;
const NEAR_BOTTOM = 24;

export class Reasoning {
  #tail = "";
  #label = el("span", {}, tr("Thinking…"));
  #latest = el("bdi");
  #text = el("div.text", { tabindex: 0, role: "group", "aria-label": tr("Reasoning") });
  #preview = el("span.preview", { "aria-hidden": "true" }, this.#latest);
  #fold = el("summary", { onclick: () => emit("hold") }, icon("right"), this.#label, this.#preview);
  element = el("details.reasoning.muted", { "aria-live": "off" }, this.#fold, this.#text);

  add(more) {
    const box = this.#text;
    const follows = this.element.open && box.scrollHeight - box.scrollTop - box.clientHeight <= NEAR_BOTTOM;
    box.append(visible(more));
    if (follows) box.scrollTop = box.scrollHeight;
    this.#tail = (this.#tail + more).slice(-LATEST_CHARACTERS);
    fill(this.#latest, oneLine(this.#tail.toWellFormed().trim().split("\n").at(-1)));
  }

  // The model has gone on to its reply.
  settle() {
    fill(this.#label, tr("Reasoning"));
    this.#preview.remove();
  }

  finish(text) {
    this.settle();
    fill(this.#text, text.trim());
    return this.element;
  }
}
