// The line to the runtime: commands out, events in. It reconnects by itself.

import { tr } from "./words.js";

const RETRIES = 8;
const listeners = new Map();
const waiting = new Map();
let socket = null;
let sent = 0;
let failures = 0;
let retry = 0;

// Storage, unlike a cookie, belongs to this port alone.
const given = document.querySelector("meta[name=key]");
if (given.content) localStorage.setItem("key", given.content);
given.remove();
history.replaceState(null, "", `/${location.hash}`);

export function on(types, listener) {
  for (const type of types.split(" ")) listeners.set(type, [...(listeners.get(type) ?? []), listener]);
}

export function emit(type, event) {
  for (const listener of listeners.get(type) ?? []) listener(event);
}

// `then` runs at once with the answer, before any later event; a promise's would run after them.
export function ask(type, fields = {}, then = (result) => result) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) throw new Error(tr("Not connected to Yologate."));
    waiting.set(++sent, { resolve: (result) => resolve(then(result)), reject });
    socket.send(JSON.stringify({ id: sent, command: { type, ...fields } }));
  });
}

export const complain = (error) => emit("complaint", error.message);

// As `ask`, where a failure only has to be shown.
export const send = (type, fields, then) => ask(type, fields, then).catch(complain);

// What a button says for the user, which answers no request.
export const say = (conversation, text) => send("say", { conversation, text, shown: [] });

function take(frame) {
  if (frame.type !== "answer") return emit(frame.type, frame);
  const { resolve, reject } = waiting.get(frame.id);
  waiting.delete(frame.id);
  if (frame.error === null) resolve(frame.result);
  else reject(new Error(frame.error));
}

export function connect() {
  if (socket) return;
  clearTimeout(retry);
  socket = new WebSocket(`ws://${location.host}/socket`, ["yologate", localStorage.getItem("key") ?? "none"]);
  socket.onopen = () => {
    failures = 0;
    emit("connected");
  };
  socket.onmessage = (message) => JSON.parse(message.data).forEach(take);
  socket.onclose = () => {
    socket = null;
    for (const { reject } of waiting.values()) reject(new Error(tr("Not connected to Yologate.")));
    waiting.clear();
    if (failures < RETRIES) retry = setTimeout(connect, 100 * 2 ** failures++);
    emit("disconnected");
  };
}

addEventListener("focus", connect);
// Another tab has signed in.
addEventListener("storage", connect);

export async function transfer(query, body) {
  const response = await fetch(`/file?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${localStorage.getItem("key")}` },
    body,
  });
  if (!response.ok) throw new Error(response.status === 400 ? await response.text() : response.statusText);
  return response;
}
