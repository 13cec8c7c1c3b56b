// Which part of the session the timeline and the plot show.

import { inView, playhead, state, update } from "../store.js";

const SHORTEST_SECONDS = 0.02;

export function percentAt(offset) {
  const [from, to] = inView();
  return `${((100 * (offset - from)) / (to - from || 1)).toFixed(2)}%`;
}

export function showFrom(from, seconds = inView()[1] - inView()[0]) {
  const { length } = state.outline;
  const first = Math.max(0, Math.min(from, length - seconds));
  update({ zoomed: seconds < length ? [first, first + seconds] : null });
}

/** The offset `around` stays where it is on the screen. */
export function zoomBy(factor, around = playhead()) {
  const [from, to] = inView();
  const seconds = Math.max((to - from) / factor, SHORTEST_SECONDS);
  const share = around >= from && around <= to ? (around - from) / (to - from || 1) : 0.5;
  showFrom(around - share * seconds, seconds);
}

export function bringIntoView(offset) {
  const [from, to] = inView();
  if (offset < from || offset > to) showFrom(offset - (to - from) / 10);
}
