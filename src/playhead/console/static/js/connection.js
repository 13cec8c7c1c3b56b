// Keeps the store in step with the server, and reconnects for as long as it takes.

import { get, openSocket, part, rememberToken } from "./api.js";
import { state, update, updatePlays } from "./store.js";

const RETRY_MS = 1000;
const LOADING_MS = 400;
const PULSE_MS = 5000;

let overviewTimer;
// Answers may overtake each other, so only that to the latest question counts.
let [overviewTurn, outlineTurn] = [0, 0];
let isOutlineInDoubt = false;
let socket;

export async function connect() {
  try {
    await refreshOverview();
  } catch (error) {
    if (error.status === 401) return update({ connection: "locked" });
    return reconnect();
  }
  socket = openSocket();
  socket.onopen = () => {
    update({ connection: "open", plays: [], clock: null });
    // Files may have changed meanwhile, and another server counts its revisions anew.
    refreshOverview(true).catch(() => {});
  };
  socket.onmessage = ({ data }) => hear(JSON.parse(data));
  socket.onclose = reconnect;
}

function reconnect() {
  if (socket) socket.onclose = socket.onmessage = null;
  socket?.close();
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
  if (message.type === "player") updatePlays(message.plays);
  if (message.type === "clock") update({ clock: message.clock });
}

async function refreshOverview(doubtsOutline = false) {
  const turn = ++overviewTurn;
  isOutlineInDoubt ||= doubtsOutline;
  const overview = await get("/summaries");
  if (turn !== overviewTurn) return;
  const targets = Object.keys(overview.targets);
  update({ overview, target: targets.includes(state.target) ? state.target : targets[0] });
  clearTimeout(overviewTimer);
  if (overview.sessions.some((summary) => summary.state === "loading")) {
    overviewTimer = setTimeout(() => refreshOverview().catch(() => {}), LOADING_MS);
  }
  const wanted = state.session ?? fragment().get("session");
  const summary =
    overview.sessions.find(({ session }) => session === wanted) ?? overview.sessions[0];
  if ((summary?.session ?? null) !== state.session) choose(summary?.session ?? null);
  else if (summary && (isOutlineInDoubt || summary.revision !== state.outline?.revision))
    readOutline();
  isOutlineInDoubt = false;
}

export function choose(session) {
  update({ session, outline: null, outlineError: "", chart: null, selected: null, latest: null });
  history.replaceState(null, "", session === null ? "#" : `#${new URLSearchParams({ session })}`);
  readOutline();
}

async function readOutline() {
  const [turn, path] = [++outlineTurn, `/summaries/${part(state.session)}`];
  if (state.session === null) return;
  try {
    const outline = await get(path);
    if (turn !== outlineTurn) return;
    const sessions = state.overview.sessions.map((it) =>
      it.session === outline.session ? outline : it,
    );
    update({ outline, outlineError: "", overview: { ...state.overview, sessions } });
    const chart = outline.state === "ready" ? await get(`${path}/tracks`) : null;
    if (turn === outlineTurn) update({ chart });
  } catch (error) {
    if (turn === outlineTurn) update({ outlineError: error.message });
  }
}

const fragment = () => new URLSearchParams(location.hash.slice(1));

/** A link may bring the token in its fragment, which no server ever sees. */
export function takeTokenFromLink() {
  const values = fragment();
  if (!values.has("token")) return;
  rememberToken(values.get("token"));
  values.delete("token");
  history.replaceState(null, "", `#${values}`);
}
