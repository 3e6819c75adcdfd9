// What the runtime has said of conversations and requests. The page decides none of it.

import { ask, emit, on, send } from "./link.js";
import { titleOf } from "./words.js";

// Requests that are parked or answered close together are counted once.
const RECOUNT_MS = 50;

export const state = {
  conversations: new Map(),
  pending: new Map(),
  parked: 0,
  troubles: new Map(),
  // The id of the open conversation.
  open: "",
  // The review page is in the chat's place.
  isReviewing: false,
  hasModel: true,
  isConnected: false,
};

export const current = () => state.conversations.get(state.open);
export const requestsOf = (id) => [...state.pending.values()].filter((request) => request.conversation === id);
const addressOf = (id) => `#${encodeURIComponent(id)}`;
// A link's attributes. The open conversation's address is no news to the browser.
export const linkTo = (id) => ({ href: addressOf(id), onclick: () => id === state.open && emit("chosen") });
export const nameOf = (id) => (state.conversations.has(id) ? titleOf(state.conversations.get(id)) : id);

let isDrawDue = false;
let recount = 0;

// Emits "state" once for a whole batch of events.
function changed() {
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    emit("state");
  });
}

export function learn(conversation) {
  state.conversations.set(conversation.id, conversation);
  emit("conversation", conversation);
  changed();
}

function update(id, fields) {
  if (state.conversations.has(id)) learn({ ...state.conversations.get(id), ...fields });
}

function show(conversation) {
  learn(conversation);
  state.open = conversation.id;
  history.replaceState(null, "", addressOf(conversation.id));
  emit("opened");
}

export const startNew = () => send("open", {}, show);

async function openAddressed() {
  try {
    const conversation = decodeURIComponent(location.hash.slice(1));
    // This fails for an unknown one, which "open" would make: an address must not change anything.
    await ask("history", { conversation, before: 1, limit: 0 });
    await ask("open", { conversation }, show);
  } catch {
    if (state.isConnected) openLatest();
  }
}

function openLatest() {
  send("listconversations", { limit: 1 }, ([latest]) => send("open", { conversation: latest?.id }, show));
}

function join(overview) {
  state.conversations.clear();
  state.pending = new Map(overview.pending.map((request) => [request.id, request]));
  state.troubles = new Map(Object.entries(overview.troubles));
  Object.assign(state, { hasModel: overview.model, parked: overview.parked, isConnected: true });
  overview.conversations.forEach(learn);
  emit("joined");
  changed();
  openAddressed();
}

// What has been typed or ticked, kept through a reload of this tab.
export const kept = {
  get: (name) => JSON.parse(sessionStorage.getItem(name)),
  drop: (name) => sessionStorage.removeItem(name),
  set(name, value) {
    try {
      sessionStorage.setItem(name, JSON.stringify(value));
    } catch {
      // Too long for the browser to keep; an older version must not come back in its place.
      kept.drop(name);
    }
  },
};

addEventListener("hashchange", openAddressed);
on("connected", () => send("getoverview", {}, join));
on("disconnected", () => (state.isConnected = false));
on("listed", (event) => learn(event.info));
on("mode", (it) => update(it.conversation, { yolo: it.yolo, yolo_until: it.until, yolo_for_task: it.for_task }));
on("busy idle", (event) => update(event.conversation, { busy: event.type === "busy" }));
on("ask", (request) => state.pending.set(request.id, request));
on("answered parked", (event) => state.pending.delete(event.id));
on("trouble", ({ source, text }) => (text ? state.troubles.set(source, text) : state.troubles.delete(source)));
on("removed", ({ conversation }) => {
  state.conversations.delete(conversation);
  if (conversation === state.open) openLatest();
});
on("configured recounting", () =>
  send("getoverview", { recent: 0 }, (overview) => {
    Object.assign(state, { hasModel: overview.model, parked: overview.parked });
    changed();
  }),
);
on("changed", (event) => {
  if (event.topic !== "parked") return;
  recount ||= setTimeout(() => {
    recount = 0;
    emit("recounting");
  }, RECOUNT_MS);
});
on("ask answered parked trouble removed disconnected", changed);
