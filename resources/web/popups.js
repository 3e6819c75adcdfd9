// Menus and dialogs.

import { button, el, iconButton } from "./dom.js";
import { tr } from "./words.js";

// Each item is a name and what it does.
export function menu(anchor, items) {
  const choose = (act) => () => {
    list.hidePopover();
    act();
  };
  const buttons = items.map(([name, act]) => Object.assign(button(name, choose(act), "row"), { role: "menuitem" }));
  const list = el("div.menu", { popover: true, role: "menu", "aria-label": anchor.ariaLabel }, buttons);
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
  list.style.top = `${bottom + list.offsetHeight + 8 < innerHeight ? bottom + 4 : top - list.offsetHeight - 4}px`;
  buttons[0].focus();
}

export function dialog(title, ...children) {
  const close = iconButton(tr("Dismiss"), "close", () => made.close());
  const heading = el("div.across", {}, el("h2.grow", {}, title), close);
  const made = el("dialog", { "aria-label": title, onclose: () => made.remove() }, heading, children);
  document.body.append(made);
  made.showModal();
  return made;
}
