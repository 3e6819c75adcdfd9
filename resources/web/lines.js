// A box of lines that scrolls and is never cut. The browser lays out only the chunks in sight.

import { el } from "./dom.js";

const CHUNK_LINES = 100;
const CHUNK_CHARACTERS = 20_000;

// Each run is a look and its text.
export function linesBox(runs, name, kind = "") {
  const box = el(`div.lines.${kind}`, { tabindex: 0, role: "group", "aria-label": name });
  let chunk = null;
  let lines = 0;
  let characters = 0;
  for (const [look, text] of runs) {
    if (!chunk || lines >= CHUNK_LINES || characters >= CHUNK_CHARACTERS) {
      chunk = box.appendChild(el("div.chunk"));
      lines = characters = 0;
    }
    chunk.append(el(`div.${look}`, {}, `${text}\n`));
    lines += text.split("\n").length;
    characters += text.length;
    chunk.style.containIntrinsicBlockSize = `auto ${lines * 1.5}em`;
  }
  return box;
}

export function textBox(text, name, kind) {
  const runs = text.match(/(?:[^\n]{0,4000}\n){1,100}|[^]{1,4000}/gu) ?? [];
  return linesBox(runs.map((run) => ["plain", run.replace(/\r?\n$/, "")]), name, kind);
}
