// Replays as Prefect flow runs: starting one, and steering those that run.

import { replayOptions, SPEEDS } from "./actions.js";
import { get, post, request } from "./api.js";
import { byId, el, setText, showPill, span, toast } from "./dom.js";
import { number, speedName, stopwatch } from "./format.js";
import { state, watch } from "./store.js";

const POLL_MS = 1500;
const BLOCKS_EVERY = 10; // polls
const TONES = { Running: "playing", Paused: "paused", Failed: "failed", Crashed: "failed" };

const cards = new Map();
let polls = 0;

const complain = (error) => toast(error.message, "bad");

/** Built once and then updated, so that a control is not replaced while it is held. */
function newCard({ id, name, url }) {
  const steer = (control, body) => post(`/runs/${id}/${control}`, body).catch(complain);
  const link = el(
    "a",
    { className: "clip", target: "_blank", rel: "noreferrer", title: `Open ${name} in Prefect` },
    name,
  );
  if (/^https?:\/\//.test(url)) link.href = url;
  const [pill, facts, pause] = [span("pill"), el("p", { className: "hint" }), el("button")];
  const [slider, speed] = [
    el("input", { type: "range", step: "any", ariaLabel: "Seek the run" }),
    el("select", { ariaLabel: "Speed of the run" }),
  ];
  const cancel = el(
    "button",
    { onclick: () => request("DELETE", `/runs/${id}`).catch(complain) },
    "Cancel",
  );
  slider.onchange = () => steer("seek", { offset: slider.valueAsNumber }).then(() => slider.blur());
  speed.onchange = () => steer("speed", { speed: Number(speed.value) }).then(() => speed.blur());
  const row = (...children) => el("div", { className: "row" }, ...children);
  const card = el(
    "div",
    { className: "run" },
    row(link, pill),
    facts,
    slider,
    row(pause, speed, cancel),
  );

  function show(run) {
    const [isRunning, stateName] = [
      run.state === "Running",
      run.paused && !run.is_over ? "Paused" : run.state,
    ];
    const progress = isRunning && `${stopwatch(run.offset)} of ${stopwatch(run.length)}`;
    showPill(pill, TONES[stateName] ?? "", stateName);
    setText(
      facts,
      [`${number(run.sent)} sent`, progress || (TONES[run.state] === "failed" && run.message)]
        .filter(Boolean)
        .join(" · "),
    );
    setText(pause, run.paused ? "Resume" : "Pause");
    pause.onclick = () => steer(run.paused ? "resume" : "pause");
    cancel.parentElement.hidden = run.is_over;
    slider.hidden = pause.disabled = speed.disabled = !isRunning;
    if (document.activeElement !== slider)
      Object.assign(slider, { max: run.length, value: run.offset });
    if (document.activeElement === speed) return;
    const option = (value) =>
      el("option", { value, selected: value === run.speed }, speedName(value));
    speed.replaceChildren(...[...new Set([...SPEEDS.filter(Boolean), run.speed])].map(option));
  }
  return { card, show };
}

function showRuns(runs) {
  const shown = runs.map((run) => {
    if (!cards.has(run.link.id)) cards.set(run.link.id, newCard(run.link));
    cards.get(run.link.id).show(run);
    return cards.get(run.link.id).card;
  });
  const list = byId("run-list");
  if (
    shown.length !== list.children.length ||
    shown.some((card, at) => card !== list.children[at])
  ) {
    list.replaceChildren(...shown);
  }
  setText(byId("runs-note"), runs.length ? "" : "No flow runs yet.");
}

function showBlocks(names) {
  const choice = byId("block");
  if (document.activeElement === choice) return;
  // Until one is chosen, a run goes where it can do no harm.
  const option = (value) =>
    el("option", { value, selected: value === (choice.value || "stdout") }, value || "stdout");
  choice.replaceChildren(...(names.includes("stdout") ? names : ["", ...names]).map(option));
}

async function poll() {
  if (state.overview?.prefect && state.connection === "open" && !document.hidden) {
    try {
      if (polls % BLOCKS_EVERY === 0) showBlocks(await get("/target-blocks"));
      showRuns(await get("/runs"));
      polls += 1;
    } catch (error) {
      setText(byId("runs-note"), error.message);
    }
  }
  setTimeout(poll, POLL_MS);
}

byId("start-run").onclick = async ({ target: button }) => {
  button.disabled = true;
  await post("/runs", {
    ...replayOptions(),
    session: state.session,
    target_block: byId("block").value,
  }).then(({ name }) => toast(`Started the flow run ${name}`), complain);
  button.disabled = false;
};

watch(
  () => [state.overview?.prefect],
  (hasPrefect) => (byId("runs").hidden = !hasPrefect),
);
poll();
