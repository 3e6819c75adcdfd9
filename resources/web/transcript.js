// One conversation's events as a column of rows, newest page first and older ones as they are scrolled to.

import { button, el, fill, icon, whenNear } from "./dom.js";
import { chooseFolder } from "./folder.js";
import { emit, on, send } from "./link.js";
import * as rows from "./messages.js";
import { dropOutdatedPlans, isPlanCall, openPlan, planRow } from "./plan.js";
import { Reasoning } from "./reasoning.js";
import { Reply, parseInSightOf } from "./reply.js";
import { here } from "./requests.js";
import { current, requestsOf, state } from "./state.js";
import { Step } from "./step.js";
import { showUsage } from "./usage.js";
import { tr } from "./words.js";

// Past this many rows, those far above are let go, to be asked for again if the user scrolls there.
const MOST_ROWS = 600;
const NEAR_BOTTOM = 40;
const KEPT = "said reasoning reply planned recap notice error result answered parked";
const LIVE = "busy thinking delta waiting usage started output idle";

const top = el("div.edge");
const messages = el("div.messages", { role: "log", "aria-label": tr("Messages") });
const activity = el("span", { role: "status" });
const working = el("div.working.muted", { hidden: true }, icon("busy", "accent"), activity);
const welcome = el("div.welcome", { hidden: true });
const column = el("div.column", {}, top, messages, working, here, welcome);
const scroller = el("div.scroller.following", { tabindex: 0, role: "region", "aria-label": tr("Messages") }, column);
const latest = button("", follow, "latest");
export const transcript = el("div.view.transcript", {}, scroller, latest);

const running = new Map();
// Whose rows these are, and the turn of asking that they answer.
let shown = "";
let asking = 0;
let stream = null;
let thinking = null;
let retry = null;
// Why nothing is coming from the model, and the step of its plan that it is at.
let wait = "";
let doing = "";
let isCommand = false;
let oldest = 0;
let hasOlder = false;
let isFollowing = true;
let lastTop = 0;

function setFollowing(wanted) {
  isFollowing = wanted;
  scroller.classList.toggle("following", wanted);
  latest.hidden = wanted || distanceToBottom() <= NEAR_BOTTOM;
}

const distanceToBottom = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

export function follow() {
  setFollowing(true);
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

export const scrollByPage = (direction) => scroller.scrollBy(0, direction * scroller.clientHeight * 0.85);

scroller.addEventListener("scroll", () => {
  setFollowing(distanceToBottom() <= NEAR_BOTTOM || (isFollowing && scroller.scrollTop >= lastTop));
  lastTop = scroller.scrollTop;
});
const sizes = new ResizeObserver(() => (isFollowing ? follow() : setFollowing(false)));
[column, scroller].forEach((element) => sizes.observe(element));
parseInSightOf(scroller);

function newStep(event) {
  const step = new Step(event, isCommand);
  isCommand = false;
  return step;
}

function rowFor(event) {
  if (event.type === "said") isCommand = event.text.startsWith("!");
  if (event.type === "said") return rows.said(event);
  if (event.type === "reply") return event.source === "model" ? new Reply().finish(event) : rows.signedReply(event);
  if (event.type === "result") return newStep(event).element;
  if (event.type === "answered") return rows.answered(event);
  if (event.type === "parked") return rows.parked(event);
  if (event.type === "reasoning") return new Reasoning().finish(event.text);
  if (event.type === "planned") return planRow(event);
  if (event.type === "recap") return rows.recap(event);
  return event.type === "error" ? rows.error(event) : rows.notice(event.text);
}

function endStream() {
  if (stream) stream.element.ariaBusy = null;
  stream = null;
}

// What was streamed and never finished is not in the history either.
function dropThinking() {
  thinking?.element.remove();
  thinking = null;
}

function followActivity(event) {
  if (event.type === "waiting") wait = event.text;
  else if (event.type === "planned") doing = event.steps.find((step) => step.status === "doing")?.text ?? "";
  else if (["recap", "idle"].includes(event.type)) wait = doing = "";
  const text = wait || (doing ? tr("Working on: {step}", { step: doing }) : tr("Working…"));
  if (activity.text !== text) fill(activity, (activity.text = text));
  working.classList.toggle("waiting", wait !== "");
}

// Retry is offered until something newer than a remark follows.
function followRetry(event) {
  if (event.type === "busy" || (event.seq && !["recap", "notice"].includes(event.type))) retry?.remove();
  if (event.retry) messages.lastChild.append((retry = rows.retryButton(event.conversation)));
}

const restartsReply = (event) => event.type === "waiting" && event.restarts;

function apply(event) {
  if (isPlanCall(event)) return;
  if (["recap", "idle"].includes(event.type) || restartsReply(event) || event.source === "model") dropThinking();
  drawRow(event);
  followActivity(event);
  followRetry(event);
}

// The row that an event makes or completes, if any.
function drawRow(event) {
  const step = running.get(event.call);
  const plan = event.type === "planned" && openPlan(messages);
  if (event.type === "thinking") {
    if (!thinking) messages.insertBefore((thinking = new Reasoning()).element, stream?.element ?? null);
    thinking.add(event.text);
  } else if (event.type === "reasoning") {
    const row = Object.assign((thinking ?? new Reasoning()).finish(event.text), { seq: event.seq });
    if (!thinking) messages.insertBefore(row, stream?.element ?? null);
    thinking = null;
  } else if (restartsReply(event)) {
    stream?.element.remove();
    endStream();
  } else if (plan) {
    planRow(event, plan).seq = event.seq;
  } else if (event.type === "usage") {
    showUsage(event);
  } else if (event.type === "delta") {
    thinking?.settle();
    if (!stream) messages.append(Object.assign((stream = new Reply()).element, { ariaBusy: "true" }));
    stream.show(event.pieces, event.keep);
  } else if (event.type === "output") {
    step?.addOutput(event);
  } else if (event.type === "started" && !step) {
    running.set(event.call, newStep(event));
    messages.append(running.get(event.call).element);
  } else if (event.type === "result" && step) {
    running.delete(event.call);
    Object.assign(step, { result: event }).draw();
    step.element.seq = event.seq;
  } else if (event.type === "reply" && event.source === "model" && stream) {
    stream.finish(event).seq = event.seq;
    endStream();
  } else if (event.type === "idle") {
    endStream();
  } else if (event.seq || ["error", "notice"].includes(event.type)) {
    messages.append(Object.assign(rowFor(event), { seq: event.seq }));
  }
}

function letGoOfOldRows() {
  if (!isFollowing || messages.childElementCount <= MOST_ROWS) return;
  const all = [...messages.children];
  // A step stands where it started but is numbered by its end, so rows go by number and not by place.
  const numbers = all
    .filter((row) => row.seq)
    .map((row) => row.seq)
    .sort((a, b) => a - b);
  if (numbers.length <= MOST_ROWS / 2) return;
  [oldest, hasOlder] = [numbers.at(-MOST_ROWS / 2), true];
  for (const row of all) if (row.seq < oldest) row.remove();
}

function takeNewest(conversation, page) {
  [shown, stream, isCommand, hasOlder, oldest] = [conversation, null, false, page.more, page.events[0]?.seq];
  [thinking, wait, doing] = [null, "", ""];
  running.clear();
  fill(messages);
  showUsage(page.usage);
  [...page.events, ...page.live].forEach(apply);
  transcript.dataset.conversation = conversation;
  drawFoot();
  follow();
  lookAgain();
  emit("followed");
}

function takeOlder(page) {
  const [first, wasCommand] = [messages.firstElementChild, isCommand];
  const made = page.events.filter((event) => !isPlanCall(event)).map(rowFor);
  const before = first.getBoundingClientRect().top;
  const older = Object.assign(el("div.older", {}, made), { seq: page.events[0]?.seq });
  messages.prepend(older);
  dropOutdatedPlans(messages);
  scroller.scrollTop += first.getBoundingClientRect().top - before;
  older.style.containIntrinsicBlockSize = `auto ${older.offsetHeight}px`;
  older.classList.add("measured");
  [isCommand, hasOlder, oldest] = [wasCommand, page.more, page.events[0]?.seq];
  lookAgain();
}

const lookAgain = whenNear(scroller, top, async () => {
  if (!hasOlder || !shown) return;
  const [turn, before] = [asking, oldest];
  hasOlder = false;
  const page = await send("history", { conversation: shown, before });
  if (turn !== asking || before !== oldest) return;
  if (page) takeOlder(page);
  else hasOlder = true;
});

function drawWelcome() {
  const ideas = [tr("Tell me what is in this folder"), tr("Run the tests and mend what fails")];
  fill(
    welcome,
    icon("shield", "accent"),
    el("h2", {}, tr("What shall we work on?")),
    el(
      "p.muted",
      {},
      tr("I read freely and ask before I change anything. Whatever changes in the folder can be undone."),
    ),
    button(tr("Choose the folder to work in"), chooseFolder, "choice", "folder"),
    (state.hasModel ? ideas : ["!ls -l", "/help"]).map((it) =>
      button(it, () => emit("compose", it), "choice", "right"),
    ),
    !state.hasModel && el("p.small.muted", {}, tr("No model is set up, so only commands work.")),
  );
}

function drawFoot() {
  const requests = requestsOf(state.open);
  const asked = new Set(requests.flatMap((request) => request.calls.map((call) => call.id)));
  for (const [call, step] of running) {
    if (step.isWaiting !== asked.has(call)) Object.assign(step, { isWaiting: asked.has(call) }).draw();
  }
  working.hidden = !current()?.busy || requests.length > 0;
  const isBlank = shown !== "" && !messages.firstChild && working.hidden && !requests.length;
  if (isBlank && (welcome.hidden || welcome.hasModel !== state.hasModel)) drawWelcome();
  Object.assign(welcome, { hidden: !isBlank, hasModel: state.hasModel });
  fill(latest, icon("latest"), requests.length ? tr("Waiting for you") : tr("Latest"));
}

on("opened", () => {
  const [conversation, turn] = [state.open, ++asking];
  if (conversation !== shown) {
    fill(messages);
    showUsage(null);
  }
  shown = transcript.dataset.conversation = "";
  send("history", { conversation }, (page) => turn === asking && takeNewest(conversation, page));
});
on(`${KEPT} ${LIVE}`, (event) => {
  if (event.conversation !== shown) return;
  apply(event);
  welcome.hidden ||= messages.hasChildNodes();
  letGoOfOldRows();
});
on("state", drawFoot);
on("hold", () => setFollowing(false));
// Another agent's file change gets its step after its result.
on("changed", async (event) => {
  if (event.topic !== "steps" || event.conversation !== shown) return;
  const page = await send("history", { conversation: shown });
  const landed = new Map(page?.events.filter((it) => it.step).map((it) => [it.call, it]));
  landed.forEach((result) => emit("landed", result));
  for (const { step } of messages.querySelectorAll(".step")) step.result = landed.get(step.result?.call) ?? step.result;
  emit("steps");
});
on("steps", () => messages.querySelectorAll(".step").forEach((row) => row.step.draw()));
