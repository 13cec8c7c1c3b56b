// The title, the figures of the play, its target, and notices about either.

import { banner, byId, el, setText } from "./dom.js";
import { counted, dateAt, duration, number } from "./format.js";
import { livePlay, playOf, state, update, watch } from "./store.js";

const ALARMING_LAG = 1;

watch(
  () => [state.outline],
  (outline) => {
    document.title = outline ? `${outline.session} · Playhead` : "Playhead";
    if (!outline) return;
    const { title, session, start, events, topics } = outline;
    const facts = [
      title && session,
      start && dateAt(outline, 0),
      counted(events, "event"),
      counted(topics.length, "topic"),
    ];
    setText(byId("title"), title || session);
    setText(byId("subtitle"), facts.filter(Boolean).join(" · "));
  },
);

watch(
  () => [playOf(state.session)],
  (play) => {
    setText(byId("sent"), play ? number(play.sent) : "–");
    setText(byId("rate"), play ? `${number(play.rate)}/s` : "–");
    setText(byId("lag"), play ? duration(play.lag) : "–");
    setText(byId("retries"), play ? number(play.retries) : "–");
    byId("lag").classList.toggle("alarm", play?.lag > ALARMING_LAG);
    byId("retries").classList.toggle("alarm", play?.retries > 0);
  },
);

watch(
  () => [JSON.stringify(state.overview?.targets ?? {}), livePlay()?.target],
  (_, inUse) => {
    const targets = Object.entries(state.overview?.targets ?? {});
    const [choice, name] = [byId("target"), byId("target-name")];
    choice.replaceChildren(...targets.map(([value, address]) => el("option", { value }, address)));
    // Messages that are sent by hand go where the play goes.
    choice.value = state.target =
      targets.find(([, address]) => address === inUse)?.[0] ?? state.target;
    name.title = name.textContent = inUse ?? targets[0]?.[1] ?? "";
    name.hidden = !(choice.hidden = Boolean(inUse) || targets.length < 2);
  },
);

byId("target").onchange = (event) => update({ target: event.target.value });

function notices() {
  const [{ outline, clock }, play] = [state, playOf(state.session)];
  const isStale = outline && livePlay() && livePlay().revision < outline.revision;
  return [
    play?.state === "failed" && ["bad", "Delivery failed.", play.error],
    livePlay()?.error && play.lag > ALARMING_LAG && ["", "Retrying.", play.error],
    clock?.problem && ["bad", "Clock:", clock.problem],
    isStale && [
      "",
      "Files changed.",
      "This play keeps the data that it began with. Stop it to play the new data.",
    ],
    ...(outline?.problems ?? []).map((problem) => ["", "Left out:", problem]),
  ].filter(Boolean);
}

watch(
  () => [JSON.stringify(notices())],
  () => byId("notices").replaceChildren(...notices().map((notice) => banner(...notice))),
);
