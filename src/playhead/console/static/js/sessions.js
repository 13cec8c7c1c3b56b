// The list of scenarios.

import { stopAll } from "./actions.js";
import { choose } from "./connection.js";
import { byId, el, showPill, span } from "./dom.js";
import { capitalised, counted, duration } from "./format.js";
import { playOf, state, watch } from "./store.js";

const WAITING = { loading: "Loading…", unread: "Large: loads when opened", broken: "" };

function entry({ session, title, events, length, problems, state: reading }) {
  const playing = playOf(session)?.state;
  const isOpening = reading === "unread" && session === state.session;
  const facts =
    WAITING[isOpening ? "loading" : reading] ?? `${counted(events, "event")} · ${duration(length)}`;
  const fault =
    reading === "broken" ? "Cannot be read" : `${counted(problems.length, "file")} with a fault`;
  return el(
    "button",
    {
      className: "session",
      title,
      ariaCurrent: session === state.session,
      onclick: () => choose(session),
    },
    el("b", {}, session),
    facts &&
      el(
        "span",
        { className: "row" },
        span("hint", facts),
        playing && showPill(span("pill"), playing, capitalised(playing)),
      ),
    problems.length && span("fault", fault),
  );
}

watch(
  () => [state.overview, state.session, state.plays.map((play) => play.id + play.state).join()],
  (overview) => {
    const list = byId("sessions");
    const focused = [...list.children].indexOf(document.activeElement);
    list.replaceChildren(...(overview?.sessions ?? []).map(entry));
    list.children[focused]?.focus();
    byId("reset").hidden = !state.plays.length;
  },
);

byId("reset").onclick = () => stopAll();
