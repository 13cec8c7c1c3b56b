// Every play of the server, with controls of its own: also one whose scenario is broken or gone.

import { steer, stop, stopAll } from "./actions.js";
import { choose } from "./connection.js";
import { byId, cardList, complain, el, isSecond, setText, showPill, span } from "./dom.js";
import { capitalised, number } from "./format.js";
import { isLive, isRunning, livePlay, state, watch } from "./store.js";

function newCard({ id, session, target }) {
  const open = el(
    "button",
    {
      className: "link clip",
      title: `${session} to ${target}`,
      onclick: () => choose(session, id),
    },
    `${id} · ${session}`,
  );
  const [pill, facts, fault] = [span("pill"), span("hint clip"), span("fault")];
  const [pause, end] = [el("button"), el("button")];
  const row = (...children) => el("div", { className: "row" }, ...children);
  const card = el(
    "div",
    { className: "card play" },
    row(open, pill),
    row(facts, pause, end),
    fault,
  );

  function label(button, verb) {
    setText(button, verb);
    button.ariaLabel = `${verb} play ${id}`;
  }

  function show(play) {
    const isPlaying = isRunning(play) || play.follow_clock;
    const control = play.follow_clock
      ? ["follow", { follow_clock: false }]
      : [isPlaying ? "pause" : "resume"];
    card.ariaCurrent = play === livePlay();
    open.disabled = !state.overview?.sessions.some((it) => it.session === session);
    showPill(pill, play.state, capitalised(play.state));
    setText(facts, `${number(play.sent)} sent`);
    setText(fault, play.state === "failed" ? play.error : "");
    label(pause, isPlaying ? "Pause" : "Resume");
    label(end, isLive(play) ? "Stop" : "Dismiss");
    pause.hidden = !isLive(play) || play.state === "ended";
    pause.onclick = (click) =>
      (isPlaying || !isSecond(click)) && steer(play, ...control).catch(complain);
    end.onclick = () => stop(play);
  }
  return { card, show };
}

const showCards = cardList(byId("play-list"), newCard);

watch(
  () => [state.plays, state.overview, livePlay(), state.isSending, state.clock?.source],
  (plays, _, __, isSending, hasClock) => {
    const listed = plays.filter((play) => play.state !== "stopped");
    showCards(listed, ({ id, session }) => `${id} ${session}`);
    byId("plays").hidden = !listed.length;
    byId("reset").hidden = !(listed.length || isSending || hasClock);
  },
);

byId("reset").onclick = stopAll;
