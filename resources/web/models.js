// The open conversation's model and reasoning effort, and the menu that chooses them.

import { el, fill, icon, oneLine } from "./dom.js";
import { on, send } from "./link.js";
import { menu } from "./popups.js";
import { current, state } from "./state.js";
import { tr } from "./words.js";

const EFFORTS = { none: tr("Off"), low: tr("Low"), medium: tr("Medium"), high: tr("High") };

export const modelButton = el("button.flat.model", { type: "button", "aria-haspopup": "menu", onclick: offer });
let saved = [];

function chosen() {
  const { agent, model } = current() ?? {};
  if (agent) return saved.find((it) => it.is_agent && it.label === agent) ?? { label: agent, is_agent: true };
  return saved.find((it) => (model ? it.label === model : it.is_default));
}

function offer() {
  const { id: conversation, effort } = current();
  const choose = (fields) => () => send("choosemodel", { conversation, ...fields });
  const models = saved.map((it) => {
    const name = it.is_default ? tr("{name} (default)", { name: oneLine(it.label) }) : oneLine(it.label);
    return [name, choose({ label: it.is_default ? "" : it.label }), it === chosen()];
  });
  const efforts = Object.entries({ "": tr("The model's own"), ...EFFORTS }).map(([value, name]) => [
    name,
    choose({ effort: value }),
    value === effort,
  ]);
  menu(modelButton, [tr("Model"), ...models, ...(chosen()?.is_agent ? [] : [tr("Reasoning effort"), ...efforts])]);
}

function draw() {
  const [conversation, model] = [current(), chosen()];
  modelButton.hidden = !conversation || !(saved.length || model);
  modelButton.disabled = !state.isConnected;
  if (modelButton.hidden) return;
  const name = oneLine(model?.label ?? conversation.model) || tr("Model");
  const effort = model && !model.is_agent && EFFORTS[conversation.effort || model.effort];
  const parts = [tr("Model: {name}", { name }), effort && tr("Reasoning effort: {effort}", { effort })];
  const label = parts.filter(Boolean).join("\n");
  if (label === modelButton.title) return;
  modelButton.ariaLabel = modelButton.title = label;
  fill(modelButton, el("span", {}, name), effort && el("span.badge", {}, effort), icon("down"));
}

on("joined configured", () =>
  send("listsavedmodels", {}, (models) => {
    saved = models;
    draw();
  }),
);
on("state", draw);
draw();
