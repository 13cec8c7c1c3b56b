// What the buttons and keys do. Only Play, Step, Send and following a clock send anything.

import { get, part, patch, post, request } from "./api.js";
import { ask, complain, isSecond, toast } from "./dom.js";
import { counted, stopwatch } from "./format.js";
import {
  controls,
  inView,
  isRunning,
  livePlay,
  offTopics,
  playhead,
  state,
  targetName,
  update,
  updatePlays,
  updateSettings,
} from "./store.js";

export const SPEEDS = [0.5, 1, 2, 10, 60, 600, null];

let queue = Promise.resolve();
let stops = 0;
let held = null; // how the play stood when the playhead was grabbed
const mayFlood = new Set(); // the sessions for which Loop at Max was agreed to

/** Steering is done in the order of the presses. Stop skips the queue, and empties it. */
const action =
  (work) =>
  (...values) => {
    const [{ session }, stopsThen] = [state, stops];
    const run = () => state.session === session && stops === stopsThen && work(...values);
    return (queue = queue.then(run).catch((error) => stops === stopsThen && complain(error)));
  };

function keep(play) {
  updatePlays(state.plays.map((known) => (known.id === play.id ? play : known)));
  return play;
}

export const steer = async (play, control, body) =>
  keep(await post(`/plays/${play.id}/${control}`, body));

async function set(changes) {
  const { session } = state;
  updateSettings({ [session]: await patch(`/settings/${part(session)}`, changes) });
}

const setOrSteer = (control, body) => (livePlay() ? steer(livePlay(), control, body) : set(body));

async function end(play) {
  const stopped = await (await request("DELETE", `/plays/${play.id}`)).json();
  updateSettings(await get("/settings"));
  keep(stopped);
}

/** What was queued is dropped, and what is pressed from now on waits for the stop. */
function overtake(stopping) {
  stops += 1;
  queue = stopping.catch(complain);
}

export function stop(play = livePlay()) {
  if (play && play.session !== state.session) end(play).catch(complain);
  else overtake(play ? end(play) : Promise.resolve());
}

export const stopAll = () => overtake(request("DELETE", "/reset"));

/** The session's play. A new one stands paused, as the server's settings say. */
async function prepared() {
  if (livePlay() && livePlay().state !== "stopped") return livePlay();
  const stopsThen = stops;
  const play = await post(`/settings/${part(state.session)}/play`);
  if (stops !== stopsThen) throw await end(play);
  updatePlays([...state.plays.filter(({ id }) => id !== play.id), play]);
  return play;
}

export async function agreesToFlood(changes = {}) {
  const { loop, speed } = { ...controls(), ...changes };
  if (!loop || speed !== null) mayFlood.delete(state.session);
  else if (!mayFlood.has(state.session)) {
    const text = "It sends as fast as the target takes events, until it is stopped.";
    if ((await ask("Loop at Max?", text, "Loop at Max", "Cancel")) === "Cancel") return false;
    mayFlood.add(state.session);
  }
  return true;
}

const setPace = async (control, body) => (await agreesToFlood(body)) && setOrSteer(control, body);

export const setSpeed = action((speed) => setPace("speed", { speed }));
export const toggleLoop = action(() => setPace("loop", { loop: !controls().loop }));
export const setTarget = action((target) => set({ target }));
export const setReading = action((reading) => set({ reading }));
export const step = action(
  async () => livePlay()?.state !== "ended" && steer(await prepared(), "step"),
);

export const toggle = action(async (click) => {
  if (isRunning(livePlay())) return steer(livePlay(), "pause");
  if (isSecond(click) || !(await agreesToFlood())) return;
  // Playing again begins anew, with the files as they are now.
  while (livePlay()?.state === "ended") await end(livePlay());
  return steer(await prepared(), "resume");
});

export const changeSpeed = action((direction) => {
  const rank = (speed) => (speed ?? Number.MAX_VALUE) * direction;
  const ordered = direction > 0 ? SPEEDS : SPEEDS.toReversed();
  const speed = ordered.find((candidate) => rank(candidate) > rank(controls().speed));
  return speed !== undefined && setPace("speed", { speed });
});

export const switchTopic = action((name, isOn) => {
  const others = offTopics().filter((other) => other !== name);
  return setOrSteer("topics", { exclude_stream: isOn ? others : [...others, name] });
});

/** The window, the filter and Prime decide what a play holds, so the next play takes them. */
async function select(changes) {
  if (livePlay()) {
    if (changes.where) await get(`/sessions/${part(state.session)}?${checking(changes.where)}`);
    await end(livePlay());
    toast("Stopped. Play goes on with the new choice.");
  }
  return set(changes);
}

/** A query that is refused if the filter is, so that a slip of the hand stops no play. */
const checking = (where) =>
  new URLSearchParams([["limit", 1], ...where.map((it) => ["where", it])]);

export const setFilter = action((where) => select({ where }));
export const togglePrime = action(() => select({ prime: !controls().prime }));

/** A mark that would pass the other one replaces it. */
function mark(marks) {
  // A window ends before its mark, so one at the very end would lose the last event.
  if (marks.end >= state.outline.length) marks.end = null;
  const { start, end: last } = { ...controls(), ...marks };
  const isEmpty = last !== null && last <= (start ?? 0);
  return select(isEmpty ? { start: null, end: null, ...marks } : marks);
}

export const markWindow = action(mark);
// The playhead is read in its turn, after the seeks that were pressed before.
export const markHere = action((side) => mark({ [side]: playhead() }));

/** A clock that is ahead of the playhead would send all that lies between at once. */
async function follow(play) {
  const clock = await get("/clock");
  if (clock.source && !clock.silent && clock.offset > play.offset + 1 && play.next) {
    const text = `The clock is at ${stopwatch(clock.offset)}, and the playhead at ${stopwatch(play.offset)}. The messages between them can be skipped, or sent at once.`;
    const answer = await ask("The clock is ahead", text, "Skip them", "Send them", "Stay paused");
    if (answer === "Stay paused") return;
    if (answer === "Skip them") await steer(play, "seek", { offset: (await get("/clock")).offset });
  }
  return steer(play, "follow", { follow_clock: true });
}

async function hold(play) {
  if (play.follow_clock) return steer(play, "follow", { follow_clock: false });
  return isRunning(play) ? steer(play, "pause") : play;
}

export const toggleFollow = action(async () => {
  const play = await prepared();
  const paused = await hold(play);
  return play.follow_clock || follow(paused);
});

/** Seeks a play that is held, and lets it go on as it did before. */
async function goOn(before, place) {
  const play = await steer(before, "seek", place);
  if (before.follow_clock) return follow(play);
  return isRunning(before) && steer(play, "resume");
}

const within = (offset) => ({ offset: Math.max(0, Math.min(offset, state.outline.length)) });

async function seekTo(offset) {
  const play = livePlay();
  if (!play?.follow_clock) return setOrSteer("seek", within(offset));
  await hold(play);
  return goOn(play, within(offset));
}

export const seek = action(seekTo);
export const seekBy = action((share) => {
  const [from, to] = inView();
  return seekTo(playhead() + share * (to - from));
});

export const grab = action(() => (held = livePlay()) && hold(held));
export const release = action((offset = playhead()) =>
  held && held.id === livePlay()?.id ? goOn(held, within(offset)) : seekTo(offset),
);

export const playFrom = action(async ({ id, timestampMsec }, click) => {
  const [{ start, end: last }, offset] = [controls(), timestampMsec / 1000];
  if (isSecond(click) || !(await agreesToFlood())) return;
  if (offset < start || offset >= (last ?? Infinity)) await select({ start: null, end: null });
  // A primed play begins its window at the playhead, so it is made anew.
  if (controls().prime && livePlay()) await end(livePlay());
  if (!livePlay()) await set(within(offset));
  if (controls().prime) return steer(await prepared(), "resume");
  const play = await prepared();
  await hold(play);
  return goOn({ ...play, state: "playing" }, { message: id });
});

/** Resolves to true once the target has them. */
export async function send(ids, click) {
  if (state.isSending || isSecond(click)) return false;
  update({ isSending: true, sendError: "" });
  try {
    const target = targetName();
    const { sent } = await post("/messages", { ids, target });
    toast(`Sent ${counted(sent, "message")} to ${state.overview.targets[target]}`);
    update({ sentByHand: new Set([...state.sentByHand, ...ids]) });
    return true;
  } catch (error) {
    update({ sendError: error.message });
    return false;
  } finally {
    update({ isSending: false });
  }
}

/** What is on screen, as a command and as the options of a flow run. */
export const asReplay = () =>
  get(`/settings/${part(state.session)}/replay${livePlay() ? `?play=${livePlay().id}` : ""}`);
