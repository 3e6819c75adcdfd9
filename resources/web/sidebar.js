// The list of conversations, a page at a time, and the controls for all of them.

import { offerActions, remove, rename } from "./actions.js";
import { badge, button, el, fill, icon, iconButton, isComposing, oneLine, whenNear } from "./dom.js";
import { emit, on, send } from "./link.js";
import { learn, linkTo, requestsOf, startNew, state } from "./state.js";
import { titleOf, tr } from "./words.js";

const PAGE = 100;

const search = el("input", { type: "search", placeholder: tr("Search"), "aria-label": tr("Search the conversations") });
const list = el("ul");
const end = el("div.edge");
const nothing = el("p.muted", { hidden: true }, tr("No conversation has that in its title."));
const scroller = el("div.list", {}, list, nothing, end);
const allSafe = button(tr("All back to safe"), () => send("allsafe"), "row", "shield");
const stopAll = button(tr("Stop all work"), () => send("stop"), "row", "stop");
const start = button(tr("New conversation"), startNew, "row", "plus");
const parked = badge("", "accent");
export const reviewButton = button(tr("Parked requests"), () => emit("review"), "row", "pause");
reviewButton.append(parked);
const below = [reviewButton, allSafe, stopAll];
export const sidebar = el("nav", { "aria-label": tr("Conversations") }, start, search, scroller, below);
export const focusSearch = () => search.select();

const rows = new Map();
let hasMore = false;
let asking = 0;
let marked = "";

function drawRow(id) {
  const [row, conversation] = [rows.get(id), state.conversations.get(id)];
  if (!row || !conversation) return;
  const [link, more] = row.children;
  const isWaiting = requestsOf(id).length > 0;
  fill(
    link,
    el("span.grow.elided", {}, oneLine(titleOf(conversation))),
    isWaiting
      ? icon("warning", "danger", tr("Waiting for you"))
      : conversation.busy && icon("busy", "accent", tr("Working…")),
    conversation.yolo && icon("bolt", "yolo", tr("Yolo")),
  );
  row.classList.toggle("open", id === state.open);
  link.ariaCurrent = id === state.open ? "page" : null;
  // Tab passes the list in one step; the arrow keys move within it.
  link.tabIndex = more.tabIndex = id === state.open ? 0 : -1;
}

function addRow({ id, updated }, before = null) {
  const link = el("a", linkTo(id));
  const more = iconButton(tr("More for this conversation"), "more", () => offerActions(more, id));
  rows.set(id, Object.assign(el("li", {}, link, more), { conversation: id, updated }));
  list.insertBefore(rows.get(id), before);
  drawRow(id);
}

async function load(offset) {
  const turn = ++asking;
  hasMore = false;
  const found = await send("listconversations", { limit: PAGE, offset, containing: search.value.trim() }, (page) => {
    if (turn !== asking) return page;
    if (!offset) {
      rows.clear();
      fill(list);
    }
    for (const conversation of page) {
      learn(conversation);
      if (!rows.has(conversation.id)) addRow(conversation);
    }
    hasMore = page.length === PAGE;
    nothing.hidden = rows.size > 0 || !search.value;
    lookAgain();
    return page;
  });
  if (!found && turn === asking) hasMore = offset > 0;
}

const lookAgain = whenNear(scroller, end, () => hasMore && load(rows.size));

function dropRow(id) {
  rows.get(id)?.remove();
  rows.delete(id);
}

function place({ info }) {
  if (rows.get(info.id)?.updated === info.updated) return;
  dropRow(info.id);
  if (!`${info.title} ${info.id}`.toLowerCase().includes(search.value.trim().toLowerCase())) return;
  let next = list.firstChild;
  while (next?.updated > info.updated) next = next.nextSibling;
  if (next || !hasMore) addRow(info, next);
  nothing.hidden ||= rows.size > 0;
}

search.oninput = () => load(0);
search.onkeydown = (event) => {
  const first = list.querySelector("a");
  if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Enter") first?.click();
  else first?.focus();
};
list.onkeydown = (event) => {
  const row = event.target.closest("li");
  if (event.key === "ArrowDown") row.nextSibling?.firstChild.focus();
  else if (event.key === "ArrowUp") (row.previousSibling?.firstChild ?? search).focus();
  else if (event.key === "F2") rename(row.conversation);
  else if (event.key === "Delete") remove(row.conversation);
  else return;
  event.preventDefault();
};

on("joined", () => load(0));
on("changed", (event) => event.topic === "conversations" && load(0));
on("listed", place);
on("conversation", ({ id }) => drawRow(id));
on("state", () => (fill(parked, `${state.parked}`).hidden = !state.parked));
on("ask answered parked", (event) => drawRow(event.conversation));
on("removed", (event) => dropRow(event.conversation));
on("opened", () => {
  [marked, state.open].forEach(drawRow);
  marked = state.open;
});
