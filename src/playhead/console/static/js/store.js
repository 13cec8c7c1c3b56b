// What the server has told, and what this tab is looking at. Views watch the parts that they show.

export const state = {
  connection: "connecting", // or open, lost, locked
  overview: null,
  outline: null,
  outlineError: "",
  chart: null,
  plays: [],
  playsAt: 0,
  settings: {}, // per session, how its next play begins and how its last one ended
  clock: null,

  session: null,
  playId: null, // the play that was chosen, where a session has several
  zoomed: null, // the first and last offset of the timeline, unless all of it is shown
  dragged: null, // the offset under the pointer, while the playhead is held
  selected: null, // the message whose payload is shown
  latest: null, // the message that the playhead passed last
  isSending: false,
  sendError: "",
  sentByHand: new Set(),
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

export const isLive = (play) => !play.closed;
export const isRunning = (play) => ["playing", "connecting"].includes(play?.state);
export const playsOf = (session) =>
  state.plays.filter((play) => play.session === session && isLive(play));

/** The play that the player's controls steer. */
export function livePlay() {
  const plays = playsOf(state.session);
  const chosen = plays.find(({ id }) => id === state.playId);
  return chosen ?? plays.find((play) => play.state !== "ended") ?? plays.at(-1) ?? null;
}

const BEFORE_CONNECTING = { offset: 0, speed: 1, exclude_stream: [], where: [] };

export const settings = () =>
  (Object.hasOwn(state.settings, state.session) && state.settings[state.session]) ||
  state.overview?.default_settings ||
  BEFORE_CONNECTING;
export const controls = () => livePlay() ?? settings();
export const shownPlay = () => livePlay() ?? settings().last;
export const targetName = () => livePlay()?.target_name ?? settings().target;

/** The topics that are off, or that the play does not hold. */
export function offTopics() {
  const { exclude_stream: off, stream: only = [] } = controls();
  const isOff = (name) => off.includes(name) || (only.length > 0 && !only.includes(name));
  return (state.outline?.topics ?? []).map(({ name }) => name).filter(isOff);
}

export const topicNumber = (name) =>
  state.outline?.topics.findIndex((topic) => topic.name === name) ?? -1;

/** A query for the events that pass the filter. */
export function filtered(values = {}) {
  const query = new URLSearchParams(values);
  for (const condition of controls().where) query.append("where", condition);
  return query;
}

export const inView = () => state.zoomed ?? [0, state.outline?.length ?? 0];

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

// Answers and the websocket may overtake each other, so of two states the later one is kept.
const later = (heard, known) => (known?.as_of > heard.as_of ? known : heard);

export function updatePlays(heard) {
  const known = (play) => state.plays.find(({ id }) => id === play.id);
  update({ plays: heard.map((play) => later(play, known(play))), playsAt: performance.now() });
}

export function updateSettings(heard) {
  const kept = Object.entries(heard).map(([name, it]) => [name, later(it, state.settings[name])]);
  update({ settings: { ...state.settings, ...Object.fromEntries(kept) } });
}
