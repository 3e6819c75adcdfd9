// Menus and dialogs.

import { button, el, iconButton } from "./dom.js";
import { tr } from "./words.js";

// Each item is a name, what it does and, among choices, whether it is the present one. A string is a caption.
export function menu(anchor, items) {
  const choose = (act) => () => {
    list.hidePopover();
    act();
  };
  const row = ([name, act, ariaChecked]) => {
    const isChoice = ariaChecked !== undefined;
    const made = button(name, choose(act), "row", isChoice ? "tick" : "");
    return Object.assign(made, isChoice ? { role: "menuitemradio", ariaChecked } : { role: "menuitem" });
  };
  const rows = items.map((item) => (typeof item === "string" ? el("div.caption.small.muted", {}, item) : row(item)));
  const list = el("div.menu", { popover: true, role: "menu", "aria-label": anchor.ariaLabel }, rows);
  const buttons = [...list.querySelectorAll("button")];
  list.addEventListener("toggle", (event) => event.newState === "closed" && list.remove());
  list.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
    if (step) event.preventDefault();
    else if (event.key === "Tab") list.hidePopover();
  });
  document.body.append(list);
  list.showPopover();
  const { right, top, bottom } = anchor.getBoundingClientRect();
  list.style.left = `${Math.max(8, right - list.offsetWidth)}px`;
  const fitsBelow = bottom + list.offsetHeight + 8 < innerHeight;
  list.style.top = `${fitsBelow ? bottom + 4 : Math.max(8, top - list.offsetHeight - 4)}px`;
  (list.querySelector("[aria-checked=true]") ?? buttons[0]).focus();
}

export function dialog(title, ...children) {
  const close = iconButton(tr("Dismiss"), "close", () => made.close());
  const heading = el("div.across", {}, el("h2.grow", {}, title), close);
  const made = el("dialog", { "aria-label": title, onclose: () => made.remove() }, heading, children);
  document.body.append(made);
  made.showModal();
  return made;
}
