// A box of lines that scrolls and is never cut. The browser lays out only the chunks in sight.

import { el } from "./dom.js";

const CHUNK_LINES = 100;
const LINE_CHARACTERS = 100;

// What is taken for granted until it has been laid out.
export const likelyLines = (text) => Math.max(text.split("\n").length, text.length / LINE_CHARACTERS);
export const heightOf = (lines) => `auto ${1.5 * lines}em`;

// Each run is a look and its text.
export function linesBox(runs, name, kind = "") {
  const box = el(`div.lines.${kind}`, { tabindex: 0, role: "group", "aria-label": name });
  let chunk = null;
  let lines = CHUNK_LINES;
  for (const [look, text] of runs) {
    if (lines >= CHUNK_LINES) [chunk, lines] = [box.appendChild(el("div.chunk")), 0];
    chunk.append(el(`div.${look}`, {}, `${text}\n`));
    chunk.style.containIntrinsicBlockSize = heightOf((lines += likelyLines(text)));
  }
  return box;
}

export function textBox(text, name, kind) {
  const runs = text.match(/(?:[^\n]{0,4000}\n){1,100}|[^]{1,4000}/gu) ?? [];
  return linesBox(
    runs.map((run) => ["plain", run.replace(/\r?\n$/, "")]),
    name,
    kind,
  );
}
