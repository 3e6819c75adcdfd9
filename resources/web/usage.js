// Below the message box: how full the context is and what was spent, with the figures and Compact one click away.

import { el, fill } from "./dom.js";
import { on, say } from "./link.js";
import { menu } from "./popups.js";
import { state } from "./state.js";
import { tr } from "./words.js";

export const usageButton = el("button.flat.usage", {
  type: "button",
  hidden: true,
  "aria-haspopup": "menu",
  onclick: () => menu(usageButton, [usageButton.title, [tr("Compact the conversation"), compact]]),
});
const compact = () => say(state.open, "/compact");

export function showUsage(usage) {
  usageButton.hidden = !usage?.context && !usage?.spent;
  if (usageButton.hidden) return;
  const text = [usage.context, usage.spent].filter(Boolean).join(" · ");
  const ring = usage.context && el(`i.ring.${usage.is_nearly_full ? "yolo" : "accent"}`);
  if (ring) ring.style.setProperty("--share", `${usage.share}turn`);
  Object.assign(fill(usageButton, ring, el("span", {}, text)), { title: usage.details, ariaLabel: text });
}

on("state", () => (usageButton.disabled = !state.isConnected));
