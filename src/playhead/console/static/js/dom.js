// Building the page. Strings only ever become text nodes, so no label or payload can be markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const span = (className, text) => el("span", { className }, text);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showPill(pill, state, text) {
  pill.dataset.state = state;
  setText(pill, text);
  return pill;
}

export const banner = (tone, lead, text) =>
  el("div", { className: `banner ${tone}` }, el("b", {}, `${lead} `), text);

let toastTimer;

export function toast(text, tone = "") {
  Object.assign(byId("toast"), { textContent: text, className: tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), tone ? 8000 : 2500);
}
