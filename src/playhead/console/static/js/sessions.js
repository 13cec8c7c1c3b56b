// The list of scenarios.

import { needOf } from "./advice.js";
import { choose } from "./connection.js";
import { byId, cardList, el, setText, showPill, span } from "./dom.js";
import { capitalised, counted, duration } from "./format.js";
import { playsOf, state, watch } from "./store.js";

const WAITING = { loading: "Loading…", unread: "Large: loads when opened", broken: "" };

let wantsFocus = false;

function faultOf({ state: reading, problem_count: count, advice, events }) {
  if (advice && !events) return `Needs ${needOf(advice)}`;
  if (reading === "broken") return "Cannot be read";
  return count ? `${counted(count, "file")} with a fault` : "";
}

function newCard({ session }) {
  const [facts, pill, fault] = [span("hint clip"), span("pill"), span("fault")];
  const onclick = () => {
    wantsFocus = true;
    choose(session);
    focusPlay();
  };
  const card = el(
    "button",
    { className: "session", onclick },
    el("b", {}, session),
    el("span", { className: "row" }, facts, pill),
    fault,
  );

  function show(summary) {
    const { title, events, length, state: reading } = summary;
    const plays = playsOf(session);
    const playing = (plays.find((play) => play.state === "playing") ?? plays[0])?.state;
    const isOpening = reading === "unread" && session === state.session;
    const lasting = playing ? "" : ` · ${duration(length)}`;
    const size = events ? counted(events, "event") + lasting : "";
    Object.assign(card, { title, ariaCurrent: session === state.session });
    setText(facts, WAITING[isOpening ? "loading" : reading] ?? size);
    setText(fault, faultOf(summary));
    facts.parentElement.hidden = !facts.textContent && !playing;
    showPill(pill, playing, capitalised(playing ?? " ")).hidden = !playing;
  }
  return { card, show };
}

/** So that Space plays a scenario that was just opened. */
function focusPlay() {
  if (!wantsFocus || byId("work").hidden) return;
  wantsFocus = false;
  byId("toggle").focus();
}

const list = byId("sessions");
const showCards = cardList(list, newCard);

/** It scrolls only the list. scrollIntoView would move a narrow page as well. */
function showOpenOne() {
  const card = list.querySelector("[aria-current=true]")?.getBoundingClientRect();
  const frame = list.getBoundingClientRect();
  const beyond = (near, far) =>
    Math.min(card[near] - frame[near], Math.max(card[far] - frame[far], 0));
  if (card) list.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}

watch(
  () => [state.overview, state.session, state.plays.map((play) => play.id + play.state).join()],
  (overview) => showCards(overview?.sessions ?? [], ({ session }) => session),
);
watch(() => [state.outline], focusPlay);
watch(() => [state.session], showOpenOne);
new ResizeObserver(showOpenOne).observe(list);
