// A lane for each topic, with its switch and its density, under a playhead to drag.

import { seek, switchTopic } from "./actions.js";
import { byId, el, span } from "./dom.js";
import { colourOf, dateAt, number, timeAt } from "./format.js";
import { controls, onFrame, state, update, watch } from "./store.js";

const SVG = "http://www.w3.org/2000/svg";
const STEPS = [
  0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800,
  21600, 43200,
];
const DAY = 86400;
const TICK_PIXELS = 95;
const LANES_IN_VIEW = 6;

const scrub = byId("scrub");

function bars(density) {
  const most = Math.max(...density);
  const path = document.createElementNS(SVG, "path");
  const bar = (count, bin) => (count ? `M${bin} 1v${-(0.12 + (0.76 * count) / most)}h.72V1z` : "");
  path.setAttribute("d", density.map(bar).join(""));
  const picture = document.createElementNS(SVG, "svg");
  picture.setAttribute("viewBox", `0 0 ${density.length} 1`);
  picture.setAttribute("preserveAspectRatio", "none");
  picture.append(path);
  return picture;
}

function lane({ name, events, density }, index) {
  const onchange = (event) => switchTopic(name, event.target.checked).then(showSwitches);
  const toggle = el("input", { type: "checkbox", role: "switch", ariaLabel: name, name, onchange });
  const label = el(
    "label",
    { title: name },
    toggle,
    span("clip", name),
    span("hint", number(events)),
  );
  const row = el(
    "div",
    { className: "lane" },
    label,
    el("div", { className: "density" }, bars(density)),
  );
  row.style.setProperty("--topic", colourOf(index));
  return row;
}

function showSwitches() {
  const off = new Set(controls().exclude_stream);
  for (const toggle of byId("lanes").querySelectorAll("input"))
    toggle.checked = !off.has(toggle.name);
}

/** Ticks stand on round times of day, not on round offsets. */
function showRuler() {
  const { outline } = state;
  const ticks = [];
  if (outline?.length && scrub.clientWidth) {
    const least = (outline.length * TICK_PIXELS) / scrub.clientWidth;
    const step = STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / DAY) * DAY;
    const start = outline.start ? Date.parse(outline.start) / 1000 : 0;
    for (
      let offset = Math.ceil(start / step) * step - start;
      offset < outline.length - least / 2;
      offset += step
    ) {
      const text =
        outline.start && step >= DAY
          ? dateAt(outline, offset)
          : timeAt(outline, offset, step < 1 ? 3 : 0);
      ticks.push(
        el("span", {}, outline.start && step >= 60 && step < DAY ? text.slice(0, 5) : text),
      );
      ticks.at(-1).style.left = `${(100 * offset) / outline.length}%`;
    }
  }
  byId("ruler").replaceChildren(...ticks);
}

watch(
  () => [state.outline],
  (outline) => {
    byId("lanes").replaceChildren(...(outline?.topics ?? []).map(lane));
    byId("lanes").classList.toggle("many", outline?.topics.length > LANES_IN_VIEW);
    scrub.ariaValueMax = outline?.length;
    showSwitches();
    showRuler();
  },
);
watch(() => [JSON.stringify(controls().exclude_stream)], showSwitches);
new ResizeObserver(showRuler).observe(scrub);

function drag({ clientX }) {
  const { left, width } = scrub.getBoundingClientRect();
  update({ dragged: Math.max(0, Math.min((clientX - left) / width, 1)) * state.outline.length });
}

// Only letting go seeks: a play would otherwise send events from all along the way.
scrub.onpointerdown = (event) => {
  if (event.button) return;
  scrub.setPointerCapture(event.pointerId);
  drag(event);
};
scrub.onpointermove = (event) => scrub.hasPointerCapture(event.pointerId) && drag(event);
scrub.onpointerup = () =>
  state.dragged !== null && seek(state.dragged).then(() => update({ dragged: null }));
scrub.onpointercancel = () => update({ dragged: null });
scrub.addEventListener("wheel", ({ deltaY }) => byId("lanes").scrollBy(0, deltaY), {
  passive: true,
});

onFrame((offset) => {
  byId("timeline").style.setProperty(
    "--played",
    `${((100 * offset) / (state.outline.length || 1)).toFixed(2)}%`,
  );
  if (scrub.ariaValueNow !== offset.toFixed(1)) scrub.ariaValueNow = offset.toFixed(1);
});
