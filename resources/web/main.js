// Puts the page together.

import { connect, emit, on } from "./link.js";
import { background } from "./background.js";
import { banners } from "./banners.js";
import { composer, stop } from "./composer.js";
import { el, isComposing } from "./dom.js";
import { header, sidebarButton, viewButtons } from "./header.js";
import { log, timeline } from "./records.js";
import { elsewhere } from "./requests.js";
import { review } from "./review.js";
import { focusSearch, reviewButton, sidebar } from "./sidebar.js";
import { state } from "./state.js";
import { transcript } from "./transcript.js";
import { language } from "./words.js";

const narrow = matchMedia("(max-width: 719px)");
const views = { transcript, timeline, log, review };
const foot = el("div.foot", {}, elsewhere, background, composer);
const main = el("main", {}, header, banners, Object.values(views), foot);
const shade = el("div.shade", { onclick: () => showSidebar(false) });
let shown = "";

function showSidebar(wanted) {
  sidebar.hidden = !wanted;
  sidebarButton.ariaExpanded = wanted;
  // On a narrow screen it lies over the chat.
  main.inert = wanted && narrow.matches;
  shade.hidden = !main.inert;
  if (main.inert) sidebar.firstChild.focus();
}

function showView(wanted) {
  for (const [name, view] of Object.entries(views)) view.hidden = name !== wanted;
  for (const [name, button] of Object.entries({ ...viewButtons, review: reviewButton })) {
    button.ariaPressed = name === wanted;
  }
  // The review is about every conversation, not the open one.
  header.hidden = composer.hidden = state.isReviewing = wanted === "review";
  emit("state");
  views[wanted].refresh?.();
}

function showChat() {
  showView("transcript");
  if (narrow.matches) showSidebar(false);
  emit("compose");
}

function search() {
  showSidebar(true);
  focusSearch();
}

addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey && !event.shiftKey && event.key;
  if (isComposing(event) || document.querySelector("dialog, [popover]")) return;
  if (shortcut === "b") showSidebar(sidebar.hidden);
  else if (shortcut === "k") search();
  else if (event.key !== "Escape" || event.repeat) return;
  else if (transcript.hidden || sidebar.contains(event.target) || main.inert) showChat();
  else stop();
  event.preventDefault();
});
narrow.onchange = () => showSidebar(!narrow.matches);

on("sidebar", () => showSidebar(sidebar.hidden));
on("view", (name) => (views[name].hidden ? showView(name) : showChat()));
on("review", () => {
  showView("review");
  if (narrow.matches) showSidebar(false);
  review.focus();
});
on("chosen said-here", showChat);
on("opened", () => {
  // After a reconnection, the user stays where they were.
  if (shown !== state.open) showChat();
  shown = state.open;
});
on("ask", (request) => request.conversation === state.open && review.hidden && showView("transcript"));
on("configured", (settings) => {
  document.documentElement.dataset.theme = settings.theme;
  if (settings.language !== language) location.reload();
});

document.body.append(sidebar, shade, main);
showSidebar(!narrow.matches);
showView("transcript");
connect();
