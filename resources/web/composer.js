// The message box, with its drafts, its files and its hints for commands.

import { el, fill, icon, iconButton, isComposing, oneLine } from "./dom.js";
import { ask, complain, emit, on, send, transfer } from "./link.js";
import { seenHere } from "./requests.js";
import { current, kept, requestsOf, state } from "./state.js";
import { follow, scrollByPage } from "./transcript.js";
import { usageButton } from "./usage.js";
import { COMMANDS, baseName, tr } from "./words.js";

const MOST_CHARACTERS = 2_000_000;
const MOST_FILES = 100;

const narrow = matchMedia("(max-width: 519px)");
const box = el("textarea", { rows: 1, "aria-label": tr("Message"), "aria-controls": "hints" });
const hints = el("div.card.hints", { id: "hints", role: "listbox", "aria-label": tr("List the commands") });
const chips = el("div.attachments");
const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: () => attach([...picker.files]) });
const stopButton = iconButton(tr("Stop (Esc)"), "stop", stop, "round.stop");
const sendButton = iconButton(tr("Send (Enter)"), "send", say, "round.primary");
const attachButton = iconButton(tr("Attach files"), "attach", () => picker.click(), "round.flat");
const frame = el("div.box", {}, chips, el("div.across", {}, attachButton, box, stopButton, sendButton), picker);
const note = el("div.note.small.muted");
export const composer = el("div.composer", {}, hints, frame, el("div.below", {}, note, usageButton));

// By conversation: the text, the paths of saved files, and the requests that were shown when the typing began.
const drafts = new Map();
const uploads = new Set();
let matches = [];
let chosen = 0;

function draftOf(id) {
  if (!drafts.has(id)) drafts.set(id, kept.get(`draft ${id}`) ?? { text: "", files: [], shown: [] });
  return drafts.get(id);
}

function change(id, fields) {
  kept.set(`draft ${id}`, Object.assign(draftOf(id), fields));
  if (id === state.open) drawDraft();
}

const isWorking = () => Boolean(current()?.busy) || requestsOf(state.open).length > 0;

export function stop() {
  if (isWorking()) send("stop", { conversation: state.open });
}

async function say() {
  if (sendButton.disabled) return;
  const conversation = state.open;
  const { text, files, shown } = draftOf(conversation);
  if (text.length > MOST_CHARACTERS) {
    return complain(new Error(tr("A message can have at most {limit} characters.", { limit: MOST_CHARACTERS })));
  }
  change(conversation, { text: "", files: [], shown: [] });
  box.focus();
  emit("said-here");
  follow();
  try {
    await ask("say", { conversation, text: text.toWellFormed(), files, shown });
  } catch (error) {
    const since = draftOf(conversation);
    change(conversation, { text: [text, since.text].filter(Boolean).join("\n"), files: [...files, ...since.files] });
    complain(new Error(tr("Your message was not sent: {cause}", { cause: error.message })));
  }
}

async function attach(files) {
  const conversation = state.open;
  picker.value = "";
  if (files.length + uploads.size + draftOf(conversation).files.length > MOST_FILES) {
    return complain(new Error(tr("A message can have at most {limit} files.", { limit: MOST_FILES })));
  }
  files.forEach((file) => uploads.add(Object.assign(file, { conversation })));
  drawDraft();
  for (const file of files) {
    const saved = [];
    try {
      saved.push(await (await transfer({ conversation, name: file.name }, file)).text());
    } catch (error) {
      complain(new Error(tr("{name} was not attached: {cause}", { name: oneLine(file.name), cause: error.message })));
    }
    uploads.delete(file);
    change(conversation, { files: [...draftOf(conversation).files, ...saved] });
  }
}

function drawHints(wanted = 0) {
  chosen = wanted;
  const options = matches.map((name, number) => {
    const attributes = { id: `hint-${number}`, role: "option", "aria-selected": String(number === chosen) };
    // Not on the click, by which time the box would have lost the focus.
    attributes.onmousedown = (event) => {
      event.preventDefault();
      change(state.open, { text: name });
    };
    return el("div.across", attributes, el("strong", {}, name), el("span.elided.muted", {}, COMMANDS[name]));
  });
  fill(hints, options).hidden = !matches.length;
  box.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
  options[chosen]?.scrollIntoView({ block: "nearest" });
}

function drawDraft() {
  const { text, files } = draftOf(state.open);
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = text ? `${box.scrollHeight}px` : "";
  const chip = (name, mark, ...more) => el("span.chip", {}, mark, el("span.elided", {}, oneLine(name)), more);
  const saved = files.map((path) => {
    const remove = () => change(state.open, { files: files.filter((other) => other !== path) });
    const name = baseName(path);
    return chip(name, icon("attach"), iconButton(tr("Leave out {name}", { name: oneLine(name) }), "close", remove));
  });
  fill(
    chips,
    saved,
    unsaved().map((file) => chip(file.name, icon("busy", "accent", tr("Working…")))),
  );
  matches = text.startsWith("/") ? Object.keys(COMMANDS).filter((name) => name.startsWith(text.trimEnd())) : [];
  drawHints();
  draw();
}

const unsaved = () => [...uploads].filter((file) => file.conversation === state.open);

function draw() {
  const { text, files } = draftOf(state.open);
  const yolo = Boolean(current()?.yolo);
  if (!isWorking() && document.activeElement === stopButton) box.focus();
  box.placeholder = narrow.matches ? tr("Message") : tr("Ask for anything, or type / for commands");
  stopButton.hidden = !isWorking();
  attachButton.disabled = !state.isConnected || !state.open;
  sendButton.disabled = attachButton.disabled || unsaved().length > 0 || !(text.trim() || files.length);
  frame.classList.toggle("in-yolo", yolo);
  let words = tr("Safe mode: every change asks first. Start with ! to run a command.");
  if (text.startsWith("!"))
    words = tr("This runs as a shell command in the folder, with the same checks and no model.");
  else if (yolo) words = tr("Yolo: routine work runs unasked. Deleting, overwriting and sending still ask.");
  fill(note, state.isConnected ? words : tr("The mode is not known"));
}

box.addEventListener("beforeinput", () => {
  const startsAfresh = box.selectionEnd - box.selectionStart === box.value.length;
  if (startsAfresh) draftOf(state.open).shown = seenHere();
});
box.addEventListener("input", () => state.isConnected && send("prepare"), { once: true });
box.addEventListener("input", () => change(state.open, { text: box.value }));
box.addEventListener("keydown", (event) => {
  if (isComposing(event)) return;
  const isPartial = matches.length > 0 && matches[chosen] !== box.value.trim();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const page = { PageDown: 1, PageUp: -1 }[event.key];
  if (["Enter", "Tab"].includes(event.key) && !event.shiftKey && isPartial)
    change(state.open, { text: matches[chosen] });
  else if (event.key === "Enter" && !event.shiftKey) say();
  else if (step && matches.length) drawHints((chosen + step + matches.length) % matches.length);
  else if (page && box.scrollHeight <= box.clientHeight) scrollByPage(page);
  else return;
  event.preventDefault();
});
box.addEventListener("paste", (event) => {
  // A spreadsheet's cells come as text and as a picture; the text is what was meant.
  if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/plain")) return;
  event.preventDefault();
  attach([...event.clipboardData.files]);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    frame.classList.toggle("dropping", type === "dragover");
    if (type === "drop") attach([...event.dataTransfer.files]);
  });
}

narrow.addEventListener("change", drawDraft);
on("state", draw);
on("opened", () => {
  // What was typed before any conversation was open goes to the first.
  change(state.open, { text: draftOf(state.open).text + draftOf("").text });
  change("", { text: "" });
});
on("removed", ({ conversation }) => {
  drafts.delete(conversation);
  kept.drop(`draft ${conversation}`);
});
on("compose", (text) => {
  if (text) change(state.open, { text: draftOf(state.open).text + text });
  box.focus({ preventScroll: true });
});
drawHints();
draw();
