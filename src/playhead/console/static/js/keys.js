// The keyboard, and the dialog that lists it.

import * as actions from "./actions.js";
import { zoomBy } from "./deck/zoom.js";
import { byId, el } from "./dom.js";

const [NUDGE, LEAP] = [0.01, 0.1];
const dialog = byId("keys");

let isNudging = false;

/** Play holds while an arrow key is down, as it does while the playhead is dragged. */
function nudge(direction, { shiftKey }) {
  if (!isNudging) actions.grab();
  isNudging = true;
  actions.seekBy(direction * (shiftKey ? LEAP : NUDGE));
}

function endNudge() {
  if (isNudging) actions.release();
  isNudging = false;
}

addEventListener("keyup", ({ key }) => key.startsWith("Arrow") && endNudge());
addEventListener("blur", endNudge); // the key is then let go in another window

// Each row: how it is listed, what it does, and the work for each of its keys.
const KEYS = [
  ["Space", "Play or pause", { " ": () => actions.toggle() }],
  ["N", "Step: send the next message", { n: () => actions.step() }],
  [
    "← →",
    "Seek by 1%, or by 10% with Shift",
    {
      arrowleft: (event) => nudge(-1, event),
      arrowright: (event) => nudge(1, event),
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
  [
    "[ ]",
    "Mark the window's start or end at the playhead",
    {
      "[": () => actions.markHere("start"),
      "]": () => actions.markHere("end"),
    },
  ],
  ["Z", "Zoom the timeline in, or out with Shift", { z: (it) => zoomBy(it.shiftKey ? 0.5 : 2) }],
  ["/", "Search the messages", { "/": () => byId("search").focus() }],
  ["G", "Go to a time", { g: () => byId("go-to").focus() }],
  ["F", "Filter", { f: () => byId("where").focus() }],
  ["↑ ↓", "Move among the messages, once Tab has reached them", {}],
  ["+ − 0", "Zoom and fit the map, once Tab has reached it", {}],
  ["Esc", "Leave a text field", {}],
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
    key === " " ? "button, input, select, summary" : "select, input:not([type=checkbox])",
  );
  const work = WORK.get(key.toLowerCase());
  // A browser clicks a button again and again while Enter is down.
  if (key === "Enter" && repeat) return event.preventDefault();
  if (key === "Escape" && target.matches("input")) byId("toggle").focus();
  if (!work || isTaken || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  // Some keyboards need AltGr for a bracket, and report it as Ctrl and Alt.
  if (metaKey || ((ctrlKey || altKey) && !"[]".includes(key))) return;
  if (byId("work").hidden || byId("work").inert) return;
  event.preventDefault();
  if (!repeat || key.startsWith("Arrow") || key === "n") work(event);
});
