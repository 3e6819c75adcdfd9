// A model's reply, in pieces that are each quick to draw. The app parses the Markdown; this makes the elements.

import { copyButton, el, fill } from "./dom.js";
import { heightOf, likelyLines } from "./lines.js";
import { ask } from "./link.js";
import { tr } from "./words.js";

const TAGS = new Set("p ul ol li blockquote pre code em strong s br hr table thead tbody tr th td".split(" "));
const SHORT_REPLY = 240;
const FEW_PIECES = 12;

function link(href, children) {
  const address = URL.canParse(href) ? new URL(href) : null;
  if (!["http:", "https:"].includes(address?.protocol) || address.origin === location.origin) return children;
  return el("a", { href: address.href, title: address.href, target: "_blank", rel: "noopener noreferrer" }, children);
}

function build(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...rest] = node;
  const children = rest.map(build);
  if (tag === "a") return link(attributes.href, children);
  if (/^h\d$/.test(tag)) return el(tag < "h3" ? "h3" : "h4", {}, children);
  const made = el(TAGS.has(tag) ? tag : "span", {}, children);
  if (attributes.start != null) made.start = attributes.start;
  if (attributes.style) made.style.textAlign = attributes.style.split(":")[1];
  return tag === "table" ? el("div.wide", {}, made) : made;
}

const unparsed = new WeakMap();
let observer = null;

export function parseInSightOf(scroller) {
  const parse = async ({ target, isIntersecting }) => {
    if (!target.isConnected) observer.unobserve(target);
    if (!isIntersecting) return;
    // If this fails it stays readable as it was written, and is tried again when it next comes into sight.
    const tree = await ask("parse", { text: unparsed.get(target) }).catch(() => null);
    if (!tree) return;
    observer.unobserve(target);
    fill(target, tree.map(build)).classList.remove("unparsed");
  };
  observer = new IntersectionObserver((seen) => seen.forEach(parse), { root: scroller, rootMargin: "200% 0px" });
}

export class Reply {
  element = el("div.reply", { role: "article", "aria-label": tr("The assistant's reply") });
  #pieces = [];

  // The pieces after the first `keep`. Those that are the same stay, with whatever is selected in them.
  show(pieces, keep = 0) {
    this.element.classList.toggle("long", keep + pieces.length > FEW_PIECES);
    pieces.forEach((piece, number) => {
      const old = this.#pieces[keep + number];
      if (old && ["text", "language", "continues"].every((name) => old[name] === piece[name])) return;
      piece.element = piece.code ? this.#code(piece, keep + number) : this.#prose(piece);
      piece.element.style.containIntrinsicBlockSize = heightOf(likelyLines(piece.text));
      if (old) old.element.replaceWith(piece.element);
      else this.element.append(piece.element);
      this.#pieces[keep + number] = piece;
    });
    for (const stale of this.#pieces.splice(keep + pieces.length)) stale.element.remove();
  }

  finish({ text, pieces }) {
    this.show(pieces);
    if (text.length > SHORT_REPLY) this.element.append(copyButton(tr("Copy the reply"), () => text));
    return this.element;
  }

  #prose(piece) {
    if (piece.tree) return el("div.piece.prose", {}, piece.tree.map(build));
    const made = el("div.piece.prose.unparsed", {}, piece.text.trimEnd());
    unparsed.set(made, piece.text);
    observer.observe(made);
    return made;
  }

  #code(piece, number) {
    const opens = piece.language !== null;
    const copy = opens && copyButton(tr("Copy the code"), () => this.#wholeCode(number));
    const heading = opens && el("div.across", {}, el("span.grow.small.muted", {}, piece.language), copy);
    const kind = `div.piece.code.${opens ? "opens" : ""}.${piece.continues ? "" : "closes"}`;
    return el(kind, {}, heading, el("pre", {}, `${piece.text}\n`));
  }

  #wholeCode(first) {
    let code = this.#pieces[first].text;
    for (let number = first; this.#pieces[number].continues; number++) {
      const next = this.#pieces[number + 1];
      code += (next.starts_line ? "\n" : "") + next.text;
    }
    return code;
  }
}
