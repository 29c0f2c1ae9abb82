// Which rows the list shows. The choices live in the address.

import { h } from "../common/dom.js";
import { choice } from "../common/parts.js";
import { isCall, isFault, isHuman } from "./trace.js";

const KINDS = new Map([
  ["", { name: "Everything", fits: () => true }],
  ["calls", { name: "Model calls", fits: isCall }],
  ["faults", { name: "Errors", fits: isFault }],
  ["milestones", { name: "Milestones", fits: ({ type }) => type === "milestone" }],
  ["human", { name: "By a human", fits: isHuman }],
  ["loads", { name: "Saves and loads", fits: ({ type }) => type === "saved" || type === "loaded" }],
]);

export function filterFields(game) {
  const { query } = game;
  const search = h("input", {
    type: "search",
    value: query.get("text"),
    placeholder: "Search",
    "aria-label": "Search the turns",
    oninput: () => game.keep("text", search.value),
  });
  const only = h("input", {
    type: "checkbox",
    checked: query.has("current"),
    onchange: () => game.keep("current", only.checked ? 1 : null),
  });
  const kinds = [...KINDS].map(([key, { name }]) => [key, name]);
  return [
    search,
    choice("Show", kinds, query.get("show") ?? "", (key) => game.keep("show", key)),
    h("label.field", only, "This branch"),
  ];
}

/** Makes a function that gives the rows that pass. It looks only at those that may have changed. */
export function sieve(game) {
  const { query, trace } = game;
  let [terms, passed, settled] = [null, [], 0];
  return () => {
    const branch = query.has("current") ? game.summary.branch : null;
    const now = JSON.stringify([query.get("show"), query.get("text"), branch]);
    if (now !== terms) [terms, passed, settled] = [now, [], 0];
    const { fits } = KINDS.get(query.get("show")) ?? KINDS.get("");
    const words = (query.get("text") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    if (passed.at(-1) === trace.rows[settled]) passed.pop();
    for (const row of trace.rows.slice(settled)) {
      const onBranch = branch === null || row.events.at(-1).branch === branch;
      if (onBranch && row.events.some(fits) && words.every((word) => textOf(row).includes(word)))
        passed.push(row);
    }
    settled = Math.max(0, trace.rows.length - 1);
    return passed;
  };
}

const texts = new WeakMap();

function textOf(row) {
  if (texts.get(row)?.last !== row.last) {
    const words = row.events.flatMap(({ payload }) => [
      ...Object.values(payload).filter((value) => typeof value === "string"),
      payload.labels?.join?.(" "),
    ]);
    texts.set(row, { last: row.last, text: words.join(" ").toLowerCase() });
  }
  return texts.get(row).text;
}
