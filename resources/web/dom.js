// Making elements. Text is only ever text: the page's policy forbids turning a string into markup.

import { tr } from "./words.js";

const glyphs = await (await fetch("/page/glyphs.json")).json();
const SVG = "http://www.w3.org/2000/svg";
const HIDDEN =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb\p{Cs}\u{e0000}-\u{e007f}]/gu;

export function visible(text) {
  const spelt = (found) => `<U+${found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replaceAll("\r\n", "\n").replace(HIDDEN, spelt);
}

export const oneLine = (text) => visible(text).replaceAll("\n", " ⏎ ").replaceAll("\t", " ");

// Replaces its children. Nested lists are flattened, and what is false or empty is left out.
export function fill(element, ...children) {
  const made = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child) made.append(typeof child === "string" ? visible(child) : child);
  }
  element.replaceChildren(made);
  return element;
}

// As in el("div.card.wide", { role: "note", onclick }, ...children).
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function icon(name, tone = "", label = "") {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", "0 0 24 24");
  drawing.setAttribute("class", `icon icon-${name} ${tone}`);
  drawing.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", glyphs[name]);
  Object.assign(drawing, label ? { role: "img", ariaLabel: label } : { ariaHidden: "true" });
  return drawing;
}

export function button(text, onclick, kind = "", glyph = "") {
  return el(`button.${kind}`, { type: "button", onclick }, glyph && icon(glyph), el("span", {}, text));
}

export function iconButton(name, glyph, onclick, kind = "flat") {
  return el(`button.square.${kind}`, { type: "button", "aria-label": name, title: name, onclick }, icon(glyph));
}

export const badge = (text, tone = "") => el(`span.badge.${tone}`, {}, text);

export function copyButton(name, text) {
  const made = iconButton(name, "copy", async () => {
    await navigator.clipboard.writeText(text());
    fill(made, icon("tick", "safe", tr("Copied")));
    setTimeout(() => fill(made, icon("copy")), 1500);
  });
  return made;
}

export function statusIcon({ status, word, parked }) {
  if (parked) return icon("pause", "accent", word);
  const looks = {
    ok: ["tick", "safe"],
    failed: ["warning", "danger"],
    denied: ["no", "yolo"],
    refused: ["no", "danger"],
  };
  return icon(...(looks[status] ?? ["skip", "muted"]), word);
}

// Safari ends a composition before it reports the key that did so, and marks that key only with this code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// Calls `then` whenever the element comes within a screen of the visible part of `scroller`. Returns how to check again.
export function whenNear(scroller, element, then) {
  const observer = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && then(), {
    root: scroller,
    rootMargin: "100% 0px",
  });
  observer.observe(element);
  return () => {
    observer.disconnect();
    observer.observe(element);
  };
}

export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
