// What a play holds: its filter, its window and Prime. And the command that would play the same.

import { asReplay, markHere, markWindow, setFilter, togglePrime } from "../actions.js";
import { ask, byId, complain, el, setText } from "../dom.js";
import { momentAt } from "../format.js";
import { controls, state, watch } from "../store.js";

const SEPARATOR = "; ";
const field = byId("where");

const showFilter = () => (field.value = controls().where.join(SEPARATOR));

byId("filter").onsubmit = async (event) => {
  event.preventDefault();
  const where = field.value.split(SEPARATOR.trim()).map((condition) => condition.trim());
  await setFilter(where.filter(Boolean));
  if (where.filter(Boolean).join() === controls().where.join()) byId("toggle").focus();
};
// A filter that was typed but not applied must not look as if it held.
field.onblur = showFilter;
watch(() => [controls().where.join(SEPARATOR)], showFilter);

byId("prime").onclick = () => togglePrime();
byId("mark-start").onclick = () => markHere("start");
byId("mark-end").onclick = () => markHere("end");
byId("unmark").onclick = () => markWindow({ start: null, end: null });

watch(
  () => [state.outline, controls().start ?? null, controls().end ?? null, controls().prime],
  (outline, start, end, prime) => {
    const mark = (word, offset) =>
      offset === null ? word : `${word} ${momentAt(outline, offset)}`;
    if (!outline?.events) return;
    setText(byId("mark-start"), mark("From", start));
    setText(byId("mark-end"), mark("Until", end));
    byId("mark-start").ariaPressed = start !== null;
    byId("mark-end").ariaPressed = end !== null;
    byId("unmark").disabled = start === null && end === null;
    byId("prime").ariaPressed = prime;
  },
);

async function showCommand() {
  const { command, secrets } = await asReplay();
  // A page that is reached over plain HTTP has no clipboard.
  const isCopied = await navigator.clipboard?.writeText(command).then(
    () => true,
    () => false,
  );
  const note =
    secrets.length && `It holds no secret. Set ${secrets.join(" and ")} where you run it.`;
  // So that no line is broken at the dashes of a flag.
  const words = command.split(/( )/).map((word) => (word === " " ? word : el("span", {}, word)));
  const text = el("span", {}, el("pre", { id: "command" }, ...words), note);
  await ask(isCopied ? "Copied" : "Copy this command", text, "Close");
}

byId("copy-command").onclick = () => showCommand().catch(complain);
