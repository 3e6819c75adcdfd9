// The review page: what each conversation got done and what it parked, to allow or refuse in one go.
// Nothing is ticked until the user ticks it, so a request that comes later is never part of a yes.

import { Arming, enable } from "./arming.js";
import { callView } from "./call.js";
import { badge, button, el, fill, icon, iconButton } from "./dom.js";
import { complain, emit, on, send } from "./link.js";
import { linkTo, state } from "./state.js";
import { tr, when } from "./words.js";

const [heading, about, list] = [el("h2"), el("p.muted"), el("div")];
const scroller = el("div.scroller", { tabindex: 0 }, el("div.column", {}, heading, about, list));
const bar = el("div.decision", { tabindex: -1, hidden: true });
const arming = new Arming(bar, enableButtons);
const refuse = button("", (event) => event.detail < 2 && answer(false), "refuse");
const allow = arming.yesButton("", () => answer(true), "allow");
const back = iconButton(tr("Back to the chat (Esc)"), "back", () => emit("chosen"));
const top = el("header", {}, back, el("strong.grow.elided", {}, tr("Parked requests")));
const attributes = { hidden: true, "aria-label": tr("Parked requests") };
export const review = el("section.view.review", attributes, top, scroller, bar);

const ticked = new Set();
// By id: the request as it is shown, and its card.
let listed = new Map();
// False from the news of a change until the list shows it.
let isCurrent = false;
let asking = 0;

// Stands for some requests, and is half ticked where only a part of them is.
function tick(name, ids) {
  const made = Object.assign(el("input", { type: "checkbox", "aria-label": name }), { ids });
  made.onchange = () => {
    for (const id of made.ids) made.checked ? ticked.add(id) : ticked.delete(id);
    drawTicks();
  };
  return made;
}

const everything = tick(tr("Tick all"), []);
fill(bar, el("div.across", {}, el("label.grow", {}, everything, tr("Tick all")), refuse, allow));

function drawTicks() {
  for (const box of review.querySelectorAll("input")) {
    const count = box.ids.filter((id) => ticked.has(id)).length;
    Object.assign(box, { checked: count === box.ids.length, indeterminate: count > 0 && count < box.ids.length });
  }
  const count = ticked.size;
  fill(refuse, count ? tr("Refuse {count}", { count }) : tr("Refuse"));
  fill(allow, count ? tr("Allow {count}", { count }) : tr("Allow"));
  allow.className = [...ticked].some((id) => listed.get(id).request.is_dangerous) ? "allow danger" : "allow primary";
  arming.disarm();
}

function enableButtons() {
  const hasChoice = isCurrent && ticked.size > 0;
  enable(allow, hasChoice && arming.mayAllow, bar);
  enable(refuse, hasChoice && arming.mayRefuse, bar);
}

async function answer(approve) {
  const ids = [...listed.keys()].filter((id) => ticked.has(id));
  arming.disarm();
  const stillParked = await send("answerparked", { ids, approve });
  if (stillParked?.length < ids.length) {
    complain(new Error(tr("Some of them had been answered already, or had expired.")));
  }
}

function card(request) {
  const times = tr("Parked {time} · waits until {end}", { time: when(request.parked), end: when(request.expires) });
  const [undo, tone] = request.undo_badge;
  return el(
    "article.card.parked",
    {},
    el("label", {}, tick(request.headline, [request.id]), el("strong", {}, request.headline)),
    request.note && el("p.yolo", {}, request.note),
    request.calls.map((call) => callView(call)),
    el("div.kind", {}, el("span.grow.small.muted", {}, times), undo && badge(undo, tone)),
  );
}

function groupView(group) {
  const ids = group.requests.map((request) => request.id);
  const visit = el("a.small", linkTo(group.conversation), tr("Open the chat"));
  const done = group.done.map((line) => el("li", {}, icon("tick", "safe"), el("span", {}, line)));
  return el(
    "section.group",
    {},
    el("label", {}, tick(group.title, ids), el("h3", {}, group.title)),
    el("p.across", {}, el("span.grow.small.muted", {}, group.place), visit),
    done.length > 0 && [el("h4.muted", {}, group.done_heading), el("ul", {}, done)],
    el("h4.muted", {}, group.waiting_heading),
    ids.map((id) => listed.get(id).card),
  );
}

function take(page) {
  const [before, focused, position] = [listed, document.activeElement, scroller.scrollTop];
  listed = new Map();
  for (const request of page.groups.flatMap((group) => group.requests)) {
    const [known, look] = [before.get(request.id), JSON.stringify(request)];
    if (known?.look !== look) ticked.delete(request.id);
    listed.set(request.id, known?.look === look ? known : { request, look, card: card(request) });
  }
  for (const id of ticked) if (!listed.has(id)) ticked.delete(id);
  [everything.ids, isCurrent, bar.hidden] = [[...listed.keys()], true, !listed.size];
  fill(heading, page.heading);
  fill(about, page.about);
  const hadFocus = list.contains(focused) || (bar.hidden && bar.contains(focused));
  fill(list, page.groups.map(groupView));
  scroller.scrollTop = position;
  if (hadFocus) (list.contains(focused) ? focused : scroller).focus({ preventScroll: true });
  drawTicks();
}

function goStale() {
  [isCurrent, asking] = [false, asking + 1];
  arming.disarm();
}

review.refresh = () => {
  goStale();
  const turn = asking;
  if (!review.hidden && state.isConnected) send("review", {}, (page) => turn === asking && take(page));
};
review.focus = () => scroller.focus();

on("changed", (event) => event.topic === "parked" && goStale());
on("disconnected", goStale);
on("recounting joined", review.refresh);
