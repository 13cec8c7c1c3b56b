// All that the page knows. Views watch the parts that they show.

export const state = {
  connection: "connecting", // or open, lost, locked
  overview: null,
  session: null,
  outline: null,
  outlineError: "",
  chart: null,
  plays: [],
  playsAt: 0,
  clock: null,
  target: "",
  drafts: new Map(), // per session, the controls as they stand while it has no play
  dragged: null, // the offset under the pointer, while the playhead is held
  isStarting: false,
  selected: null, // the message whose payload is shown
  latest: null, // the message that the playhead passed last
};

const DRAFT = {
  state: "ready",
  offset: 0,
  speed: 1,
  loop: false,
  follow_clock: false,
  exclude_stream: [],
};
// The server tells its state ten times a second. In between, the playhead moves on by itself.
const COAST_SECONDS = 0.25;
const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

/** Calls `show` with the values that `pick` returns: now, and whenever one of them changes. */
export function watch(pick, show) {
  let before = null;
  const watcher = () => {
    const values = pick();
    if (before && values.every((value, index) => value === before[index])) return;
    before = values;
    show(...values);
  };
  watchers.push(watcher);
  watcher();
}

export const playOf = (session) => state.plays.findLast((play) => play.session === session);

/** The session's play, if it can still be steered. */
export function livePlay() {
  const play = playOf(state.session);
  return play && !["failed", "stopped"].includes(play.state) ? play : null;
}

export const controls = () => livePlay() ?? state.drafts.get(state.session) ?? DRAFT;

export function draft(changes) {
  const { offset, speed, loop, exclude_stream } = controls();
  state.drafts.set(state.session, { ...DRAFT, offset, speed, loop, exclude_stream, ...changes });
  update({});
}

/** The topics that are off and still exist. */
export const offTopics = () => controls().exclude_stream.filter((name) => topicNumber(name) >= 0);
export const topicNumber = (name) =>
  state.outline?.topics.findIndex((topic) => topic.name === name) ?? -1;

export function playhead() {
  const { offset, speed, state: playing } = controls();
  const since = Math.min((performance.now() - state.playsAt) / 1000, COAST_SECONDS);
  const coasted = playing === "playing" ? since * (speed ?? 0) : 0;
  return Math.min(state.dragged ?? offset + coasted, state.outline?.length ?? 0);
}

/** Calls `draw` on every frame while a session is shown. It skips what has not changed itself. */
export function onFrame(draw) {
  requestAnimationFrame(function frame() {
    requestAnimationFrame(frame);
    if (state.outline?.state === "ready") draw(playhead());
  });
}

/** Answers and the websocket may overtake each other, so each play keeps its later state. */
export function updatePlays(heard) {
  const later = (play) =>
    state.plays.find(({ id, as_of }) => id === play.id && as_of > play.as_of) ?? play;
  update({ plays: heard.map(later), playsAt: performance.now() });
}
