// For a file that cannot be read without a setting: its first records, and the ways on.

import { setReading } from "./actions.js";
import { el } from "./dom.js";
import { settings } from "./store.js";

const block = (text) => el("pre", { tabIndex: 0 }, text);
const whereTo = (manifest) => el("p", { className: "hint" }, `These lines go into ${manifest}.`);

export const needOf = ({ choices: [{ option }] }) =>
  option === "time_field" ? "a time field" : "a setting";

export function adviceOn({ advice, events, manifest }) {
  const { file, records, choices } = advice;
  const choice = ({ option, value, lines }) => {
    const onclick = () => setReading({ ...settings().reading, [option]: value });
    // What is chosen here holds for every file, so it is offered only where none can be read.
    const use = value && !events && el("button", { className: "primary", onclick }, `Use ${value}`);
    return el("div", { className: "row" }, block(lines), use);
  };
  return el(
    "div",
    { className: "advice" },
    records.length && el("h2", {}, `The first records of ${file}`),
    records.length && block(records.join("\n\n")),
    el("h2", {}, "Lines for scenario.yaml"),
    ...choices.map(choice),
    whereTo(manifest),
  );
}

export function chosenNotice({ chosen_lines: lines, manifest }) {
  const undo = el("button", { className: "link", onclick: () => setReading({}) }, "Undo");
  const setting = el("code", {}, lines.split("\n").at(-1).trim());
  const summary = el("summary", {}, setting, " holds in this console only. How to keep it");
  const how = el("div", { className: "advice" }, block(lines), whereTo(manifest));
  return lines && el("div", { className: "banner row" }, el("details", {}, summary, how), undo);
}
