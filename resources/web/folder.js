// Choosing the folders that a conversation works in.

import { button, el, fill, isComposing, oneLine } from "./dom.js";
import { ask, send } from "./link.js";
import { dialog, menu } from "./popups.js";
import { current } from "./state.js";
import { tr } from "./words.js";

export function chooseFolder() {
  const { id } = current();
  const move = (workspace) => ask("open", { conversation: id, workspace });
  pickFolder(tr("Choose the folder to work in"), tr("Work in this folder"), move);
}

export function offerFolders(anchor) {
  const { id, folders } = current();
  const add = (folder) => ask("addfolder", { conversation: id, folder });
  menu(anchor, [
    ...folders.map((folder) => [
      tr("Stop working in {folder}", { folder: oneLine(folder) }),
      () => send("removefolder", { conversation: id, folder }),
    ]),
    [tr("Add a folder…"), () => pickFolder(tr("Add a folder"), tr("Work in this folder too"), add)],
  ]);
}

function pickFolder(title, action, take) {
  const { workspace } = current();
  const field = el("input", { "aria-label": tr("Folder"), spellcheck: "false", autofocus: true, value: workspace });
  const list = el("div.folders");
  const problem = el("div.small.danger", { role: "alert" });
  const explain = (error) => fill(problem, error.message);

  function draw({ path, parent, inside }) {
    const hadFocus = list.contains(document.activeElement);
    const entry = (name, to, glyph) => button(oneLine(name), () => look(to), "row", glyph);
    field.value = path;
    fill(problem);
    fill(
      list,
      parent !== path && entry(tr("Up one level"), parent, "back"),
      inside.map((it) => entry(...it, "folder")),
    );
    if (hadFocus) list.firstChild?.focus();
  }

  async function use() {
    const { path } = await ask("folders", { path: field.value.trim() });
    await take(path);
    made.close();
  }

  const look = (path) => ask("folders", { path }, draw).catch(explain);
  field.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !isComposing(event) && look(field.value.trim()),
  );
  const choose = button(action, () => use().catch(explain), "primary");
  const made = dialog(title, field, list, problem, el("div.buttons", {}, choose));
  look(workspace);
}
