// One call of a request: its command and, folded or not, its effects.

import { disarmAll } from "./arming.js";
import { badge, button, el, fill, oneLine } from "./dom.js";
import { linesBox } from "./lines.js";
import { tr } from "./words.js";

function details({ groups }) {
  return groups.map(({ name, is_routine, needs_heading, reason, loss, lines, pictures }) => [
    needs_heading &&
      el(
        "div.kind",
        {},
        badge(name, is_routine ? "" : "danger"),
        el("span.grow.small.muted", {}, reason),
        loss && badge(loss),
      ),
    lines.length > 0 && linesBox(lines, name),
    pictures.map((png) => el("img", { src: `data:image/png;base64,${png}`, alt: tr("What would be operated") })),
  ]);
}

export function callView(call, tick = null) {
  let unfolded = call.is_unfolded;
  const inside = el("div.details");
  const unfold = (wanted) => {
    fill(inside, wanted && details(call));
    fill(fold, wanted ? tr("Hide details") : tr("Show details")).ariaExpanded = unfolded = wanted;
  };
  const fold = button("", () => unfold(!unfolded), "flat.small");
  // Folding moves the buttons, maybe to where the pointer is.
  fold.addEventListener("click", disarmAll);
  unfold(unfolded);
  const label = oneLine(call.label);
  const name = tick ? el("label.grow", {}, tick, el("strong", {}, label)) : el("span.grow.muted", {}, label);
  const summary = call.needs_summary && linesBox(call.lines, oneLine(call.tool), "short");
  return el("div.call", {}, el("div.across", {}, name, fold), summary, inside);
}
