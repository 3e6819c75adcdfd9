// Choosing the folder that a conversation works in.

import { button, el, fill, isComposing, oneLine } from "./dom.js";
import { ask } from "./link.js";
import { dialog } from "./popups.js";
import { current } from "./state.js";
import { tr } from "./words.js";

export function chooseFolder() {
  const { id, workspace } = current();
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
    await ask("open", { conversation: id, workspace: path });
    made.close();
  }

  const look = (path) => ask("folders", { path }, draw).catch(explain);
  field.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !isComposing(event) && look(field.value.trim()),
  );
  const choose = button(tr("Work in this folder"), () => use().catch(explain), "primary");
  const made = dialog(tr("Choose the folder to work in"), field, list, problem, el("div.buttons", {}, choose));
  look(workspace);
}
