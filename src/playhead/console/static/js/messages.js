// The messages around the playhead, a page at a time.

import { send } from "./actions.js";
import { part, request } from "./api.js";
import { byId, el, setText, span } from "./dom.js";
import { colourOf, timeAt } from "./format.js";
import { controls, livePlay, offTopics, state, topicNumber, update, watch } from "./store.js";

const PAGE = 150;
const BEHIND = 30; // how many passed messages a page at the playhead begins with
const MARGIN = 15;
const REST_MS = 200;

const list = byId("message-list");
const picked = new Set();
let page = { messages: [], links: {} };
let isLive = true;
let isReading = false;
let turn = 0;

async function read(query) {
  const mine = ++turn;
  isReading = true;
  try {
    const response = await request("GET", `/sessions/${part(state.session)}?${query}`);
    const links = [
      ...(response.headers.get("link") ?? "").matchAll(/<[^?>]*\?([^>]*)>; rel="(\w+)"/g),
    ];
    const messages = await response.json();
    if (mine !== turn) return;
    page = { messages, links: Object.fromEntries(links.map(([, to, relation]) => [relation, to])) };
    show(messages.length ? "" : "Every topic is off.");
  } catch (error) {
    if (mine === turn) setText(byId("message-note"), error.message);
  }
  await new Promise((resolve) => setTimeout(resolve, REST_MS));
  if (mine !== turn) return;
  isReading = false;
  if (isLive && `${query}` !== `${aroundPlayhead()}`) keepUp();
}

function aroundPlayhead() {
  const { next, offset } = controls();
  const place = next ? { cursor: next.id } : { offset: offset + (next === null ? 1 : 0) };
  const query = new URLSearchParams({ ...place, back: BEHIND, limit: PAGE });
  for (const topic of offTopics()) query.append("exclude_stream", topic);
  return query;
}

/** The row of the first message that is still to come. */
function nextRow() {
  const [{ next, offset }, { messages }] = [controls(), page];
  if (next === null) return messages.length;
  // An id's second part sorts by time. Messages of one instant play in the order of their topics.
  const instant = (message) => message.id.split("-")[1];
  const isToCome = next
    ? (it) =>
        it.id === next.id ||
        instant(it) > instant(next) ||
        (instant(it) === instant(next) && it.topic > next.topic)
    : (it) => it.timestampMsec >= Math.floor(offset * 1000);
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
    item.classList.toggle("passed", index < row);
    item.classList.toggle("next", index === row && Boolean(row || !page.links.prev));
    item.classList.toggle("selected", page.messages[index].id === state.selected?.id);
  });
  if (isLive) {
    list.scrollTop = (list.children[row]?.offsetTop ?? list.scrollHeight) - list.clientHeight * 0.6;
    const latest = page.messages[Math.max(row - 1, 0)] ?? null;
    if (latest?.id !== state.latest?.id) update({ latest });
  }
  return row;
}

function item(message) {
  const { id, label, topic, timestampMsec } = message;
  const onchange = ({ target }) => {
    picked[target.checked ? "add" : "delete"](id);
    setLive(false);
  };
  const onclick = () => update({ selected: state.selected?.id === id ? null : message });
  const time = el("time", {}, timeAt(state.outline, timestampMsec / 1000, 3));
  const row = el(
    "li",
    {},
    el("input", {
      type: "checkbox",
      checked: picked.has(id),
      ariaLabel: `Pick ${label}`,
      onchange,
    }),
    el(
      "button",
      { onclick, title: label },
      time,
      span("label clip", label),
      span("topic clip", topic),
    ),
  );
  row.style.setProperty("--topic", colourOf(topicNumber(topic)));
  return row;
}

function show(note) {
  list.replaceChildren(...page.messages.map(item));
  list.scrollTop = 0;
  setText(byId("message-note"), note);
  setLive(isLive);
  markPlayhead();
}

function setLive(live) {
  byId("keep-up").ariaPressed = isLive = live;
  byId("earlier").disabled = !page.links.prev;
  byId("later").disabled = !page.links.next;
  Object.assign(byId("send-picked"), { hidden: !picked.size, textContent: `Send ${picked.size}` });
}

function turnPage(relation) {
  setLive(false);
  read(page.links[relation]);
}

byId("earlier").onclick = () => turnPage("prev");
byId("later").onclick = () => turnPage("next");
byId("keep-up").onclick = () => {
  setLive(!isLive);
  if (isLive) read(aroundPlayhead());
};
byId("send-picked").onclick = async () => {
  if ((await send([...picked])) !== true) return;
  picked.clear();
  for (const box of list.querySelectorAll("input")) box.checked = false;
  setLive(isLive);
};
list.addEventListener("wheel", () => setLive(false), { passive: true });

watch(
  () => [state.session],
  () => {
    [page, isLive] = [{ messages: [], links: {} }, true];
    turn += 1;
    picked.clear();
    show("Loading…");
  },
);
watch(
  () => [state.outline, JSON.stringify(controls().exclude_stream)],
  (outline) => outline?.state === "ready" && read(aroundPlayhead()),
);
watch(
  () => [livePlay() ? livePlay().position : controls(), livePlay()?.id, state.selected],
  keepUp,
);
