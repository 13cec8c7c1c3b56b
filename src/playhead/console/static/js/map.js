// The panel of tracks: when to draw it, its pointer controls, and the list of what has gone silent.

import { banner, byId, el, setText } from "./dom.js";
import { colourOf, duration, timeAt } from "./format.js";
import { Painter } from "./painter.js";
import { Projection } from "./projection.js";
import { sceneAt } from "./scene.js";
import { controls, onFrame, state, topicNumber, watch } from "./store.js";

const MOST_LISTED = 3;
const FRAME_MS = 33;

const canvas = byId("map").querySelector("canvas");
let projection = null;
let drawn = {}; // what the canvas shows
let listed = "";

const redraw = () => (drawn = {});

watch(
  () => [state.chart],
  (chart) => {
    const reports = (chart?.tracks ?? [])
      .flatMap((track) => track.legs.flat())
      .map((report) => report.slice(1));
    const points = reports.concat((chart?.shapes ?? []).flatMap((shape) => shape.lines.flat()));
    projection = points.length ? new Projection(points) : null;
    byId("map").hidden = !projection;
    setText(
      byId("map-note"),
      chart?.is_partial ? "Too much to draw: only the first tracks and events are shown." : "",
    );
    redraw();
  },
);
watch(() => [JSON.stringify(controls().exclude_stream)], redraw);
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
  projection.resize(width, height);
  const scene = sceneAt(state.chart, offset, controls().exclude_stream);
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

canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = (event) => {
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  projection.pan(event.movementX, event.movementY);
  redraw();
};
canvas.onwheel = (event) => {
  event.preventDefault();
  projection.zoomAt(event.offsetX, event.offsetY, Math.exp(-event.deltaY / 500));
  redraw();
};
canvas.ondblclick = () => {
  projection.fit();
  redraw();
};
