// The timeline, of what landed in the folder, and the log, of what each action did and who allowed it.

import { badge, button, el, fill, icon, oneLine, statusIcon, whenNear } from "./dom.js";
import { on, send } from "./link.js";
import { current, nameOf, state } from "./state.js";
import { undo } from "./undo.js";
import { tr, when } from "./words.js";

const PAGE = 100;
const MOST_ROWS = 10_000;
const SHOWN_TEXT = 500;
const PAUSE_MS = 100;

function record(mark, main, facts, ...more) {
  const line = (text, kind) => el(`div.elided.${kind}`, { title: text }, text);
  const [first, second] = [main, facts].map((text) => oneLine(text.slice(0, SHOWN_TEXT)));
  return el("div.card.record", {}, mark, el("div.grow.stack", {}, line(first, ""), line(second, "small.muted")), more);
}

// `load(more)` fills the list, or lengthens it, and says whether there is still more.
function view(name, changes, load, ...controls) {
  const [about, list, end] = [el("p.muted"), el("div.records"), el("div.edge")];
  const column = el("div.column", {}, el("h2", {}, name), about, controls, list, end);
  const element = el("section.view.scroller", { hidden: true, tabindex: 0, "aria-label": name }, column);
  let [hasMore, timer, queue] = [false, 0, Promise.resolve()];
  const read = (more) => {
    queue = queue.then(async () => {
      if (element.hidden || !state.isConnected || !current() || (more && !hasMore)) return;
      hasMore = await load(more, about, list);
      if (hasMore) lookAgain();
    });
  };
  const lookAgain = whenNear(element, end, () => read(true));
  on(changes, () => {
    if (element.hidden || timer) return;
    timer = setTimeout(() => {
      timer = 0;
      read(false);
    }, PAUSE_MS);
  });
  return Object.assign(element, { refresh: () => read(false) });
}

function undoButton(text, step, wholeTurn) {
  const press = (event) => event.detail < 2 && undo(step.id, step.undone, wholeTurn);
  const made = button(text, press, "flat", step.undone ? "redo" : "undo");
  return Object.assign(made, {
    id: `${wholeTurn ? "turn" : "step"}-${step.id}`,
    ariaDescription: step.summary.slice(0, 300),
  });
}

function turnRows(steps) {
  const [done, undone] = [false, true].map((wanted) => steps.length > 1 && steps.find((it) => it.undone === wanted));
  const known = state.conversations.has(steps[0].conversation);
  const heading = when(steps.at(-1).time) + (known ? ` · ${oneLine(nameOf(steps[0].conversation))}` : "");
  const buttons = [
    undone && undoButton(tr("Redo the turn"), undone, true),
    done && undoButton(tr("Undo the turn"), done, true),
  ];
  const rows = steps.map((step) => {
    const paths = step.paths.join(", ");
    return record(
      step.undone ? icon("undo", "muted") : icon("tick", "safe"),
      step.summary,
      step.count > 1 ? tr("{count} paths: {paths}", { count: step.count, paths }) : paths,
      step.undone && badge(tr("Undone")),
      undoButton(step.undone ? tr("Redo") : tr("Undo"), step, false),
    );
  });
  return [el("div.across.turn", {}, el("span.grow.elided.small.muted", {}, heading), buttons), rows];
}

let stepLimit = PAGE;

export const timeline = view(tr("Timeline"), "result changed steps", async (more, about, list) => {
  if (more) stepLimit = Math.min(2 * stepLimit, MOST_ROWS);
  const steps = await send("timeline", { workspace: current().workspace, limit: stepLimit });
  if (!steps) return false;
  const turns = [];
  for (const step of steps) {
    const last = turns.at(-1)?.[0];
    if (last?.turn === step.turn && last.conversation === step.conversation) turns.at(-1).push(step);
    else turns.push([step]);
  }
  const empty = tr("Nothing has been changed in this folder yet. Each change will be listed here, ready to undo.");
  fill(
    about,
    steps.length ? tr("Undo takes back a step or a whole turn, and leaves your own later edits alone.") : empty,
  );
  const focused = list.contains(document.activeElement) && document.activeElement.id;
  fill(list, turns.map(turnRows));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return steps.length === stepLimit && stepLimit < MOST_ROWS;
});

const showsAll = el("input", { type: "checkbox", onchange: () => log.refresh() });

function logRow(entry) {
  const facts = [
    when(entry.time),
    entry.status !== "ok" && entry.word,
    showsAll.checked && nameOf(entry.conversation),
    entry.headline ? `${entry.tool}: ${entry.summary}` : entry.tool,
  ];
  const who = badge(entry.who, { yolo: "yolo", user: "accent" }[entry.by] ?? "");
  const row = record(statusIcon(entry), entry.headline || entry.summary, facts.filter(Boolean).join(" · "), who);
  return Object.assign(row, { entry: entry.id });
}

async function readLog(more, about, list) {
  const limit = more ? PAGE : Math.min(Math.max(PAGE, list.childElementCount), MOST_ROWS);
  const conversation = showsAll.checked ? null : state.open;
  const page = await send("readlog", { conversation, limit, before: more ? list.lastChild.entry : null });
  if (!page) return false;
  if (!more) fill(list);
  list.append(...page.entries.map(logRow));
  const count = page.questions_saved;
  const saved =
    count === 1
      ? tr("Yolo has saved you {count} question.", { count })
      : tr("Yolo has saved you {count} questions.", { count });
  fill(about, list.firstChild ? saved : tr("Nothing has run yet."));
  return page.entries.length === limit;
}

const scope = el("label", {}, showsAll, tr("Show every conversation"));
export const log = view(tr("Log"), "result changed undone mode opened", readLog, scope);
