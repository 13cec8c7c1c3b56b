// The times along the timeline and under a plot.

import { el, styled } from "../dom.js";
import { dateAt, timeAt } from "../format.js";
import { inView, state } from "../store.js";
import { percentAt } from "./zoom.js";

const STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900,
  1800, 3600, 7200, 10800, 21600, 43200,
];
const DAY = 86400;
const TICK_PIXELS = 95;

/** Ticks stand on round times of day, not on round offsets. Each day's first one has the date. */
export function showRuler(ruler) {
  const [{ outline }, [from, to]] = [state, inView()];
  const ticks = [];
  if (outline && to > from && ruler.clientWidth) {
    const least = ((to - from) * TICK_PIXELS) / ruler.clientWidth;
    const step = STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / DAY) * DAY;
    const start = outline.start ? (Date.parse(outline.start) / 1000) % DAY : 0;
    const first = Math.ceil((start + from) / Math.min(step, DAY)) * Math.min(step, DAY) - start;
    let day = "";
    for (let offset = first; offset < to - least / 2; offset += step) {
      const time = timeAt(outline, offset, step < 1 ? 3 : 0);
      const text = outline.start && step >= 60 ? time.slice(0, 5) : time;
      const isNewDay = outline.start && day !== (day = dateAt(outline, offset));
      const date = isNewDay && el("strong", {}, step < DAY ? `${day.slice(5)} ` : day);
      const tick = el("span", {}, date, !(date && step >= DAY) && text);
      ticks.push(styled(tick, { left: percentAt(offset) }));
    }
  }
  ruler.replaceChildren(...ticks);
}
