// Which rows the list shows. The choices live in the address.

import { get, sleep, url } from "../common/api.js";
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
  const search = wholeTexts(game);
  return () => {
    const branch = query.has("current") ? game.branch : null;
    const words = (query.get("text") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.map(search);
    const now = JSON.stringify([query.get("show"), words, branch, found.map((seqs) => seqs.size)]);
    if (now !== terms) [terms, passed, settled] = [now, [], 0];
    const { fits } = KINDS.get(query.get("show")) ?? KINDS.get("");
    const onBranch = branch === null ? () => true : trace.lineage(branch);
    const holds = (row) => (word, n) =>
      textOf(row).includes(word) || row.events.some(({ seq }) => found[n].has(seq));
    if (passed.at(-1) === trace.rows[settled]) passed.pop();
    for (const row of trace.rows.slice(settled)) {
      const shown = onBranch(row.first) || onBranch(row.last);
      if (shown && row.events.some(fits) && words.every(holds(row))) passed.push(row);
    }
    settled = Math.max(0, trace.rows.length - 1);
    return passed;
  };
}

const SEARCH_MS = 250;

/** The page has only the start of a long text, so the server searches all of it. */
function wholeTexts(game) {
  const searches = new Map();
  async function catchUp(word, search) {
    search.busy = true;
    try {
      await sleep(SEARCH_MS, game.signal);
      if (!game.query.get("text")?.toLowerCase().split(/\s+/).includes(word)) return;
      const asked = url`/search?text=${word}&after=${search.after}`;
      const { seqs, last_seq: last } = await get(game.path + asked, game.signal);
      for (const seq of seqs) search.seqs.add(seq);
      search.after = last;
    } catch {
      search.after = Infinity;
    } finally {
      search.busy = false;
      game.redraw();
    }
  }
  return (word) => {
    if (!searches.has(word)) searches.set(word, { seqs: new Set(), after: 0 });
    const search = searches.get(word);
    if (!search.busy && search.after < game.trace.seq) catchUp(word, search);
    return search.seqs;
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
