// Where requests are shown: the open conversation's below its messages, and the others' above the message box.

import { disarmAll } from "./arming.js";
import { badge, button, el, icon, oneLine } from "./dom.js";
import { emit, on } from "./link.js";
import { verdict } from "./messages.js";
import { RequestCard } from "./request.js";
import { kept, linkTo, requestsOf, state } from "./state.js";
import { tr } from "./words.js";

export const here = el("div.requests");
export const elsewhere = el("div.elsewhere", { "aria-live": "polite" });
const cards = new Map();
let unfolded = "";
let drawn = "";

function cardFor(request) {
  if (!cards.has(request.id)) cards.set(request.id, new RequestCard(request));
  return Object.assign(cards.get(request.id), { request }).element;
}

// The ids of the open conversation's requests that have been on the screen.
export const seenHere = () => requestsOf(state.open).flatMap(({ id }) => (cards.get(id)?.wasSeen ? id : []));

function bar(request, more) {
  const isUnfolded = request.id === unfolded;
  const review = () => {
    unfolded = isUnfolded ? "" : request.id;
    draw();
    elsewhere.querySelector("button").focus();
  };
  const title = tr("“{title}” is waiting for your answer.", { title: oneLine(request.title || request.conversation) });
  const words = [
    el("a.elided", linkTo(request.conversation), title),
    el("strong.elided", {}, request.headline),
  ];
  const toggle = button(isUnfolded ? tr("Hide details") : tr("Review"), review);
  toggle.ariaExpanded = isUnfolded;
  const count = more > 0 && badge(tr("{count} more waiting", { count: more }), "accent");
  return el("div.card.bar", {}, icon("warning", "yolo"), el("div.grow.stack", {}, words), count, toggle);
}

function draw() {
  const own = state.isReviewing ? [] : requestsOf(state.open);
  const others = state.open ? [...state.pending.values()].filter((it) => !own.includes(it)) : [];
  const opened = others.slice(0, 1).filter((request) => request.id === unfolded);
  const look = JSON.stringify([own, others, opened].map((list) => list.map((it) => it.id)).concat(state.isConnected));
  if (look === drawn) return;
  drawn = look;
  const wanted = new Set([...own, ...opened].map((request) => request.id));
  for (const [id, card] of cards) {
    if (wanted.has(id)) continue;
    if (card.element.contains(document.activeElement)) emit("compose");
    card.remove();
    cards.delete(id);
  }
  // Those that stay are not moved, which would take the focus from them.
  for (const card of own.map(cardFor)) if (card.parentNode !== here) here.append(card);
  elsewhere.querySelector(".bar")?.remove();
  if (others.length) elsewhere.prepend(bar(others[0], others.length - 1));
  for (const card of opened.map(cardFor)) if (card.parentNode !== elsewhere) elsewhere.append(card);
  // One may have moved to where another's button was.
  disarmAll();
}

on("state", draw);
on("parked", (event) => {
  kept.drop(event.id);
  if (event.conversation !== state.open) emit("remark", event.words);
});
on("answered", (event) => {
  kept.drop(event.id);
  if (event.conversation !== state.open && verdict(event)) emit("remark", verdict(event));
});
