// Replays as Prefect flow runs: starting one, and steering those that run.

import { agreesToFlood, asReplay, SPEEDS } from "./actions.js";
import { get, post, request } from "./api.js";
import { byId, cardList, complain, el, isSecond, setText, showPill, span, toast } from "./dom.js";
import { duration, number, speedName, stopwatch } from "./format.js";
import { state, watch } from "./store.js";

const POLL_MS = 2000;
const BLOCKS_EVERY = 10; // polls
const ALARMING_LAG = 1;
const TONES = { Running: "playing", Completed: "playing", Paused: "paused", Cancelled: "" };

let polls = 0;

const hasFailed = (run) => run.is_over && !(run.state in TONES);

function factsOf(run) {
  return [
    `${number(run.sent)}${run.total ? ` of ${number(run.total)}` : ""} sent to ${run.target}`,
    !run.is_over && run.length && `${stopwatch(run.offset)} of ${stopwatch(run.length)}`,
    !run.is_over && run.lag > ALARMING_LAG && `lag ${duration(run.lag)}`,
    run.retries && `${number(run.retries)} ${run.retries === 1 ? "retry" : "retries"}`,
  ];
}

function newCard({ link: { id, url } }) {
  const steer = (control, body) =>
    post(`/runs/${id}/${control}`, body).then(refresh).catch(complain);
  const link = el("a", { target: "_blank", rel: "noreferrer", title: "Open it in Prefect" });
  if (/^https?:\/\//.test(url)) link.href = url;
  const [pill, facts, fault, verdict] = ["pill", "hint", "fault", "verdict"].map((it) => span(it));
  const slider = el("input", { type: "range", step: "any", ariaLabel: "Seek the run" });
  const [pause, speed] = [el("button"), el("select", { ariaLabel: "Speed of the run" })];
  const onclick = () => request("DELETE", `/runs/${id}`).then(refresh).catch(complain);
  slider.onchange = () => steer("seek", { offset: slider.valueAsNumber }).then(() => slider.blur());
  speed.onchange = () => steer("speed", { speed: Number(speed.value) }).then(() => speed.blur());
  const row = (...children) => el("div", { className: "row" }, ...children);
  const buttons = row(pause, speed, el("button", { onclick }, "Cancel"));
  const parts = [el("div", {}, pill, link), facts, fault, verdict, slider, buttons];
  const card = el("div", { className: "card run" }, ...parts);

  function show(run) {
    const isSteerable = run.state === "Running" || run.paused;
    const isBad = hasFailed(run) || run.error;
    showPill(pill, isBad ? "failed" : (TONES[run.state] ?? ""), run.state);
    setText(link, run.link.name);
    setText(facts, factsOf(run).filter(Boolean).join(" · "));
    setText(fault, hasFailed(run) && !run.verified ? run.message : run.error);
    setText(verdict, run.verified?.headline ?? "");
    verdict.classList.toggle("fault", run.verified?.ok === false);
    setText(pause, run.paused ? "Resume" : "Pause");
    pause.onclick = () => steer(run.paused ? "resume" : "pause");
    buttons.hidden = run.is_over;
    pause.disabled = speed.disabled = run.is_over || !isSteerable;
    // Until it has read its scenario, a run has told neither its length nor its speed.
    speed.hidden = !run.length;
    slider.hidden = speed.hidden || speed.disabled;
    if (document.activeElement !== slider)
      Object.assign(slider, { max: run.length, value: run.offset });
    if (document.activeElement === speed) return;
    const option = (value) =>
      el("option", { value, selected: value === run.speed }, speedName(value));
    speed.replaceChildren(...[...new Set([...SPEEDS.filter(Boolean), run.speed])].map(option));
  }
  return { card, show };
}

const showCards = cardList(byId("run-list"), newCard);

async function refresh() {
  const runs = await get("/runs");
  showCards(runs, (run) => run.link.id);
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
      await refresh();
      polls += 1;
    } catch (error) {
      setText(byId("runs-note"), error.message);
    }
  }
  setTimeout(poll, POLL_MS);
}

async function startRun() {
  const { session } = state;
  const choices = { session, target_block: byId("block").value, verify: byId("verify").checked };
  if (!(await agreesToFlood())) return;
  const { name } = await post("/runs", { ...(await asReplay()).options, ...choices });
  toast(`Started the flow run ${name}`);
  await refresh();
}

byId("start-run").onclick = async (click) => {
  if (isSecond(click)) return;
  const button = click.target;
  button.disabled = true;
  await startRun().catch(complain);
  button.disabled = false;
};

watch(
  () => [state.overview?.prefect],
  (hasPrefect) => (byId("runs").hidden = !hasPrefect),
);
poll();
