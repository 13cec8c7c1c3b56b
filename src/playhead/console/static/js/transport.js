// Play, step, stop, speed, loop and the clocks.

import * as actions from "./actions.js";
import { byId, el, setText, showPill } from "./dom.js";
import { capitalised, dateAt, speedName, stopwatch, timeAt } from "./format.js";
import { controls, onFrame, playOf, state, watch } from "./store.js";

const DAY = 86400;

byId("toggle").onclick = () => actions.toggle();
byId("step").onclick = () => actions.step();
byId("stop").onclick = () => actions.stop();
byId("loop").onclick = () => actions.toggleLoop();
byId("follow").onclick = () => actions.toggleFollow();

watch(
  () => [controls(), playOf(state.session), state.isStarting],
  ({ state: playing, loop, follow_clock: follows, passes }, play, isStarting) => {
    const shown = isStarting ? "connecting" : (play?.state ?? "ready");
    showPill(byId("state"), shown, capitalised(shown) + (passes ? ` · pass ${passes + 1}` : ""));
    byId("toggle").ariaLabel = playing === "playing" ? "Pause" : "Play";
    byId("toggle").disabled = byId("step").disabled = follows;
    byId("stop").disabled = !play;
    byId("loop").ariaPressed = loop;
    byId("follow").ariaPressed = follows;
  },
);

watch(
  () => [controls().speed, controls().follow_clock],
  (current, disabled) => {
    const speeds = [...new Set([...actions.SPEEDS, current])].sort(
      (a, b) => (a ?? Infinity) - (b ?? Infinity),
    );
    const button = (speed) =>
      el(
        "button",
        { disabled, ariaPressed: speed === current, onclick: () => actions.setSpeed(speed) },
        speedName(speed),
      );
    byId("speeds").replaceChildren(...speeds.map(button));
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
  const day = outline.start && outline.length > DAY / 2 ? ` ${dateAt(outline, offset)}` : "";
  setText(byId("now"), timeAt(outline, offset, outline.length < 300 ? 1 : 0));
  setText(
    byId("of"),
    outline.start ? `UTC${day} · ${stopwatch(offset)} of ${length}` : `of ${length}`,
  );
});
