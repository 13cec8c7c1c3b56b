// The panel of tracks: when to draw it, its controls, and the list of what has gone silent.

import { latestOnly, part } from "../api.js";
import { banner, byId, complain, el, setText } from "../dom.js";
import { colourOf, duration, timeAt } from "../format.js";
import { filtered, offTopics, onFrame, state, topicNumber, update, watch } from "../store.js";
import { Painter } from "./painter.js";
import { Projection } from "./projection.js";
import { sceneAt } from "./scene.js";

const MOST_LISTED = 3;
const FRAME_MS = 33;
const ALARM_REMS = 3.5; // kept free at the top, so that one alarm covers no track
const [ZOOM_STEP, PAN_PIXELS] = [1.5, 60];

const canvas = byId("map").querySelector("canvas");
let projection = null;
let drawn = {}; // what the canvas shows
let listed = "";

const redraw = () => (drawn = {});
const getChart = latestOnly();

watch(
  () => [state.outline, `${filtered()}`],
  (outline, query) =>
    outline?.state === "ready" &&
    getChart(`/summaries/${part(outline.session)}/tracks?${query}`).then(
      (chart) => outline === state.outline && update({ chart }),
      complain,
    ),
);

watch(
  () => [state.chart],
  (chart) => {
    const reports = (chart?.tracks ?? [])
      .flatMap((track) => track.legs.flat())
      .map((report) => report.slice(1));
    const points = reports.concat((chart?.shapes ?? []).flatMap((shape) => shape.lines.flat()));
    projection = points.length ? new Projection(points) : null;
    setText(
      byId("map-note"),
      chart?.is_partial ? "Too much to draw: only the first tracks and events are shown." : "",
    );
    redraw();
  },
);
watch(() => [JSON.stringify(offTopics())], redraw);
new ResizeObserver(redraw).observe(canvas);

onFrame((offset) => {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (
    !projection ||
    !width ||
    !height ||
    offset === drawn.offset ||
    performance.now() < drawn.until
  )
    return;
  const began = performance.now();
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  projection.resize(width, height, ALARM_REMS * rem);
  const scene = sceneAt(state.chart, offset, offTopics());
  new Painter(context, projection, (topic) => colourOf(topicNumber(topic))).paint(scene);
  listSilent(scene.tracks.filter((track) => track.silence).sort((a, b) => a.silence - b.silence));
  // A crowded map is drawn less often, so that the controls stay quick.
  drawn = { offset, until: began + Math.max(FRAME_MS, 4 * (performance.now() - began)) };
});

function listSilent(tracks) {
  const lines = tracks
    .slice(0, MOST_LISTED)
    .map(({ name, topic, silence, last }) => [
      name,
      `silent on ${topic} for ${duration(silence)}, since ${timeAt(state.outline, last[0])}`,
    ]);
  if (tracks.length > MOST_LISTED) lines.push([`${tracks.length - MOST_LISTED} more`, "silent"]);
  if (listed === (listed = JSON.stringify(lines))) return;
  byId("silent").replaceChildren(...lines.map((line) => el("li", {}, banner("bad", ...line))));
}

function move(change) {
  change();
  redraw();
}

const zoom = (factor) => projection.zoomAt(canvas.clientWidth / 2, canvas.clientHeight / 2, factor);
const MOVES = {
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  0: () => projection.fit(),
  ArrowLeft: () => projection.pan(PAN_PIXELS, 0),
  ArrowRight: () => projection.pan(-PAN_PIXELS, 0),
  ArrowUp: () => projection.pan(0, PAN_PIXELS),
  ArrowDown: () => projection.pan(0, -PAN_PIXELS),
};

for (const button of byId("map-zoom").children) button.onclick = () => move(MOVES[button.value]);
canvas.onkeydown = (event) => {
  if (!MOVES[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  move(MOVES[event.key]);
};
canvas.ondblclick = () => move(MOVES[0]);
canvas.onwheel = (event) => {
  event.preventDefault();
  move(() => projection.zoomAt(event.offsetX, event.offsetY, Math.exp(-event.deltaY / 500)));
};

const pointers = new Map();

canvas.onpointerdown = ({ pointerId, offsetX, offsetY }) => {
  canvas.setPointerCapture(pointerId);
  pointers.set(pointerId, [offsetX, offsetY]);
};
canvas.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
// One pointer pans. With two, the map stays put under the other one and is stretched.
canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
  if (!pointers.has(pointerId)) return;
  const [[u, v], other] = [pointers.get(pointerId), [...pointers].find(([id]) => id !== pointerId)];
  pointers.set(pointerId, [x, y]);
  if (!other) return move(() => projection.pan(x - u, y - v));
  const reach = (a, b) => Math.hypot(a - other[1][0], b - other[1][1]) || 1;
  move(() => projection.zoomAt(...other[1], reach(x, y) / reach(u, v)));
};
