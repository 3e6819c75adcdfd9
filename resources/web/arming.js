// Keeps a click or a key that was meant for something else from answering a request.

import { button } from "./dom.js";
import { state } from "./state.js";

const ARMING_MS = 1000;
// Until a double click meant for what was here before is over, Refuse waits too.
const SETTLING_MS = 500;

const all = new Set();
let lastPress = 0;
addEventListener("pointerdown", () => (lastPress = performance.now()), true);

export const disarmAll = () => all.forEach((arming) => arming.disarm());
for (const type of ["focus", "blur", "visibilitychange"]) addEventListener(type, disarmAll);

// A yes works once the buttons have been in sight, in a page that has the focus, for a whole second.
export class Arming {
  wasInSight = false;
  #armedAt = Infinity;
  #isSettled = false;
  #isInSight = false;
  #timers = [];
  #changed;
  #sight = new IntersectionObserver((seen) => {
    this.#isInSight = seen.at(-1).isIntersecting;
    this.wasInSight ||= this.#isInSight;
    this.disarm();
  });

  constructor(buttons, changed) {
    this.#changed = changed;
    this.#sight.observe(buttons);
    all.add(this);
  }

  get mayAllow() {
    return state.isConnected && this.#armedAt < Infinity;
  }

  get mayRefuse() {
    return state.isConnected && this.#isSettled;
  }

  yesButton(text, allow, kind) {
    // A press that began before it armed does not count. A click with no detail comes from the keyboard.
    const press = (event) => (event.detail ? lastPress : performance.now()) >= this.#armedAt && allow();
    const made = button(text, press, kind);
    made.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    return made;
  }

  disarm() {
    this.#timers.forEach(clearTimeout);
    this.#armedAt = Infinity;
    const later = (delay, act) =>
      setTimeout(() => {
        act();
        this.#changed();
      }, delay);
    this.#timers = [later(SETTLING_MS, () => (this.#isSettled = true))];
    if (this.#isInSight && document.hasFocus() && !document.hidden) {
      this.#timers.push(later(ARMING_MS, () => (this.#armedAt = performance.now())));
    }
    this.#changed();
  }

  end() {
    all.delete(this);
    this.#sight.disconnect();
    this.#timers.forEach(clearTimeout);
  }
}

// Left to the browser, the focus of a button that is turned off would be lost, and the keyboard's place with it.
export function enable(control, isEnabled, holder) {
  if (!isEnabled && document.activeElement === control) holder.focus({ preventScroll: true });
  control.disabled = !isEnabled;
}
