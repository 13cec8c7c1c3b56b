// Building the page. Strings only ever become text nodes, so no label or payload can be markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const span = (className, text) => el("span", { className }, text);

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

const TAIL = 10;

/** A name that is cut in the middle, since long names mostly differ at their ends. */
export function longName(name, className = "") {
  const letters = [...name];
  const [head, tail] = [letters.slice(0, -TAIL).join(""), letters.slice(-TAIL).join("")];
  const properties = { className: `name ${className}`, title: name };
  return el("span", properties, head && span("clip", head), span("", tail));
}

/** Keeps one card for each id, so that no control is replaced while it is held or focused. */
export function cardList(list, newCard) {
  let cards = new Map();
  return (items, idOf) => {
    cards = new Map(items.map((it) => [idOf(it), cards.get(idOf(it)) ?? newCard(it)]));
    for (const item of items) cards.get(idOf(item)).show(item);
    const shown = [...cards.values()].map(({ card }) => card);
    for (const card of [...list.children]) if (!shown.includes(card)) card.remove();
    shown.forEach((card, at) => {
      if (card !== list.children[at]) list.insertBefore(card, list.children[at] ?? null);
    });
  };
}

/** The second click of a double click asks for nothing more to be sent. */
export const isSecond = (click) => click?.detail > 1;

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showPill(pill, state, text) {
  pill.dataset.state = state;
  setText(pill, text);
  return pill;
}

export const banner = (tone, lead, ...text) =>
  el("div", { className: `banner ${tone}` }, el("b", {}, `${lead} `), ...text);

let toastTimer;

export function toast(text, tone = "") {
  Object.assign(byId("toast"), { textContent: text, className: tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), tone ? 8000 : 2500);
}

export const complain = (error) => toast(error.message, "bad");

/** Resolves to the answer that was chosen. The last is the harmless one, which Escape gives. */
export function ask(heading, text, ...answers) {
  const button = (value) => el("button", { value, autofocus: value === answers.at(-1) }, value);
  const form = el("form", { method: "dialog", className: "row" }, ...answers.map(button));
  const dialog = el(
    "dialog",
    { ariaLabel: heading },
    el("h1", {}, heading),
    el("p", {}, text),
    form,
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue || answers.at(-1));
    };
  });
}
