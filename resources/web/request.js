// A pending request and the means to answer it. It never takes the focus.

import { badge, button, el, fill, isComposing, oneLine } from "./dom.js";
import { linesBox } from "./lines.js";
import { complain, send } from "./link.js";
import { kept, state } from "./state.js";
import { countdown, tr } from "./words.js";

const ARMING_MS = 1000;
// Until a double click meant for what was here before is over, Refuse waits too.
const SETTLING_MS = 500;

const cards = new Set();
let lastPress = 0;
addEventListener("pointerdown", () => (lastPress = performance.now()), true);

export const disarmAll = () => cards.forEach((card) => card.disarm());
for (const type of ["focus", "blur", "visibilitychange"]) addEventListener(type, disarmAll);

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

export class RequestCard {
  #ticks = [];
  #armedAt = Infinity;
  #isSettled = false;
  #isInSight = false;
  #wasInSight = false;
  #timers = [];
  #undo = badge("");
  #refuse = button("", () => this.#answer({ approve: false }), "refuse");
  #reason = el("input", { placeholder: tr("Reason, if you refuse"), "aria-label": tr("Reason for refusing") });

  constructor(request) {
    this.request = request;
    const { unticked = [], reason = "" } = kept.get(request.id) ?? {};
    this.allow = this.#yesButton("", "", request.is_dangerous ? "allow.danger" : "allow.primary");
    this.offers = Object.entries(request.offers).map(([offer, name]) => this.#yesButton(name, offer, "flat"));
    this.#reason.value = reason;
    this.#reason.oninput = () => this.#keep();
    const calls = request.calls.map((call) => this.#call(call, !unticked.includes(call.id)));
    // The list scrolls, so its length is said.
    const count = calls.length > 1 && badge(tr("{count} calls in all", { count: calls.length }));
    const answers = el("div.answers", {}, this.#reason, this.#refuse, this.allow);
    this.element = el(
      "section.card.request",
      { "aria-label": request.headline, tabindex: -1, onkeydown: (event) => this.#key(event) },
      el("h2", {}, request.headline),
      el("div.place.across", {}, el("div.grow.small.muted", {}, oneLine(request.place)), count),
      calls.length > 0 && el("div.calls", {}, calls),
      el("div.kind", {}, el("span.grow.small.muted", {}, request.why), this.#undo),
      answers,
      this.offers.length > 0 && el("div.offers", {}, this.offers),
    );
    this.sight = new IntersectionObserver((seen) => {
      this.#isInSight = seen.at(-1).isIntersecting;
      this.#wasInSight ||= this.#isInSight;
      this.disarm();
    });
    this.sight.observe(answers);
    this.clock = setInterval(() => this.#count(), 1000);
    // The countdown is not read out each second.
    Object.assign(this.#refuse, { ariaLabel: tr("Refuse"), ariaLive: "off" });
    cards.add(this);
    this.#count();
    this.#ticksChanged();
  }

  get ticked() {
    return this.#calledFor(true).map((call) => call.id);
  }

  get #unticked() {
    return this.#calledFor(false).map((call) => call.id);
  }

  get wasSeen() {
    // The observer reports only with the next frame.
    return this.#wasInSight || this.element.closest(".following")?.checkVisibility();
  }

  remove() {
    cards.delete(this);
    this.sight.disconnect();
    [this.clock, ...this.#timers].forEach(clearTimeout);
    this.element.remove();
  }

  #call(call, checked) {
    let unfolded = call.is_unfolded;
    const tick = el("input", { type: "checkbox", checked, "aria-label": call.headline || call.tool });
    tick.onchange = () => {
      send("untick", { id: this.request.id, calls: this.#unticked });
      this.#keep();
      this.#ticksChanged();
    };
    this.#ticks.push(tick);
    const inside = el("div.details");
    const unfold = (wanted) => {
      fill(inside, wanted && details(call));
      fill(fold, wanted ? tr("Hide details") : tr("Show details")).ariaExpanded = unfolded = wanted;
    };
    const fold = button("", () => unfold(!unfolded), "flat.small");
    // Folding moves the buttons, maybe to where the pointer is.
    fold.addEventListener("click", disarmAll);
    unfold(unfolded);
    const name = el("label.grow", {}, tick, el("strong", {}, oneLine(call.label)));
    const summary = call.needs_summary && linesBox(call.lines, oneLine(call.tool), "short");
    return el("div.call", {}, el("div.across", {}, name, fold), summary, inside);
  }

  #yesButton(text, also, kind) {
    const press = (event) => {
      // A press that began before it armed does not count. A click with no detail comes from the keyboard.
      if ((event.detail ? lastPress : performance.now()) < this.#armedAt) return;
      this.#answer({ approve: true, only: this.ticked, also });
    };
    const made = button(text, press, kind);
    made.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    return made;
  }

  #key(event) {
    if (event.key !== "Escape" && !(event.key === "Enter" && event.target === this.#reason)) return;
    event.stopPropagation();
    if (!isComposing(event) && !event.repeat) this.#answer({ approve: false });
  }

  #calledFor(isTicked) {
    return this.request.calls.filter((_, number) => this.#ticks[number].checked === isTicked);
  }

  #keep() {
    kept.set(this.request.id, { unticked: this.#unticked, reason: this.#reason.value });
  }

  #count() {
    fill(this.#refuse, tr("Refuse ({time})", { time: countdown(this.request.expires) }));
  }

  #ticksChanged() {
    const ticked = this.#calledFor(true);
    const [count, total] = [ticked.length, this.#ticks.length];
    const action = count < total ? tr("Allow {count} of {total}", { count, total }) : this.request.action;
    fill(this.allow, el("span", {}, action));
    const [first = "", other] = new Set(ticked.map((call) => call.undo).filter(Boolean));
    const [text, tone] = this.request.undo_badges[other ? "part" : first];
    Object.assign(fill(this.#undo, text), { className: `badge ${tone}`, hidden: !text });
    this.disarm();
  }

  // Allow works once the buttons have been in sight, in a page that has the focus, for a whole second.
  disarm() {
    this.#timers.forEach(clearTimeout);
    this.#armedAt = Infinity;
    const later = (delay, act) =>
      setTimeout(() => {
        act();
        this.#enable();
      }, delay);
    this.#timers = [later(SETTLING_MS, () => (this.#isSettled = true))];
    if (this.#isInSight && document.hasFocus() && !document.hidden) {
      this.#timers.push(later(ARMING_MS, () => (this.#armedAt = performance.now())));
    }
    this.#enable();
  }

  #enable() {
    const hasCalls = !this.#ticks.length || this.#calledFor(true).length > 0;
    const mayAllow = state.isConnected && this.#armedAt < Infinity && hasCalls;
    for (const yes of [this.allow, ...this.offers]) {
      // Left to the browser, the focus would be lost, and the keyboard's place with it.
      if (!mayAllow && document.activeElement === yes) this.element.focus({ preventScroll: true });
      yes.disabled = !mayAllow;
    }
    // A tick that the app never heard of would not hold.
    for (const tick of this.#ticks) tick.disabled = !state.isConnected;
    this.#refuse.disabled = !state.isConnected || !this.#isSettled;
  }

  async #answer(fields) {
    this.disarm();
    const reason = fields.approve ? "" : this.#reason.value.trim();
    const counted = await send("answer", { id: this.request.id, reason, ...fields });
    if (counted === false) complain(new Error(tr("That request had been answered already, or had expired.")));
  }
}
