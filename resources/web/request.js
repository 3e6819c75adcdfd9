// A pending request and the means to answer it. It never takes the focus.

import { Arming, enable } from "./arming.js";
import { callView } from "./call.js";
import { badge, button, el, fill, isComposing, oneLine } from "./dom.js";
import { complain, send } from "./link.js";
import { kept, state } from "./state.js";
import { countdown, tr } from "./words.js";

export class RequestCard {
  #ticks = [];
  #undo = badge("");
  #answers = el("div.answers");
  #arming = new Arming(this.#answers, () => this.#enable());
  #refuse = button(tr("Refuse"), () => this.#answer({ approve: false }), "refuse");
  #later = button(tr("Later"), () => this.#answer({ approve: false, later: true, reason: "" }), "later");
  #reason = el("input", { placeholder: tr("Reason, if you refuse"), "aria-label": tr("Reason for refusing") });

  constructor(request) {
    this.request = request;
    const { unticked = [], reason = "" } = kept.get(request.id) ?? {};
    const { project, ...others } = request.offers;
    this.allow = this.#yesButton("", "", request.is_dangerous ? "allow.danger" : "allow.primary");
    const offers = Object.entries(others).map(([offer, name]) => this.#yesButton(name, offer, "flat"));
    const standing = project ? [this.#yesButton(project, "project", "")] : [];
    this.offers = [...offers, ...standing];
    this.#reason.value = reason;
    this.#reason.oninput = () => this.#keep();
    this.#later.title = tr("Park it for the review page. The task goes on without it.");
    const calls = request.calls.map((call) => callView(call, this.#tick(call, !unticked.includes(call.id))));
    // The list scrolls, so its length is said.
    const count = calls.length > 1 && badge(tr("{count} calls in all", { count: calls.length }));
    const terms = request.project_terms.map((line) => el("p", {}, line));
    this.element = el(
      "section.card.request",
      { "aria-label": request.headline, tabindex: -1, onkeydown: (event) => this.#key(event) },
      el("h2", {}, request.headline),
      el("div.place.across", {}, el("div.grow.small.muted", {}, oneLine(request.place)), count),
      calls.length > 0 && el("div.calls", {}, calls),
      el("div.kind", {}, el("span.grow.small.muted", {}, request.why), this.#undo),
      fill(this.#answers, this.#reason, this.#refuse, request.can_park && this.#later, this.allow),
      offers.length > 0 && el("div.offers", {}, offers),
      project && el("div.standing", {}, terms, standing),
    );
    this.clock = setInterval(() => this.#count(), 1000);
    // The countdown is not read out each second.
    Object.assign(this.#refuse, { ariaLabel: tr("Refuse"), ariaLive: "off" });
    Object.assign(this.#later, { ariaLabel: tr("Later"), ariaLive: "off" });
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
    return this.#arming.wasInSight || this.element.closest(".following")?.checkVisibility();
  }

  remove() {
    this.#arming.end();
    clearInterval(this.clock);
    this.element.remove();
  }

  #tick(call, checked) {
    const tick = el("input", { type: "checkbox", checked, "aria-label": call.headline || call.tool });
    tick.onchange = () => {
      send("untick", { id: this.request.id, calls: this.#unticked });
      this.#keep();
      this.#ticksChanged();
    };
    this.#ticks.push(tick);
    return tick;
  }

  #yesButton(text, also, kind) {
    return this.#arming.yesButton(text, () => this.#answer({ approve: true, only: this.ticked, also }), kind);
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

  // The countdown is on the button that silence presses.
  #count() {
    const { parks, expires, can_park, conversation } = this.request;
    // Where yolo was turned on since, it will be parked too, at a time that is not told.
    const willPark = parks || (can_park && state.conversations.get(conversation)?.yolo);
    fill(this.#refuse, willPark ? tr("Refuse") : tr("Refuse ({time})", { time: countdown(expires) }));
    if (parks) fill(this.#later, tr("Later ({time})", { time: countdown(parks) }));
  }

  #ticksChanged() {
    const ticked = this.#calledFor(true);
    const [count, total] = [ticked.length, this.#ticks.length];
    const action = count < total ? tr("Allow {count} of {total}", { count, total }) : this.request.action;
    fill(this.allow, el("span", {}, action));
    const [first = "", other] = new Set(ticked.map((call) => call.undo).filter(Boolean));
    const [text, tone] = this.request.undo_badges[other ? "part" : first];
    Object.assign(fill(this.#undo, text), { className: `badge ${tone}`, hidden: !text });
    this.#arming.disarm();
  }

  #enable() {
    const hasCalls = !this.#ticks.length || this.#calledFor(true).length > 0;
    for (const yes of [this.allow, ...this.offers]) enable(yes, this.#arming.mayAllow && hasCalls, this.element);
    // A tick that the app never heard of would not hold.
    for (const tick of this.#ticks) tick.disabled = !state.isConnected;
    this.#refuse.disabled = this.#later.disabled = !this.#arming.mayRefuse;
  }

  async #answer(fields) {
    this.#arming.disarm();
    const reason = fields.approve ? "" : this.#reason.value.trim();
    const counted = await send("answer", { id: this.request.id, reason, ...fields });
    if (counted === false) complain(new Error(tr("That request had been answered already, or had expired.")));
  }
}
