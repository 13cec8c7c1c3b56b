// What the buttons and keys do. Until a session has a play, its controls only change a draft.

import { part, post, request } from "./api.js";
import { toast } from "./dom.js";
import { counted } from "./format.js";
import {
  controls,
  draft,
  livePlay,
  offTopics,
  playhead,
  playOf,
  state,
  update,
  updatePlays,
} from "./store.js";

export const SPEEDS = [0.5, 1, 2, 10, 60, 600, null];

let queue = Promise.resolve();

/** Actions run one after another, so that quick presses neither overtake nor start two plays. */
const action =
  (work) =>
  (...values) => {
    const { session } = state;
    const run = () => state.session === session && work(...values);
    return (queue = queue.then(run).catch((error) => toast(error.message, "bad")));
  };

function keep(play) {
  const others = state.plays.filter(({ id }) => id !== play.id);
  updatePlays([...others, play].sort((a, b) => a.id - b.id));
  return play;
}

const steer = async (play, control, body) => keep(await post(`/plays/${play.id}/${control}`, body));

async function forget(play) {
  await request("DELETE", `/plays/${play.id}`);
  update({ plays: state.plays.filter(({ id }) => id !== play.id) });
}

/** The controls as they stand, as options of a replay. */
export function replayOptions() {
  const { speed, loop } = controls();
  return {
    ...(speed === null ? { pace: "asfast" } : { speed }),
    loop,
    exclude_stream: offTopics(),
  };
}

/** The session's play. A new one stands paused where the draft stood. */
async function prepared() {
  if (livePlay()) return livePlay();
  const [{ offset }, over] = [controls(), playOf(state.session)];
  const options = { ...replayOptions(), target: state.target, paused: true };
  const path = `/sessions/${part(state.session)}`;
  update({ isStarting: true });
  try {
    if (over) await forget(over);
    const play = await post(path, options);
    return offset ? await steer(play, "seek", { offset }) : keep(play);
  } finally {
    update({ isStarting: false });
  }
}

const setting = (control, body) => (livePlay() ? steer(livePlay(), control, body) : draft(body));

async function stopPlay() {
  draft({ offset: 0 });
  if (playOf(state.session)) await forget(playOf(state.session));
}

export const stop = action(stopPlay);
export const stopAll = action(() => request("DELETE", "/reset"));
export const step = action(async () => steer(await prepared(), "step"));
export const setSpeed = action((speed) => setting("speed", { speed }));
export const toggleLoop = action(() => setting("loop", { loop: !controls().loop }));
export const seekMessage = action(async (message) => steer(await prepared(), "seek", { message }));

export const toggle = action(async () => {
  if (livePlay()?.state === "playing") return steer(livePlay(), "pause");
  // Playing again begins anew, with the files as they are now.
  if (livePlay()?.state === "ended") await stopPlay();
  return steer(await prepared(), "resume");
});

const within = (offset) => Math.max(0, Math.min(offset, state.outline.length));

export const seek = action((offset) => setting("seek", { offset: within(offset) }));
export const seekBy = action((share) =>
  setting("seek", { offset: within(playhead() + share * state.outline.length) }),
);

export const changeSpeed = action((direction) => {
  const rank = (speed) => (speed ?? Number.MAX_VALUE) * direction;
  const ordered = direction > 0 ? SPEEDS : SPEEDS.toReversed();
  const speed = ordered.find((candidate) => rank(candidate) > rank(controls().speed));
  return speed !== undefined && setting("speed", { speed });
});

export const switchTopic = action((name, isOn) => {
  const others = offTopics().filter((other) => other !== name);
  return setting("topics", { exclude_stream: isOn ? others : [...others, name] });
});

export const toggleFollow = action(async () => {
  const play = await prepared();
  return steer(play, "follow", { follow_clock: !play.follow_clock });
});

/** Resolves to true once the target has them. */
export const send = action(async (ids) => {
  const { sent } = await post("/messages", { ids, target: state.target });
  toast(`Sent ${counted(sent, "message")} to ${state.overview.targets[state.target]}`);
  return true;
});
