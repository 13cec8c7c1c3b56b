// The payload of the selected message, or else of the one that the playhead passed last.

import { playFrom, send } from "../actions.js";
import { request } from "../api.js";
import { byId, el, setText, span } from "../dom.js";
import { state, watch } from "../store.js";

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const MOST_TOKENS = 20_000;
const MOST_CHARACTERS = 200_000;
const DEPTHS = { "{": 1, "[": 1, "}": -1, "]": -1 };
const REST_MS = 250;

const wanted = () => state.selected ?? state.latest;
let shown = null;
let isReading = false;

/** Taken from the text, not from JSON.parse, which would round large numbers. */
function valueTokens(message) {
  const tokens = message.match(TOKENS);
  let depth = 0;
  const start = tokens.findIndex(
    (token, at) =>
      (depth += DEPTHS[token] ?? 0) === 1 && token === '"value"' && tokens[at + 1] === ":",
  );
  return tokens.slice(start + 2, -1);
}

function* laidOut(tokens) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  for (const [at, token] of tokens.entries()) {
    depth += DEPTHS[token] ?? 0;
    if (DEPTHS[token] > 0) yield DEPTHS[tokens[at + 1]] < 0 ? token : token + newLine();
    else if (DEPTHS[token] < 0) yield DEPTHS[tokens[at - 1]] > 0 ? token : newLine() + token;
    else if (token === ",") yield token + newLine();
    else if (token === ":") yield ": ";
    else
      yield span(
        tokens[at + 1] === ":" ? "field" : token[0] === '"' ? "text" : "literal",
        token.slice(0, MOST_CHARACTERS),
      );
  }
}

function pretty(message) {
  const tokens = valueTokens(message);
  const isText = tokens.length === 1 && tokens[0][0] === '"';
  const nodes = isText
    ? [span("text", JSON.parse(tokens[0]).slice(0, MOST_CHARACTERS))]
    : [...laidOut(tokens.slice(0, MOST_TOKENS))];
  const isCut =
    tokens.length > MOST_TOKENS || tokens.some((token) => token.length > MOST_CHARACTERS);
  return isCut ? [...nodes, "\n… Only its beginning is shown. It is sent whole."] : nodes;
}

/** A value that is not text, such as a key that is an object, is shown as its JSON. */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function envelope({ key, headers, place }) {
  const row = (name, text, className = "") => [el("dt", { className }, name), el("dd", {}, text)];
  return [
    ...row("From", place),
    ...(key === null ? [] : row("Key", asText(key))),
    ...headers.flatMap(([name, value]) => row(name, asText(value), "field")),
  ];
}

function display(message, nodes) {
  shown = message;
  setText(byId("payload-title"), message?.label ?? "Payload");
  byId("envelope").replaceChildren(...(message ? envelope(message) : []));
  byId("payload-text").replaceChildren(...nodes);
  // During a play the latest message changes under the pointer, so only a chosen one is offered.
  byId("seek-here").hidden = byId("send-one").hidden =
    !message || message.id !== state.selected?.id;
}

async function show() {
  if (!wanted()) return display(null, ["Choose a message to see its payload."]);
  if (isReading) return;
  isReading = true;
  const [message, { selected }] = [wanted(), state];
  const text = request("GET", `/messages/${message.id}`).then((it) => it.text());
  display(message, await text.then(pretty, (error) => [error.message]));
  if (!state.selected) await new Promise((resolve) => setTimeout(resolve, REST_MS));
  isReading = false;
  if (wanted()?.id !== message.id || state.selected !== selected) show();
}

watch(() => [wanted()?.id, state.selected], show);
watch(
  () => [state.isSending],
  (isSending) => (byId("send-one").ariaDisabled = isSending),
);
byId("seek-here").onclick = (click) => playFrom(shown, click);
byId("send-one").onclick = (click) => send([shown.id], click);
