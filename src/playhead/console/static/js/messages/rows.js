// The rows of the list of messages, and the ticks that pick some of them for sending.

import { send } from "../actions.js";
import { byId, el, longName, span, styled } from "../dom.js";
import { colourOf, momentAt } from "../format.js";
import { state, topicNumber, update, watch } from "../store.js";

const list = byId("message-list");
const picked = new Map();

/** Tab stops at one row only, and the arrow keys move among them. */
export function makeCurrent(row) {
  for (const control of list.querySelectorAll("[tabindex='0']")) control.tabIndex = -1;
  for (const control of row?.children ?? []) control.tabIndex = 0;
}

export function rowOf(message) {
  const { id, label, topic, timestampMsec, untimed } = message;
  const onchange = ({ target }) => {
    if (target.checked) picked.set(id, message);
    else picked.delete(id);
    showPicks();
  };
  const onclick = () => update({ selected: state.selected?.id === id ? null : message });
  const tick = { type: "checkbox", name: id, ariaLabel: `Pick ${label}`, tabIndex: -1, onchange };
  const row = el(
    "li",
    {},
    el("input", tick),
    el(
      "button",
      { onclick, title: label, tabIndex: -1 },
      el("time", {}, untimed ? "untimed" : momentAt(state.outline, timestampMsec / 1000, 3)),
      span("label clip", label),
      span("mark", ""),
      state.outline.topics.length > 1 && longName(topic, "topic"),
    ),
  );
  return styled(row, { "--topic": colourOf(topicNumber(topic)) });
}

export function showPicks() {
  for (const tick of list.querySelectorAll("input")) {
    tick.checked = picked.has(tick.name);
    tick.parentElement.querySelector(".mark").textContent = state.sentByHand.has(tick.name)
      ? "Sent"
      : "";
  }
  byId("send-picked").hidden = byId("unpick").hidden = !picked.size;
  byId("send-picked").textContent = `Send ${picked.size}`;
  byId("send-picked").ariaDisabled = state.isSending;
}

export function keepPicks(isKept) {
  for (const message of picked.values()) if (!isKept(message)) picked.delete(message.id);
  showPicks();
}

byId("unpick").onclick = () => keepPicks(() => false);
byId("send-picked").onclick = async (click) => {
  const ids = [...picked.keys()];
  if (await send(ids, click)) keepPicks(({ id }) => !ids.includes(id));
};
watch(() => [state.sentByHand, state.isSending], showPicks);

list.onkeydown = (event) => {
  const row = event.target.closest("li");
  const next = { ArrowUp: row?.previousSibling, ArrowDown: row?.nextSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  makeCurrent(next);
  next.querySelector(event.target.localName).focus();
};
