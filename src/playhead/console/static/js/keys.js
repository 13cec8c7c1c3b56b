// The keyboard, and the dialog that lists it.

import * as actions from "./actions.js";
import { byId, el } from "./dom.js";

const [NUDGE, LEAP] = [0.01, 0.1];
const dialog = byId("keys");

// Each row: how it is listed, what it does, and the work for each of its keys.
const KEYS = [
  ["Space", "Play or pause", { " ": () => actions.toggle() }],
  ["N", "Step: send the next message", { n: () => actions.step() }],
  [
    "← →",
    "Seek by 1%, or by 10% with Shift",
    {
      arrowleft: ({ shiftKey }) => actions.seekBy(shiftKey ? -LEAP : -NUDGE),
      arrowright: ({ shiftKey }) => actions.seekBy(shiftKey ? LEAP : NUDGE),
    },
  ],
  ["Home", "Seek to the start", { home: () => actions.seek(0) }],
  [
    "+ −",
    "Faster, slower",
    {
      "+": () => actions.changeSpeed(1),
      "=": () => actions.changeSpeed(1),
      "-": () => actions.changeSpeed(-1),
    },
  ],
  ["L", "Loop", { l: () => actions.toggleLoop() }],
  ["C", "Follow the external clock", { c: () => actions.toggleFollow() }],
  ["S", "Stop", { s: () => actions.stop() }],
  ["?", "This list", { "?": () => dialog.showModal() }],
];
const WORK = new Map(KEYS.flatMap(([, , keys]) => Object.entries(keys)));

dialog
  .querySelector("dl")
  .append(...KEYS.flatMap(([key, text]) => [el("dt", {}, key), el("dd", {}, text)]));
byId("show-keys").onclick = () => dialog.showModal();

// Space belongs to a control that was reached with Tab. One that was clicked lets go of the focus.
// It does so at once, since a key press overtakes a timer.
addEventListener("click", ({ detail }) => {
  const focused = document.activeElement;
  if (detail && focused.matches("button, [type=checkbox]")) focused.blur();
});

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey, repeat } = event;
  const isTaken = target.matches(
    key === " " ? "button, input, select" : "select, input:not([type=checkbox])",
  );
  const work = WORK.get(key.toLowerCase());
  if (!work || isTaken || ctrlKey || metaKey || altKey || dialog.open) return;
  if (byId("work").hidden || byId("work").inert) return;
  event.preventDefault();
  if (!repeat || key.startsWith("Arrow") || key === "n") work(event);
});
