// Small pieces that several views share.

import { h } from "./dom.js";

const TONES = {
  good: ["running", "supported", "passed", "accepted", "completed"],
  warn: ["paused", "stopped", "dead", "refuted", "inconclusive", "aborted", "trialing"],
  bad: ["failed", "damaged", "error", "rejected", "failed-to-qualify"],
};

/** The words carry the meaning, and the tone only repeats it. */
export function badge(text, tone = Object.keys(TONES).find((each) => TONES[each].includes(text))) {
  return h("span.badge", { class: tone }, text);
}

export function panel(title, ...rest) {
  return h("section.panel", { "aria-label": title }, h("h2", title), rest);
}

/** Columns are headings, or `numeric(heading)`. A row is a list of cells. */
export function table(columns, rows) {
  const align = (n) => ({ class: columns[n].numeric ? "numeric" : null });
  const heads = columns.map((each, n) =>
    h("th", { scope: "col", ...align(n) }, each.numeric ?? each),
  );
  const line = (row) =>
    h(
      "tr",
      row.map((cell, n) => h("td", align(n), cell)),
    );
  return h("div.scroll", h("table", h("thead", h("tr", heads)), h("tbody", rows.map(line))));
}

export const numeric = (heading) => ({ numeric: heading });

/** Names and values. One with no value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function findingList(findings) {
  const item = ({ path, line, message, hint }) =>
    h(
      "li",
      h("code", path, line && `:${line}`),
      " ",
      message,
      hint && h("span.quiet", ` (${hint})`),
    );
  return findings.length > 0 && h("ul.findings", findings.map(item));
}

/** A labelled `select`. Choices are [value, text]. */
export function choice(label, choices, value, onchange) {
  const options = choices.map(([each, text]) =>
    h("option", { value: each, selected: each === value }, text),
  );
  const select = h(
    "select",
    { "data-key": label, onchange: () => onchange(select.value) },
    options,
  );
  return h("label.field", h("span", label), select);
}

/** Opens a modal dialog. Returns it, with a signal that aborts when it closes. */
export function openDialog(title, kind = "") {
  const closed = new AbortController();
  const close = h("button", { onclick: () => dialog.close() }, "Close");
  const body = h("div.dialog-body");
  const dialog = h(
    "dialog",
    { class: kind, "aria-label": title },
    h("header", h("h2", title), close),
    body,
  );
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, body, signal: closed.signal };
}

/** Makes the buttons in an element one stop for Tab, with the arrow keys moving among them. */
export function roving(element) {
  const buttons = [...element.querySelectorAll("button")];
  const current = buttons.find((each) => each.ariaPressed === "true") ?? buttons[0];
  for (const each of buttons) each.tabIndex = each === current ? 0 : -1;
  element.addEventListener("focusin", ({ target }) => {
    if (buttons.includes(target))
      for (const each of buttons) each.tabIndex = each === target ? 0 : -1;
  });
  element.addEventListener("keydown", (event) => {
    const at = buttons.indexOf(event.target);
    const moves = {
      ArrowLeft: () => buttons[at - 1],
      ArrowRight: () => buttons[at + 1],
      ArrowUp: () => nearest(event.target, buttons, -1),
      ArrowDown: () => nearest(event.target, buttons, 1),
      Home: () => buttons[0],
      End: () => buttons.at(-1),
    };
    if (at < 0 || !moves[event.key]) return;
    event.preventDefault();
    moves[event.key]()?.focus();
  });
  return element;
}

function nearest(from, buttons, direction) {
  const here = from.getBoundingClientRect();
  const ahead = buttons
    .map((button) => ({ button, box: button.getBoundingClientRect() }))
    .filter(({ box }) => (box.top - here.top) * direction > here.height / 2);
  const distance = ({ box }) =>
    1000 * Math.abs(box.top - here.top) + Math.abs(box.left - here.left);
  return ahead.sort((a, b) => distance(a) - distance(b))[0]?.button;
}
