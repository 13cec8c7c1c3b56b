// A numeric field over time, with a line for each key. It shares the main panel with the map.

import { latestOnly, part } from "./api.js";
import { showRuler } from "./deck/ruler.js";
import { percentAt } from "./deck/zoom.js";
import { byId, el, longName, setText, span, styled, svg } from "./dom.js";
import { colourOf, number, roundUp } from "./format.js";
import { filtered, inView, offTopics, onFrame, state, watch } from "./store.js";

const GRID_LINES = 5;
const SIZE = 1000; // of the picture, which is stretched to fit

const [fieldChoice, keyChoice] = [byId("plot-field"), byId("plot-by")];
const [getFields, getSeries] = [latestOnly(), latestOnly()];
let fields = []; // each with its topic and the fields that may tell its lines apart
let values = []; // for each line, what shows its value at an offset
let wantsPlot = false;

const chosen = () => fields[fieldChoice.selectedIndex];
const digits = (value) => String(+value.toPrecision(7));

function showPanel() {
  const hasMap = Boolean(state.chart?.tracks.length || state.chart?.shapes.length);
  const isPlot = Boolean(state.chart) && fields.length > 0 && (wantsPlot || !hasMap);
  const wasPlot = !byId("plot").hidden;
  byId("view").hidden = !(hasMap || isPlot);
  byId("map").hidden = !(byId("plot").hidden = !isPlot);
  byId("views").hidden = !(hasMap && fields.length);
  byId("show-map").ariaPressed = !(byId("show-plot").ariaPressed = isPlot);
  if (isPlot && !wasPlot) read();
}

function showFields(topics) {
  const before = fieldChoice.value;
  fields = topics.flatMap(({ topic, numbers, keys }) =>
    numbers.map((field) => ({ topic, field, keys })),
  );
  const option = ({ topic, field }) => {
    const value = topics.length > 1 ? `${field} · ${topic}` : field;
    return el("option", { value, selected: value === before }, value);
  };
  fieldChoice.replaceChildren(...fields.map(option));
  showPanel();
  showKeys();
}

function showKeys() {
  const before = keyChoice.value;
  const option = (value) =>
    el("option", { value, selected: value === before }, value ? `by ${value}` : "by key");
  keyChoice.replaceChildren(...(chosen()?.keys ?? []).map(option));
  keyChoice.hidden = keyChoice.length < 2 && !keyChoice.value;
  read();
}

async function read() {
  if (byId("plot").hidden || !chosen()) return;
  const [{ topic, field }, [start, end]] = [chosen(), inView()];
  const query = filtered({ topic, field, by: keyChoice.value, start, end });
  showRuler(byId("plot-ruler"));
  try {
    const series = await getSeries(`/summaries/${part(state.session)}/series?${query}`);
    if (offTopics().includes(topic)) draw([], `${topic} is off.`);
    else draw(series.lines, noteOn(series), series.is_thinned);
  } catch (error) {
    draw([], error.message);
  }
}

function noteOn({ lines, keys, is_partial: isPartial }) {
  const notes = [
    keys > lines.length && `The first ${lines.length} of ${number(keys)} keys: filter for others.`,
    isPartial && "Only the first events are drawn.",
  ];
  return notes.filter(Boolean).join(" ") || "Drawn up to the playhead.";
}

function draw(lines, note, isThinned) {
  const [[from, to], all] = [inView(), lines.flatMap((line) => line.points.map(([, y]) => y))];
  const [least, most] = all.length ? [Math.min(...all), Math.max(...all)] : [0, 1];
  const step = roundUp((most - least || Math.abs(most) || 1) / GRID_LINES);
  const room = least === most ? 1 : 0; // around a line that is flat
  const [low, high] = [Math.floor(least / step) - room, Math.ceil(most / step) + room];
  const pixel = ([x, y]) =>
    `${(SIZE * (x - from)) / (to - from || 1)} ${(SIZE * (high - y / step)) / (high - low)}`;
  const path = ({ points }, index) =>
    svg("path", { d: `M${points.map(pixel).join("L")}h0`, stroke: colourOf(index) });
  const level = (_, index) => el("li", {}, span("", digits((high - index) * step)));
  byId("plot-lines").replaceChildren(...lines.map(path));
  byId("plot-levels").replaceChildren(
    ...Array.from({ length: Math.min(high - low + 1, 12) }, level),
  );
  setText(byId("plot-note"), note);

  values = [];
  const entry = ({ key, points }, index) => {
    const value = el("strong");
    // A thinned line has the peaks, but not the value at each moment.
    if (!isThinned) values.push([value, points]);
    return styled(el("li", {}, longName(key), value), { "--topic": colourOf(index) });
  };
  byId("plot-keys").replaceChildren(...lines.map(entry));
}

onFrame((offset) => {
  if (byId("plot").hidden) return;
  styled(byId("plot-area"), { "--played": percentAt(offset) });
  for (const [element, points] of values) {
    const point = points.findLast(([x]) => x <= offset);
    setText(element, point ? digits(point[1]) : "");
  }
});

watch(
  () => [state.outline],
  (outline) => {
    if (outline?.state !== "ready") return showFields([]);
    getFields(`/summaries/${part(outline.session)}/fields`).then(
      (topics) => outline === state.outline && showFields(topics),
      () => showFields([]),
    );
  },
);
watch(() => [state.chart], showPanel);
watch(() => [state.zoomed, `${filtered()}`, offTopics().join()], read);
new ResizeObserver(() => showRuler(byId("plot-ruler"))).observe(byId("plot-ruler"));

fieldChoice.onchange = showKeys;
keyChoice.onchange = read;
for (const button of byId("views").children) {
  button.onclick = () => {
    wantsPlot = button === byId("show-plot");
    showPanel();
  };
}
