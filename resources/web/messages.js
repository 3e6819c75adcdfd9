// The transcript's rows for what was said by anyone but the model.

import { button, el, icon, oneLine, saveAs } from "./dom.js";
import { textBox } from "./lines.js";
import { complain, emit, say, send, transfer } from "./link.js";
import { nameOf } from "./state.js";
import { baseName, tr } from "./words.js";

const LONG_TEXT = 2000;
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

const plain = (text, name) => (text.length > LONG_TEXT ? textBox(text, name) : text && el("div.text", {}, text));

function attachment({ conversation, seq }, path) {
  const name = baseName(path);
  const read = async () => (await transfer({ conversation, seq, path })).blob();
  const download = () => read().then((blob) => saveAs(name, blob), complain);
  const chip = button(oneLine(name), download, "chip", "attach");
  chip.ariaLabel = tr("Download {name}", { name: oneLine(name) });
  const made = el("div.attachment", {}, chip);
  if (PICTURE.test(name)) {
    const observer = new IntersectionObserver(async (seen) => {
      if (!seen.at(-1).isIntersecting) return;
      observer.disconnect();
      const blob = await read().catch(() => null);
      if (!blob) return;
      const picture = el("img", { src: URL.createObjectURL(blob), alt: oneLine(name) });
      await picture.decode().then(
        () => made.prepend(picture),
        () => {},
      );
      URL.revokeObjectURL(picture.src);
    });
    observer.observe(made);
  }
  return made;
}

function attachments(event) {
  return (
    event.files.length > 0 &&
    el(
      "div.attachments",
      {},
      event.files.map((path) => attachment(event, path)),
    )
  );
}

export function said(event) {
  const name = tr("Your message");
  const bubble = el("div.bubble", {}, plain(event.text, name), attachments(event));
  return el("div.said", { role: "article", "aria-label": name }, bubble);
}

// Framed and signed, so that a model's words cannot pass for the app's.
export function signedReply(event) {
  const { conversation, sender, offer } = event;
  let source = tr("From the conversation “{title}”", { title: oneLine(nameOf(sender)) });
  if (event.source === "app") source = "Yologate";
  else if (sender === conversation) source = tr("Sent by the assistant");
  const yolo = offer === "yolo";
  const name = yolo ? tr("Turn on yolo") : tr("Go back to safe mode");
  const choice = offer && button(name, () => send("setmode", { conversation, yolo }), "", yolo ? "bolt" : "shield");
  const parts = [el("strong.accent", {}, source), plain(event.text, source), attachments(event), choice];
  return el("div.card.signed", { role: "article" }, parts);
}

export const notice = (text) => el("div.notice.muted", {}, plain(text, tr("Notice")));

export function error({ message }) {
  return el("div.card.error", {}, icon("warning", "", tr("Error")), el("div.grow", {}, plain(message, tr("Error"))));
}

export function retryButton(conversation) {
  return button(tr("Retry"), (event) => event.detail < 2 && say(conversation, "/retry"), "retry", "redo");
}

// Its rule and its signature are out of reach of a model's Markdown.
export function recap({ text, changed }) {
  const signature = el("strong", {}, icon("shield", changed ? "accent" : ""), "Yologate");
  return el("div.recap.small.muted", { role: "note" }, signature, el("span.text", {}, text));
}

// Who settled a request, if that was not the web chat. The transcript already says why one expired or was withdrawn.
export function verdict({ outcome, words, via, headline }) {
  const isNews = via !== "web" && ["approved", "denied"].includes(outcome);
  return isNews ? `${words} · ${headline}` : "";
}

export function parked({ words }) {
  const review = button(tr("Review"), () => emit("review"));
  return el("div.across.muted.parking", {}, icon("pause", "accent"), el("span.grow", {}, oneLine(words)), review);
}

export const answered = (event) => Object.assign(notice(verdict(event)), { hidden: !verdict(event) });
