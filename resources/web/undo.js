// Which steps of the open conversation's folder can be taken back, and taking them back.

import { oneLine } from "./dom.js";
import { ask, emit, on, send } from "./link.js";
import { current } from "./state.js";
import { tr } from "./words.js";

const UNDOABLE_STEPS = 1000;
let workspace = "";
let undone = new Map();

// Undefined where it left no step that can be taken back or redone.
export const isUndone = (result) => (result.workspace === workspace ? undone.get(result.step) : undefined);

export function undo(step, redo, whole_turn = false) {
  send("undo", { workspace, step, redo, whole_turn }, (steps) => {
    const paths = steps
      .flatMap((it) => it.kept)
      .map(oneLine)
      .join(", ");
    if (paths) emit("complaint", tr("Left as you edited it: {paths}", { paths }));
  });
}

// The page is not told of other conversations' steps as they land.
on("opened", () => (workspace = ""));
on("state", () => {
  if (!current() || current().workspace === workspace) return;
  const asked = (workspace = current().workspace);
  undone = new Map();
  emit("steps");
  ask("timeline", { workspace, limit: UNDOABLE_STEPS }, (steps) => {
    if (asked !== workspace) return;
    undone = new Map([...steps.map((step) => [step.id, step.undone]), ...undone]);
    emit("steps");
  }).catch(() => {});
});
on("result", (result) => result.step !== null && result.workspace === workspace && undone.set(result.step, false));
on("landed", (result) => result.workspace === workspace && !undone.has(result.step) && undone.set(result.step, false));
on("undone", (event) => {
  if (event.workspace !== workspace) return;
  for (const step of event.steps) undone.set(step, !event.redo);
  emit("steps");
});
