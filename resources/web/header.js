// Above the chat: its title, model, folders and mode, and the way to the timeline and the log.
// Also the tab's title and icon.

import { button, el, fill, iconButton, oneLine } from "./dom.js";
import { chooseFolder, offerFolders } from "./folder.js";
import { emit, on, send } from "./link.js";
import { modelButton } from "./models.js";
import { menu } from "./popups.js";
import { current, state } from "./state.js";
import { baseName, minutesLeft, secondsUntil, titleOf, tr } from "./words.js";

const HALF_AN_HOUR = 1800;

const setMode = (yolo, more = {}) => send("setmode", { conversation: state.open, yolo, ...more });
const title = el("h1.grow.elided");
const folder = button("", chooseFolder, "flat.folder", "folder");
const others = button("", () => offerFolders(others), "flat.others", "plus");
const safe = button(tr("Safe"), () => setMode(false), "segment.to-safe", "shield");
// A click on the half that is lit must not turn a timed yolo into an endless one.
const yolo = button(tr("Yolo"), () => current().yolo || setMode(true), "segment.to-yolo", "bolt");
const spans = iconButton(tr("Yolo for a while"), "down", offerSpans, "segment");
const modeSwitch = el("div.switch", { role: "group", "aria-label": tr("Mode") }, safe, yolo, spans);
export const sidebarButton = iconButton(tr("Conversations (Ctrl+B)"), "sidebar", () => emit("sidebar"));
export const viewButtons = {
  timeline: iconButton(tr("Timeline"), "timeline", () => emit("view", "timeline")),
  log: iconButton(tr("Log"), "log", () => emit("view", "log")),
};
const controls = el("div.controls", {}, el("div.places", {}, folder, others), modeSwitch);
const names = el("div.names.grow", {}, title, modelButton);
// For where the sidebar, which has the count, is out of sight.
const parked = button("", () => emit("review"), "flat.to-review", "pause");
export const header = el("header", {}, sidebarButton, names, controls, parked, Object.values(viewButtons));
safe.title = tr("Ask before every change");
yolo.title = tr("Stop asking about routine work");
others.ariaLabel = tr("Other folders");
parked.title = tr("Parked requests");
spans.ariaHasPopup = others.ariaHasPopup = "menu";
let minute = 0;

function offerSpans() {
  menu(spans, [
    [tr("Yolo for this task"), () => setMode(true, { for_task: true })],
    [tr("Yolo for 30 minutes"), () => setMode(true, { seconds: HALF_AN_HOUR })],
    [tr("Yolo until I turn it off"), () => setMode(true)],
  ]);
}

function drawTab(conversation) {
  const waiting = state.pending.size ? `(${state.pending.size}) ` : "";
  // Desktop control knows the page by how its title ends.
  document.title = `${waiting}${conversation ? `${oneLine(titleOf(conversation))} · ` : ""}Yologate`;
  const inYolo = [...state.conversations.values()].some((it) => it.yolo);
  let name = inYolo ? "yolo" : "safe";
  if (waiting) name = inYolo ? "waiting-yolo" : "waiting";
  else if (!state.isConnected || state.troubles.size) name = "wrong";
  else if (state.parked) name = inYolo ? "parked-yolo" : "parked";
  const link = document.querySelector("link[rel=icon]");
  if (!link.href.endsWith(`/${name}.svg`)) link.href = `/page/${name}.svg`;
}

function draw() {
  const conversation = current();
  const isKnown = state.isConnected && conversation !== undefined;
  clearTimeout(minute);
  drawTab(conversation);
  fill(parked.lastChild, `${state.parked}`);
  Object.assign(parked, { hidden: !state.parked, ariaLabel: `${parked.title}: ${state.parked}` });
  for (const control of [folder, others, safe, yolo, spans]) control.disabled = !isKnown;
  safe.ariaPressed = isKnown && !conversation.yolo;
  yolo.ariaPressed = isKnown && conversation.yolo;
  if (!conversation) return;
  fill(title, oneLine(titleOf(conversation)));
  fill(folder.lastChild, oneLine(baseName(conversation.workspace)));
  folder.ariaLabel = folder.title = tr("Folder: {path}", { path: oneLine(conversation.workspace) });
  const added = conversation.folders.map((path) => oneLine(path));
  fill(others.lastChild, added.length === 1 ? baseName(added[0]) : `${added.length || ""}`).hidden = !added.length;
  others.title = [others.ariaLabel, ...added].join("\n");
  let name = tr("Yolo");
  if (conversation.yolo && conversation.yolo_until) {
    name = tr("Yolo · {time}", { time: minutesLeft(conversation.yolo_until) });
    minute = setTimeout(draw, (secondsUntil(conversation.yolo_until) % 60) * 1000 + 250);
  } else if (conversation.yolo && conversation.yolo_for_task) {
    name = tr("Yolo · this task");
  }
  fill(yolo.lastChild, name);
}

on("state", draw);
draw();
