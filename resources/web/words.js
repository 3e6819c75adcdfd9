// The app's own catalogue, and numbers and times in its language.

const { catalogue, hints } = await (await fetch("/words")).json();
export const COMMANDS = hints;
export const language = document.documentElement.lang;
const locale = navigator.languages.find((name) => name.startsWith(language)) ?? language;

export function tr(text, values = {}) {
  return (catalogue[text] ?? text).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}

export const titleOf = (conversation) => conversation.title || tr("New conversation");
export const baseName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;
export const secondsUntil = (time) => Math.max(0, time - Date.now() / 1000);

export function minutesLeft(until) {
  const all = Math.max(1, Math.ceil(secondsUntil(until) / 60));
  const [hours, minutes] = [Math.floor(all / 60), all % 60];
  if (!hours) return tr("{minutes} min", { minutes });
  return minutes ? tr("{hours} h {minutes} min", { hours, minutes }) : tr("{hours} h", { hours });
}

export function countdown(until) {
  const seconds = Math.ceil(secondsUntil(until));
  return seconds < 3600 ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` : minutesLeft(until);
}

const timeOfDay = new Intl.DateTimeFormat(locale, { timeStyle: "short" });
const dateAndTime = new Intl.DateTimeFormat(locale, { dateStyle: "short", timeStyle: "short" });

export function when(time) {
  const moment = new Date(time * 1000);
  return (moment.toDateString() === new Date().toDateString() ? timeOfDay : dateAndTime).format(moment);
}
