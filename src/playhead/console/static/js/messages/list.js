// The messages around the playhead, at a time or with a text, a page at a time.

import { seek } from "../actions.js";
import { latestOnly, part, request } from "../api.js";
import { bringIntoView } from "../deck/zoom.js";
import { byId, setText, toast } from "../dom.js";
import { counted, momentAt, offsetOf } from "../format.js";
import {
  controls,
  filtered,
  isRunning,
  livePlay,
  offTopics,
  playhead,
  state,
  update,
  watch,
} from "../store.js";
import { keepPicks, makeCurrent, rowOf, showPicks } from "./rows.js";

const PAGE = 150;
const BEHIND = 30; // how many passed messages a page at the playhead begins with
const MARGIN = 15;
const REST_MS = 200;
const NO_PAGE = { messages: [], links: {}, total: 0 };

const list = byId("message-list");
let page = NO_PAGE;
let sought = ""; // the text that is searched for
let isLive = true;
let isReading = false;
let scrolled = {}; // by this module. Any other place is the user's doing.

const getPage = latestOnly(async (path) => {
  const response = await request("GET", path);
  const links = [...(response.headers.get("link") ?? "").matchAll(/<([^>]*)>; rel="(\w+)"/g)];
  const cursorOf = (url) => new URL(url).searchParams.get("cursor");
  return {
    messages: await response.json(),
    links: Object.fromEntries(links.map(([, url, relation]) => [relation, cursorOf(url)])),
    total: Number(response.headers.get("x-total-count")),
  };
});

/** Shows the page that begins at a place, and resolves to whether it could. */
async function read(place, scrollTop = 0) {
  const [{ session }, query] = [state, filtered({ ...place, limit: PAGE, q: sought })];
  for (const topic of offTopics()) query.append("exclude_stream", topic);
  isReading = true;
  const answer = await getPage(`/sessions/${part(session)}?${query}`).catch((error) => error);
  setTimeout(() => {
    isReading = false;
    if (isLive && JSON.stringify(place) !== JSON.stringify(aroundPlayhead())) keepUp();
  }, REST_MS);
  if (session !== state.session || !state.outline) return false;
  show(answer.messages ? answer : NO_PAGE, answer.message ?? noteOn(answer), scrollTop);
  return Boolean(answer.messages);
}

function noteOn({ total }) {
  if (sought) return `“${sought}” is in ${counted(total, "message")}.`;
  if (total) return "";
  return controls().where.length ? "No message passes the filter." : "Every topic is off.";
}

function show(shown, note, scrollTop) {
  page = shown;
  list.replaceChildren(...page.messages.map(rowOf));
  makeCurrent(list.firstChild);
  setText(byId("message-note"), note);
  scrollTo(scrollTop);
  showPicks();
  setLive(isLive);
  markPlayhead();
}

const sizeOfList = () => `${list.clientHeight} ${list.scrollHeight}`;

function scrollTo(top) {
  list.scrollTop = top;
  scrolled = { top: list.scrollTop, size: sizeOfList() };
}

function aroundPlayhead() {
  const { next, offset, at_end: isAtEnd } = controls();
  return {
    ...(next ? { cursor: next.id } : { offset: offset + (isAtEnd ? 0.001 : 0) }),
    back: BEHIND,
  };
}

/** The row of the first message that is still to come. */
function nextRow() {
  const [{ next, offset, at_end: isAtEnd }, { messages }] = [controls(), page];
  const exact = messages.findIndex(({ id }) => id === next?.id);
  if (exact >= 0) return exact;
  // An id's second part sorts by time. Messages of one instant play in the order of their topics.
  const instant = (message) => message.id.split("-")[1];
  const isToCome = next
    ? (it) =>
        instant(it) > instant(next) || (instant(it) === instant(next) && it.topic > next.topic)
    : (it) => it.timestampMsec >= Math.floor(offset * 1000) + (isAtEnd ? 1 : 0);
  const row = messages.findIndex(isToCome);
  return row < 0 ? messages.length : row;
}

function keepUp() {
  const row = markPlayhead();
  const isNearEdge =
    (page.links.next && row > page.messages.length - MARGIN) || (page.links.prev && row === 0);
  if (isLive && isNearEdge && !isReading) read(aroundPlayhead());
}

function markPlayhead() {
  const row = nextRow();
  [...list.children].forEach((item, index) => {
    item.classList.toggle("passed", index < row && !sought);
    item.classList.toggle("next", index === row && Boolean(row || !page.links.prev));
    item.classList.toggle("selected", page.messages[index].id === state.selected?.id);
  });
  if (isLive) {
    makeCurrent(list.children[row] ?? list.lastChild);
    scrollTo((list.children[row]?.offsetTop ?? list.scrollHeight) - list.clientHeight * 0.6);
    const latest = page.messages[Math.max(row - 1, 0)] ?? null;
    if (latest?.id !== state.latest?.id) update({ latest });
  }
  return row;
}

function setLive(live) {
  byId("keep-up").ariaPressed = isLive = live;
  byId("earlier").disabled = !page.links.prev;
  byId("later").disabled = !page.links.next;
}

function search(text) {
  byId("search").value = sought = text;
  setLive(!sought);
  if (sought) setText(byId("message-note"), "Searching…");
  return read(sought ? {} : aroundPlayhead());
}

function turnPage(relation) {
  setLive(false);
  read({ cursor: page.links[relation] });
}

/** The playhead goes there too, unless a play is sending. */
async function goTo(text) {
  const { outline } = state;
  const offset = offsetOf(outline, text, playhead());
  const [first, last] = [0, outline.length].map((it) => momentAt(outline, it));
  if (!(offset <= outline.length)) return toast(`Give a time from ${first} to ${last}.`, "bad");
  byId("search").value = sought = "";
  setLive(false);
  if (!isRunning(livePlay()) && !livePlay()?.follow_clock) await seek(offset);
  bringIntoView(offset);
  if (await read({ offset: Math.max(offset, 0) })) update({ selected: page.messages[0] ?? null });
  byId("toggle").focus();
}

/** After files have changed, a tick stays only on a message that is still shown as it was. */
async function readAgain() {
  const place =
    isLive || !page.messages.length ? aroundPlayhead() : { cursor: page.messages[0].id };
  if (!(await read(place, list.scrollTop))) return;
  const [{ selected }, { messages }] = [state, page];
  const same = (message) => messages.find(({ id }) => id === message.id);
  const edited = (message) => messages.find((it) => it.place === message.place);
  keepPicks(same);
  if (selected) update({ selected: same(selected) ?? edited(selected) ?? null });
  if (state.latest) update({ latest: same(state.latest) ?? edited(state.latest) ?? null });
}

const onEnter = (field, work) =>
  field.addEventListener("keydown", ({ key }) => key === "Enter" && work(field.value.trim()));

onEnter(byId("search"), search);
onEnter(byId("go-to"), (text) => text && goTo(text));
byId("search").oninput = ({ target }) => !target.value && sought && search("");
byId("earlier").onclick = () => turnPage("prev");
byId("later").onclick = () => turnPage("next");
byId("keep-up").onclick = () => (isLive ? setLive(false) : search(""));
list.addEventListener("focusin", () => setLive(false));
list.onscroll = () => {
  // A list that changes its size is scrolled by the browser, and not by the user.
  if (scrolled.size === sizeOfList() && Math.abs(list.scrollTop - scrolled.top) > 1) setLive(false);
};
new ResizeObserver(() => (isLive ? markPlayhead() : scrollTo(list.scrollTop))).observe(list);

watch(
  () => [state.session],
  () => {
    isLive = true;
    byId("search").value = byId("go-to").value = sought = "";
    keepPicks(() => false);
    show(NO_PAGE, "Loading…", 0);
  },
);
watch(
  () => [JSON.stringify(offTopics())],
  () => {
    // At once, and not with the next page: what is no longer shown must not be sent.
    const isOn = ({ topic }) => !offTopics().includes(topic);
    keepPicks(isOn);
    if (state.selected && !isOn(state.selected)) update({ selected: null });
  },
);
watch(
  () => [`${filtered()}`],
  () => {
    keepPicks(() => false);
    if (state.selected) update({ selected: null });
  },
);
watch(
  () => [state.outline, JSON.stringify(offTopics()), `${filtered()}`],
  (outline) => outline?.state === "ready" && readAgain(),
);
watch(
  () => [livePlay() ? livePlay().position : controls(), livePlay()?.id, state.selected],
  keepUp,
);
