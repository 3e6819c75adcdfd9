// The model's plan as a checklist. A turn has one, which each newer plan redraws.

import { el, fill, icon } from "./dom.js";
import { tr } from "./words.js";

const GLYPHS = { doing: "play", done: "tick" };
const STATUSES = { todo: tr("To do"), doing: tr("In progress"), done: tr("Done") };

// The checklist says all that a call of the `plan` tool would, unless the call went wrong.
export const isPlanCall = (event) => event.tool === "plan" && (event.type === "started" || event.status === "ok");

function item({ text, status }) {
  const mark = el("i.mark", { role: "img", "aria-label": STATUSES[status] }, GLYPHS[status] && icon(GLYPHS[status]));
  return el("li", { "data-status": status }, mark, el("span", {}, text));
}

export function planRow({ heading, steps }, row = el("div.card.plan", { role: "group" })) {
  Object.assign(row, { hidden: !steps.length, ariaLabel: heading });
  return fill(row, el("strong.small.muted", {}, heading), el("ol", {}, steps.map(item)));
}

// That of the turn which has not ended yet.
export function openPlan(messages) {
  const last = [...messages.querySelectorAll(".plan, .recap")].at(-1);
  return last?.matches(".plan") ? last : undefined;
}

// A page of older history has a row for every version.
export function dropOutdatedPlans(messages) {
  const rows = [...messages.querySelectorAll(".plan, .recap")];
  rows.forEach((row, number) => row.matches(".plan") && rows[number + 1]?.matches(".plan") && row.remove());
}
