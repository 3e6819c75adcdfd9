// What is wrong for as long as it is, and passing remarks.

import { button, el, fill, icon, iconButton } from "./dom.js";
import { connect, on } from "./link.js";
import { state } from "./state.js";
import { tr } from "./words.js";

const REMARK_MS = 6000;

const lasting = el("div", { role: "status" });
const passing = el("div.toasts", { role: "alert" });
export const banners = el("div.banners", {}, lasting, passing);
let isCutOff = false;
let drawn = "";
let timer = 0;

const banner = (text, ...more) => el("div.banner", {}, icon("warning"), el("span.grow", {}, text), more);

function toast(text, kind, glyph) {
  clearTimeout(timer);
  const dismiss = iconButton(tr("Dismiss"), "close", () => fill(passing));
  fill(passing, el(`div.card.toast.${kind}`, {}, icon(glyph), el("span.grow", {}, text), dismiss));
}

function remark(text) {
  toast(text, "", "tick");
  timer = setTimeout(() => fill(passing), REMARK_MS);
}

on("disconnected joined", () => (isCutOff = !state.isConnected));
on("joined said-here", () => fill(passing));
on("state", () => {
  const troubles = [...state.troubles.values()];
  const look = JSON.stringify([isCutOff, troubles]);
  if (look === drawn) return;
  drawn = look;
  const cutOff = tr(
    "Not connected. If Yologate was restarted, open the web chat again from the tray or with `yologate web`.",
  );
  fill(lasting, isCutOff ? banner(cutOff, button(tr("Try again"), connect)) : troubles.map((text) => banner(text)));
});
on("complaint", (text) => toast(text, "error", "warning"));
on("remark", remark);
on("wentsafe", (event) => remark(event.changed ? tr("All back in safe mode") : tr("No conversation was in yolo.")));
