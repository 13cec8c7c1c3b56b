// A lane for each topic, with its switch and its density, under a playhead to drag.

import { grab, markWindow, release, switchTopic } from "../actions.js";
import { latestOnly, part } from "../api.js";
import { byId, cardList, complain, el, longName, setText, span, styled, svg } from "../dom.js";
import { colourOf, momentAt, number } from "../format.js";
import {
  controls,
  filtered,
  inView,
  offTopics,
  onFrame,
  state,
  topicNumber,
  update,
  watch,
} from "../store.js";
import { showRuler } from "./ruler.js";
import { bringIntoView, percentAt, showFrom, zoomBy } from "./zoom.js";

const LANES_IN_VIEW = 5;

const scrub = byId("scrub");
const getOutline = latestOnly();
let marking = null; // the offsets between which a window is being dragged
let drawnOffset = 0;

function newLane({ name }) {
  const onchange = (event) => switchTopic(name, event.target.checked).then(showSwitches);
  const toggle = el("input", { type: "checkbox", role: "switch", ariaLabel: name, name, onchange });
  const [count, bars] = [span("hint"), svg("path", {})];
  const picture = svg("svg", { preserveAspectRatio: "none" }, bars);
  const card = el(
    "div",
    { className: "lane" },
    el("label", {}, toggle, longName(name), count),
    el("div", { className: "density" }, picture),
  );

  function show({ events, density }) {
    const most = Math.max(...density);
    const bar = (some, bin) => (some ? `M${bin} 1v${-(0.12 + (0.76 * some) / most)}h.72V1z` : "");
    picture.setAttribute("viewBox", `0 0 ${density.length} 1`);
    bars.setAttribute("d", density.map(bar).join(""));
    setText(count, number(events));
    styled(card, { "--topic": colourOf(topicNumber(name)) });
  }
  return { card, show };
}

const laneList = cardList(byId("lanes"), newLane);

function showLanes(topics) {
  laneList(topics, ({ name }) => name);
  const longest = topics.reduce((most, { name }) => Math.max(most, name.length), 0);
  styled(byId("timeline"), { "--letters": longest });
  byId("lanes").classList.toggle("many", topics.length > LANES_IN_VIEW);
  showSwitches();
}

function showSwitches() {
  const off = new Set(offTopics());
  for (const toggle of byId("lanes").querySelectorAll("input"))
    toggle.checked = !off.has(toggle.name);
}

function showWindow() {
  const { start = null, end = null } = controls();
  const [from, to] = marking?.toSorted((a, b) => a - b) ?? [start ?? 0, end ?? Infinity];
  byId("window").hidden = !marking && start === null && end === null;
  styled(byId("window"), {
    "--from": percentAt(from),
    "--to": percentAt(Math.min(to, inView()[1])),
  });
}

watch(
  () => [state.outline, state.zoomed, `${filtered()}`],
  (outline, zoomed, filter) => {
    scrub.ariaValueMax = outline?.length;
    byId("zoom-out").disabled = byId("zoom-fit").disabled = !zoomed;
    showRuler(byId("ruler"));
    if (!outline?.events || !(zoomed || filter)) return showLanes(outline?.topics ?? []);
    const [start, end] = inView();
    getOutline(`/summaries/${part(outline.session)}?${filtered({ start, end })}`).then(
      ({ topics }) => outline === state.outline && zoomed === state.zoomed && showLanes(topics),
      complain,
    );
  },
);
watch(() => [JSON.stringify(offTopics())], showSwitches);
watch(() => [controls().start, controls().end, state.zoomed, state.outline], showWindow);
new ResizeObserver(() => showRuler(byId("ruler"))).observe(scrub);

byId("zoom-in").onclick = () => zoomBy(2);
byId("zoom-out").onclick = () => zoomBy(0.5);
byId("zoom-fit").onclick = () => update({ zoomed: null });

function offsetUnder({ clientX }) {
  const [{ left, width }, [from, to]] = [scrub.getBoundingClientRect(), inView()];
  return from + Math.max(0, Math.min((clientX - left) / width, 1)) * (to - from);
}

scrub.onpointerdown = (event) => {
  if (event.button || !event.isPrimary) return;
  scrub.setPointerCapture(event.pointerId);
  if (event.shiftKey) marking = [offsetUnder(event), offsetUnder(event)];
  else grab();
  scrub.onpointermove(event);
};
scrub.onpointermove = (event) => {
  if (!scrub.hasPointerCapture(event.pointerId)) return;
  if (!marking) return update({ dragged: offsetUnder(event) });
  marking[1] = offsetUnder(event);
  showWindow();
};
scrub.onpointerup = async () => {
  const { dragged } = state;
  const [start, end] = marking?.toSorted((a, b) => a - b) ?? [];
  if (end > start) await markWindow({ start, end });
  else if (dragged !== null) await release(dragged);
  if (dragged === state.dragged) letGo();
};
scrub.onpointercancel = letGo;

function letGo() {
  marking = null;
  update({ dragged: null });
  showWindow();
}

scrub.onwheel = (event) => {
  const { deltaX, deltaY, ctrlKey, shiftKey } = event;
  const [from, to] = inView();
  event.preventDefault();
  if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
    showFrom(from + ((deltaX || deltaY) / scrub.clientWidth) * (to - from));
  else if (byId("lanes").classList.contains("many") && !ctrlKey) byId("lanes").scrollBy(0, deltaY);
  else zoomBy(Math.exp(-deltaY / 300), offsetUnder(event));
};

onFrame((offset) => {
  if (offset !== drawnOffset) bringIntoView((drawnOffset = offset));
  styled(byId("timeline"), { "--played": percentAt(offset) });
  if (scrub.ariaValueNow === offset.toFixed(1)) return;
  scrub.ariaValueNow = offset.toFixed(1);
  scrub.ariaValueText = momentAt(state.outline, offset);
});
