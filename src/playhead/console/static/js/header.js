// The title, the figures of the play, its target, and notices about either.

import { setTarget } from "./actions.js";
import { adviceOn, chosenNotice, needOf } from "./advice.js";
import { banner, byId, el, longName, setText } from "./dom.js";
import { counted, dateAt, duration, number, spansDays } from "./format.js";
import { isRunning, livePlay, playsOf, shownPlay, state, targetName, watch } from "./store.js";

const ALARMING_LAG = 1;

watch(
  () => [state.outline],
  (outline) => {
    document.title = outline ? `${outline.session} · Playhead` : "Playhead";
    if (!outline) return;
    const { title, session, start, events, topics, length } = outline;
    const facts = [
      title && session,
      start && dateAt(outline, 0) + (spansDays(outline) ? ` to ${dateAt(outline, length)}` : ""),
      counted(events, "event"),
      counted(topics.length, "topic"),
    ];
    setText(byId("title"), (byId("title").title = title || session));
    setText(byId("subtitle"), facts.filter(Boolean).join(" · "));
  },
);

watch(
  () => [shownPlay()],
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
  () => [JSON.stringify(state.overview?.targets ?? {}), targetName(), Boolean(livePlay())],
  (_, chosen, isInUse) => {
    const targets = Object.entries(state.overview?.targets ?? {});
    const [choice, name] = [byId("target"), byId("target-name")];
    choice.replaceChildren(...targets.map(([value, address]) => el("option", { value }, address)));
    choice.value = chosen;
    name.replaceChildren(longName(state.overview?.targets[chosen] ?? ""));
    name.hidden = !(choice.hidden = isInUse || targets.length < 2);
  },
);

byId("target").onchange = (event) => setTarget(event.target.value);

function aboutThePlay(play) {
  if (play?.state === "failed") return ["bad", "Delivery failed.", play.error];
  if (play?.retrying) return ["", "Retrying.", play.error];
  if (play?.stalled > ALARMING_LAG) return ["", "Waiting.", `${play.target} does not answer.`];
  return play?.state === "stopped" && play.error && ["", "Stopped. Its last fault:", play.error];
}

function notices() {
  const { outline, clock, sendError } = state;
  const isStale = outline && livePlay() && livePlay().revision < outline.revision;
  const others = playsOf(state.session).filter((it) => it !== livePlay() && isRunning(it));
  return [
    aboutThePlay(shownPlay()),
    sendError && ["bad", "Send failed.", sendError],
    ...others.map(({ id }) => [
      "",
      `Play ${id} of this scenario is sending too.`,
      "Its controls are under Plays.",
    ]),
    clock?.problem && ["bad", "Clock:", clock.problem],
    isStale && [
      "",
      "Files changed.",
      "This play keeps the data that it began with. Stop it to play the new data.",
    ],
  ].filter(Boolean);
}

watch(
  () => [JSON.stringify(notices())],
  () => byId("notices").replaceChildren(...notices().map((notice) => banner(...notice))),
);

function fileNotices(outline) {
  const { problems, problem_count: count, advice } = outline;
  const more = count - problems.length;
  return [
    chosenNotice(outline),
    advice && banner("", `${advice.file} needs ${needOf(advice)}.`, adviceOn(outline)),
    ...outline.notes.map((note) => banner("", "Note:", note)),
    ...problems.map((problem) => banner("", "Left out:", problem)),
    more && banner("", "Left out:", `${counted(more, "more file")}.`),
  ].filter(Boolean);
}

watch(
  () => [state.outline],
  (outline) => byId("faults").replaceChildren(...(outline?.events ? fileNotices(outline) : [])),
);
