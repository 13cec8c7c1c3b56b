// Play, step, stop, speed, loop and the clocks.

import * as actions from "../actions.js";
import { byId, cardList, el, setText, showPill } from "../dom.js";
import { capitalised, dateAt, spansDays, speedName, stopwatch, timeAt } from "../format.js";
import { controls, isRunning, livePlay, onFrame, shownPlay, state, watch } from "../store.js";

byId("toggle").onclick = actions.toggle;
byId("step").onclick = () => actions.step();
byId("stop").onclick = () => actions.stop();
byId("loop").onclick = () => actions.toggleLoop();
byId("follow").onclick = () => actions.toggleFollow();

watch(
  () => [controls(), shownPlay()],
  ({ state: playing, loop, follow_clock: follows = false, passes }, play) => {
    // Until it is closed, a stopped play may still deliver what it had handed to the target.
    const shown = playing === "stopped" ? "stopping" : (play?.state ?? "ready");
    showPill(byId("state"), shown, capitalised(shown) + (passes ? ` · pass ${passes + 1}` : ""));
    byId("toggle").ariaLabel = isRunning(livePlay()) ? "Pause" : "Play";
    byId("toggle").disabled = follows;
    byId("step").disabled = follows || playing === "ended";
    byId("stop").disabled = !livePlay();
    byId("loop").ariaPressed = loop;
    byId("follow").ariaPressed = follows;
  },
);

const showSpeeds = cardList(byId("speeds"), (speed) => {
  const card = el("button", { onclick: () => actions.setSpeed(speed) }, speedName(speed));
  const show = () => {
    card.ariaPressed = speed === controls().speed;
    card.disabled = Boolean(controls().follow_clock);
  };
  return { card, show };
});

watch(
  () => [controls().speed, controls().follow_clock],
  (current) => {
    const speeds = [...new Set([...actions.SPEEDS, current])];
    showSpeeds(
      speeds.sort((a, b) => (a ?? Infinity) - (b ?? Infinity)),
      String,
    );
  },
);

function clockPill(clock) {
  if (!clock?.source) return ["waiting", "Waiting for the clock"];
  if (clock.silent) return ["failed", `Clock silent for ${stopwatch(clock.age)}`];
  const [elapsed, speed] = [`Clock ${stopwatch(clock.offset)}`, clock.trialTimeSpeed];
  return speed
    ? ["playing", `${elapsed} · ${speedName(speed)}`]
    : ["paused", `${elapsed} · paused`];
}

watch(
  () => [state.clock, controls().follow_clock],
  (clock, follows) => (showPill(byId("clock"), ...clockPill(clock)).hidden = !clock && !follows),
);

onFrame((offset) => {
  const { outline } = state;
  const length = stopwatch(outline.length);
  const day = spansDays(outline) && dateAt(outline, offset);
  setText(byId("now"), timeAt(outline, offset, outline.length < 300 ? 1 : 0));
  const progress = `${stopwatch(offset)} of ${length}`;
  setText(byId("of"), outline.start ? `UTC · ${day || progress}` : `of ${length}`);
});
