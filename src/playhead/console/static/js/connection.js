// Keeps the store in step with the server, and reconnects for as long as it takes.

import { get, latestOnly, openSocket, part, rememberToken } from "./api.js";
import { state, update, updatePlays, updateSettings } from "./store.js";

const RETRY_MS = 1000;
const LOADING_MS = 400;
const PULSE_MS = 5000;

const getOutline = latestOnly();
let overviewTimer;
let overviewTurn = 0;
let isOutlineInDoubt = false;
let socket;

export async function connect() {
  try {
    update({ settings: await get("/settings") });
    await refreshOverview();
  } catch (error) {
    if (error.status === 401) return update({ connection: "locked" });
    return reconnect();
  }
  hangUp();
  socket = openSocket();
  socket.onopen = () => {
    update({ connection: "open", plays: [], clock: null });
    // Files may have changed meanwhile, and another server counts its revisions anew.
    refreshOverview(true).catch(() => {});
  };
  socket.onmessage = ({ data }) => hear(JSON.parse(data));
  socket.onclose = reconnect;
}

function hangUp() {
  if (socket) socket.onclose = socket.onmessage = null;
  socket?.close();
}

function reconnect() {
  hangUp();
  clearTimeout(overviewTimer);
  update({ connection: "lost" });
  setTimeout(connect, RETRY_MS);
}

// A socket whose network is gone stays open for minutes.
setInterval(() => {
  if (state.connection !== "open") return;
  const silence = setTimeout(() => state.connection === "open" && reconnect(), PULSE_MS);
  get("/clock").then(
    () => clearTimeout(silence),
    () => {},
  );
}, PULSE_MS);

function hear(message) {
  if (message.type === "session_update") refreshOverview().catch(() => {});
  if (message.type === "settings") updateSettings(message.settings);
  if (message.type === "player") updatePlays(message.plays);
  if (message.type === "clock") update({ clock: message.clock });
}

async function refreshOverview(doubtsOutline = false) {
  const turn = ++overviewTurn;
  isOutlineInDoubt ||= doubtsOutline;
  const overview = await get("/summaries");
  if (turn !== overviewTurn) return;
  update({ overview });
  clearTimeout(overviewTimer);
  if (overview.sessions.some((summary) => summary.state === "loading")) {
    overviewTimer = setTimeout(() => refreshOverview().catch(() => {}), LOADING_MS);
  }
  // A link may name a scenario that has only now appeared.
  const named = (wanted) => overview.sessions.find(({ session }) => session === wanted);
  const summary = named(fragment().get("session")) ?? named(state.session) ?? overview.sessions[0];
  if ((summary?.session ?? null) !== state.session) choose(summary?.session ?? null);
  else if (summary && (isOutlineInDoubt || summary.revision !== state.outline?.revision))
    readOutline();
  isOutlineInDoubt = false;
}

export function choose(session, playId = null) {
  history.replaceState(null, "", session === null ? "#" : `#${new URLSearchParams({ session })}`);
  if (session === state.session) return update({ playId });
  const nothingYet = { outline: null, outlineError: "", chart: null, selected: null, latest: null };
  update({ session, playId, zoomed: null, ...nothingYet });
  readOutline();
}

async function readOutline() {
  if (state.session === null) return;
  try {
    const outline = await getOutline(`/summaries/${part(state.session)}`);
    if (outline.session !== state.session) return;
    const sessions = state.overview.sessions.map((it) =>
      it.session === outline.session ? outline : it,
    );
    update({ outline, outlineError: "", overview: { ...state.overview, sessions } });
  } catch (error) {
    update({ outlineError: error.message });
  }
}

const fragment = () => new URLSearchParams(location.hash.slice(1));

/** A link may bring the token in its fragment, which no server ever sees. */
export function takeTokenFromLink() {
  // A token holds no space, so a + in it is itself.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token === null) return false;
  rememberToken(token);
  const rest = fragment();
  rest.delete("token");
  history.replaceState(null, "", `#${rest}`);
  return true;
}

addEventListener("hashchange", () => {
  const wanted = fragment().get("session");
  if (takeTokenFromLink()) connect();
  else if (state.overview?.sessions.some(({ session }) => session === wanted)) choose(wanted);
});
