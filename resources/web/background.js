// The open conversation's background commands: each with its ports, its output and a Stop button.

import { badge, button, el, fill, icon, oneLine } from "./dom.js";
import { on, send } from "./link.js";
import { state } from "./state.js";
import { tr } from "./words.js";

const TAIL_CHARACTERS = 2000;
const SHOWN_COMMAND = 300;
const SHOWN_PORTS = 3;

export const background = el("div.background", { role: "group", "aria-label": tr("Running in the background") });
// By the call that started each.
const rows = new Map();

function portsText(ports) {
  const numbers = ports.slice(0, SHOWN_PORTS).join(", ") + (ports.length > SHOWN_PORTS ? "…" : "");
  return ports.length > 1 ? tr("ports {numbers}", { numbers }) : tr("port {numbers}", { numbers });
}

class Row {
  #tail = "";
  #isUnfolded = false;
  #fold = el("button.fold", { type: "button", onclick: () => this.#toggle() });
  #stop = button("", () => send("stop", { conversation: this.command.conversation, process: this.command.id }), "flat");
  #output = el("pre.muted", { "aria-label": tr("Output") });
  element = el("div.card.process", {}, el("div.across", {}, this.#fold, this.#stop), this.#output);

  draw(command) {
    [this.command, this.#tail] = [command, command.output];
    this.#stop.disabled = command.is_stopping;
    fill(this.#stop, icon("stop"), el("span", {}, command.is_stopping ? tr("Stopping…") : tr("Stop")));
    this.#drawFold();
  }

  addOutput(text) {
    this.#tail = (this.#tail + text).slice(-TAIL_CHARACTERS);
    const shown = this.#tail.trimEnd() || tr("No output yet.");
    fill(this.#output, this.#isUnfolded ? shown : shown.split("\n").at(-1));
    this.#output.scrollTop = this.#output.scrollHeight;
  }

  #toggle() {
    this.#isUnfolded = !this.#isUnfolded;
    this.#drawFold();
  }

  #drawFold() {
    const { command, ports } = this.command;
    fill(
      this.#fold,
      icon("busy", "accent", tr("Running in the background")),
      el("code.grow.elided", {}, oneLine(command.slice(0, SHOWN_COMMAND))),
      ports.length > 0 && badge(portsText(ports), "accent"),
      icon(this.#isUnfolded ? "down" : "right", "muted"),
    );
    this.#fold.ariaExpanded = this.#isUnfolded;
    this.#output.classList.toggle("tail", this.#isUnfolded);
    this.addOutput("");
  }
}

function draw(everywhere) {
  const running = everywhere.filter((it) => it.conversation === state.open);
  for (const [call, row] of rows) {
    if (running.some((it) => it.call === call)) continue;
    row.element.remove();
    rows.delete(call);
  }
  for (const command of running) {
    if (!rows.has(command.call)) background.append(rows.set(command.call, new Row()).get(command.call).element);
    rows.get(command.call).draw(command);
  }
}

const load = () => send("getoverview", { recent: 0 }, (overview) => draw(overview.background));

on("opened", () => draw([]));
// From then on the page hears this conversation's output.
on("followed", load);
on("changed", (event) => event.topic === "background" && event.conversation === state.open && load());
on("output", (event) => rows.get(event.call)?.addOutput(event.text));
