// Small helpers for the document and the keyboard.

export const $ = (selector, within = document) => within.querySelector(selector);
export const clone = (id) => $(id).content.firstElementChild.cloneNode(true);
export const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const problems = new Map();

// Each topic's problem stays in view until that topic clears it, with an empty text.
export function complain(topic, text) {
  problems.set(topic, text);
  const all = [...problems.values()].filter(Boolean).join("\n");
  if ($("#problem").textContent !== all) $("#problem").textContent = all;
  $("#problem").hidden = !all;
}

let turn = Promise.resolve();

// Actions that change an answer or the place run one at a time, however fast the keys come.
export function inTurn(action) {
  turn = turn.then(action).catch(reportError);
}

// Digits go by their place, since some layouts need Shift for them. So do the letters of a layout
// that is not Latin.
function nameOf({ code, key }) {
  const byPlace = /^Digit\d$/.test(code) || (/^Key[A-Z]$/.test(code) && /[^\0-\x7f]/.test(key));
  return (byPlace ? code.at(-1) : key).toLowerCase();
}

// `actionFor` gives what a key does now, if anything. Fields and buttons keep their own keys,
// but Space is for playing, so it never gives an answer.
export function onKeys(actionFor) {
  // A clicked button would keep the focus, and take the next Enter or Space for itself.
  addEventListener("click", ({ detail }) => detail && document.activeElement.closest("button")?.blur());
  addEventListener("keydown", (event) => {
    const key = nameOf(event);
    const pressesButton = (key === "enter" && event.target.matches("button")) || (key === " " && event.target.matches("button:not(.answer)"));
    if (pressesButton || event.target.matches("input, textarea")) return;
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionFor(key);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}
