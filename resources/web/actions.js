// What can be done to a conversation as a whole.

import { button, el, isComposing, oneLine, saveAs } from "./dom.js";
import { send } from "./link.js";
import { dialog, menu } from "./popups.js";
import { nameOf, state } from "./state.js";
import { tr } from "./words.js";

export function rename(conversation) {
  const field = el("input", { "aria-label": tr("Title"), autofocus: true, maxlength: 120 });
  const save = () => {
    if (field.value.trim()) send("rename", { conversation, title: field.value });
    made.close();
  };
  field.value = state.conversations.get(conversation).title;
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || isComposing(event)) return;
    // Or the key would go on to press what has the focus next.
    event.preventDefault();
    save();
  };
  const made = dialog(tr("Rename"), field, el("div.buttons", {}, button(tr("Rename"), save, "primary")));
  field.select();
}

export function remove(conversation) {
  const keep = button(tr("Keep"), () => made.close());
  const confirm = () => {
    send("remove", { conversation });
    made.close();
  };
  const question = tr("Remove “{title}” for good? Its files stay.", { title: oneLine(nameOf(conversation)) });
  const buttons = el("div.buttons", {}, keep, button(tr("Remove"), confirm, "danger"));
  const made = dialog(tr("Remove"), el("p", {}, question), buttons);
  keep.focus();
}

function exportAsJson(conversation) {
  const name = `${oneLine(nameOf(conversation))}.json`;
  send("export", { conversation }, (json) => saveAs(name, new Blob([json], { type: "application/json" })));
}

export function offerActions(anchor, conversation) {
  menu(anchor, [
    [tr("Rename"), () => rename(conversation)],
    [tr("Export"), () => exportAsJson(conversation)],
    [tr("Remove…"), () => remove(conversation)],
  ]);
}
