// One tool call in the transcript: a line that unfolds to its output and its changes.

import { badge, button, el, fill, icon, oneLine, statusIcon } from "./dom.js";
import { linesBox, textBox } from "./lines.js";
import { emit } from "./link.js";
import { isUndone, undo } from "./undo.js";
import { tr } from "./words.js";

const TAIL_CHARACTERS = 2000;
const TAIL_LINES = 10;
const SHOWN_SUMMARY = 300;

export class Step {
  result = null;
  isWaiting = false;
  #tail = "";
  // Null until the user has chosen.
  #unfolded = null;
  #drawn = "";
  #fold = el("button.fold", { type: "button", onclick: () => this.#toggle() });
  #undo = button("", (event) => event.detail < 2 && undo(this.result.step, isUndone(this.result)), "flat.undo");
  #details = el("div.details");
  element = el("div.card.step", {}, el("div.across", {}, this.#fold, this.#undo), this.#details);

  // One that the user typed as `!command` shows its output.
  constructor(event, isTyped) {
    Object.assign(this, { tool: event.tool, summary: event.summary, isTyped });
    if (event.type === "result") this.result = event;
    this.element.step = this;
    this.draw();
  }

  addOutput({ text, restarts }) {
    this.#tail = ((restarts ? "" : this.#tail) + text).slice(-TAIL_CHARACTERS);
    this.draw();
  }

  get #isUnfolded() {
    const status = this.result?.status;
    return this.#unfolded ?? (status ? status === "failed" || (this.isTyped && status === "ok") : this.#tail !== "");
  }

  #toggle() {
    this.#unfolded = !this.#isUnfolded;
    emit("hold");
    this.draw();
  }

  draw() {
    const { result } = this;
    const [unfolded, undone] = [this.#isUnfolded, result ? isUndone(result) : undefined];
    const look = [unfolded, undone, result?.status, this.isWaiting].join();
    if (look !== this.#drawn) this.#drawHead(unfolded, undone);
    if (look !== this.#drawn || !result) fill(this.#details, unfolded && this.#parts());
    this.#drawn = look;
  }

  #drawHead(unfolded, undone) {
    const { result } = this;
    let mark = this.isWaiting ? icon("warning", "yolo", tr("Waiting for you")) : icon("busy", "accent", tr("Running"));
    let remark = result?.trimmed && badge(tr("Trimmed"));
    if (result) mark = statusIcon(result);
    if (undone) remark = badge(tr("Undone"));
    else if (result?.parked) remark = badge(result.word, "accent");
    else if (result && result.status !== "ok")
      remark = badge(result.word, result.status === "denied" ? "yolo" : "danger");
    const summary = el("code.grow.elided.muted", {}, oneLine(this.summary.slice(0, SHOWN_SUMMARY)));
    const tool = el("strong.elided", {}, oneLine(this.tool));
    fill(this.#fold, mark, tool, summary, remark, icon(unfolded ? "down" : "right", "muted"));
    this.#fold.ariaExpanded = unfolded;
    this.#undo.hidden = undone === undefined;
    this.#undo.ariaLabel = undone ? tr("Redo") : tr("Undo");
    fill(this.#undo, icon(undone ? "redo" : "undo"), el("span", {}, this.#undo.ariaLabel));
    this.element.dataset.status = result?.parked ? "parked" : (result?.status ?? "running");
  }

  #parts() {
    const { result, summary } = this;
    const call = (summary.length > 24 || summary.includes("\n")) && textBox(summary, tr("The call"), "short");
    if (!result) {
      const tail = this.#tail.replace(/\n$/, "").split("\n").slice(-TAIL_LINES).join("\n");
      return [call, el("pre.tail", { "aria-live": "off" }, tail || tr("No output yet."))];
    }
    const note = (text, tone = "muted") => el(`div.small.${tone}`, {}, text);
    return [
      call,
      result.headline && el("div", {}, result.headline),
      result.changes.length > 0 && linesBox(result.changes, tr("Changes")),
      result.output.length > 0 ? linesBox(result.output, tr("Output")) : note(tr("No output.")),
      result.exit_code && note(tr("It ended with exit code {code}.", { code: result.exit_code }), "danger"),
      result.trimmed && note(tr("The output was too long, so the model saw only this part of it.")),
    ];
  }
}
