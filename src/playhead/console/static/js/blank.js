// What stands in for a scenario: the loading, empty, locked, broken and disconnected states.

import { adviceOn, chosenNotice, needOf } from "./advice.js";
import { rememberToken, token } from "./api.js";
import { connect } from "./connection.js";
import { banner, byId, el } from "./dom.js";
import { state, watch } from "./store.js";

const logo = () => el("img", { src: "static/icon.svg", alt: "" });
const spinner = () => el("div", { className: "spinner" });
const code = (text) => el("code", {}, text);
const words = (heading, ...text) => [el("h1", {}, heading), el("p", {}, ...text)];
const faults = (problems) => problems.map((problem) => banner("bad", "Fault:", problem));

function tokenForm() {
  const field = el("input", {
    type: "password",
    ariaLabel: "Token",
    autofocus: true,
    required: true,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    rememberToken(field.value);
    connect();
  };
  return el(
    "form",
    { className: "row", onsubmit },
    field,
    el("button", { className: "primary" }, "Unlock"),
  );
}

function content(connection, overview, outline, error) {
  if (connection === "locked") {
    const advice = token()
      ? "That is not the token. Try again."
      : "Enter the token that it was started with.";
    return [logo(), ...words("This console is locked", advice), tokenForm()];
  }
  if (!overview) return [spinner(), el("h1", {}, "Connecting…")];
  if (overview.problem)
    return [...words("No scenarios", code(overview.folder)), ...faults([overview.problem])];
  if (!overview.sessions.length) {
    const where = [
      "Put a recording, or a folder of them, into ",
      code(overview.folder),
      " and it appears here.",
    ];
    return [logo(), ...words("No scenarios yet", ...where)];
  }
  if (!outline && !error)
    return [
      spinner(),
      ...words(`Loading ${state.session}…`, "Every record is read and checked once."),
    ];
  if (outline?.advice && !outline.events) {
    const heading = `${state.session} needs ${needOf(outline.advice)}`;
    return [...words(heading, outline.problems[0].split("\n")[0]), adviceOn(outline)];
  }
  if (!outline || outline.state === "broken") {
    const advice = "Repair its files, and it is read again by itself.";
    return [
      ...words(`${state.session} cannot be read`, advice),
      ...faults(outline?.problems ?? [error]),
    ];
  }
  if (!outline.events) {
    const advice = "Add a message or a record, and it appears here.";
    return [
      logo(),
      ...words(`${state.session} holds no events`, advice),
      ...faults(outline.problems),
    ];
  }
  return null;
}

watch(
  () => [
    state.connection,
    state.overview,
    state.outline,
    state.outlineError,
    state.session,
    token(),
  ],
  (connection, ...rest) => {
    const children = content(connection, ...rest);
    const chosen = connection !== "locked" && state.outline && chosenNotice(state.outline);
    byId("blank").replaceChildren(...(children ? [...children, chosen].filter(Boolean) : []));
    byId("blank").hidden = !children;
    byId("work").hidden = Boolean(children);
    byId("offline").hidden = connection !== "lost";
    document.body.classList.toggle("offline", (byId("work").inert = connection === "lost"));
  },
);
