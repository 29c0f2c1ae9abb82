// Every run, as a table to filter and to choose from. The filter and the ticks are in the address.

import { h, refill } from "../common/dom.js";
import { ago, count, date, exact, number } from "../common/format.js";
import { badge, choice, numeric, table } from "../common/parts.js";
import { empty, loaded } from "../common/states.js";
import { filtered, holding } from "./filter.js";
import { pageOf, runsOf } from "./links.js";

const PAGE = 100;
const MAX_CHOSEN = 2000;
const ORDERS = [
  ["written", "Newest"],
  ["return", "Highest return"],
  ["title", "Name"],
];
const BEFORE = {
  return: (a, b) => (b.mean_return ?? -Infinity) - (a.mean_return ?? -Infinity) || 0,
  title: (a, b) => a.title.localeCompare(b.title, "en", { numeric: true }),
};

export function listView({ signal, query }) {
  const chosen = new Set(query.getAll("run"));
  const results = h("div");
  const [compare, curves] = ["compare", "curves"].map((view) =>
    h("button", { onclick: () => (location.hash = runsOf(view, inScope())) }),
  );
  const search = h("input.wide", {
    type: "search",
    value: query.get("filter"),
    oninput: change,
    placeholder: "Words, tag:best or gamma>=0.9",
  });
  let [runs, settings, found] = [[], [], []];
  let order = query.get("order") ?? "written";
  let shown = PAGE;

  function remember() {
    const ticks = [...chosen].map((key) => ["run", key]);
    const state = [["filter", search.value], ["order", order], ...ticks];
    history.replaceState(null, "", `#/runs?${new URLSearchParams(state)}`);
  }

  function change() {
    remember();
    shown = PAGE;
    draw();
  }

  /** Those that are ticked, or else those that the filter keeps. None stands for all. */
  function inScope() {
    if (chosen.size) return [...chosen];
    return found.length < runs.length ? found.map((run) => run.key) : [];
  }

  function choose(run, on) {
    on ? chosen.add(run.key) : chosen.delete(run.key);
    remember();
    labelButtons();
  }

  function labelButtons() {
    const size = inScope().length;
    const which = !size ? "all" : chosen.size ? count(size, "run") : `all ${number(size)} shown`;
    compare.textContent = `Compare ${which}`;
    curves.textContent = `Curves of ${which}`;
    compare.disabled = curves.disabled = !(chosen.size || found.length) || size > MAX_CHOSEN;
  }

  function filterBy(tag) {
    search.value = `${search.value} tag:${tag}`.trim();
    change();
  }

  function draw() {
    found = filtered(runs, settings, search.value);
    if (Object.hasOwn(BEFORE, order)) found.sort(BEFORE[order]);
    const more = () => {
      shown += PAGE;
      draw();
    };
    labelButtons();
    if (!runs.length) return refill(results, nothingYet());
    if (!found.length) return refill(results, empty("No run matches", "Try fewer words."));
    refill(
      results,
      h(
        "div.panel.flush",
        table(
          COLUMNS,
          found.slice(0, shown).map((run) => row(run, chosen, choose, filterBy)),
        ),
      ),
      h(
        "p.row.quiet",
        `${number(Math.min(shown, found.length))} of ${count(runs.length, "run")}, as their seals tell it. Open one to verify it.`,
        found.length > shown && h("button", { onclick: more, "data-key": "more" }, "Show more"),
      ),
    );
  }

  const listing = loaded("/runs", {
    signal,
    what: "Listing the runs",
    again: () => true,
    draw: (answer) => {
      ({ runs, settings } = answer);
      const keys = new Set(runs.map((run) => run.key));
      for (const key of chosen) if (!keys.has(key)) chosen.delete(key);
      draw();
      return results;
    },
  });
  labelButtons();
  const reorder = (value) => {
    order = value;
    change();
  };
  const tools = h(
    "div.row.tools",
    h("label.field.grow", h("span", "Filter"), search),
    choice("First", ORDERS, order, reorder),
    curves,
    compare,
  );
  return h("div.sheet", h("header.title", h("h1", "Runs")), tools, listing);
}

const COLUMNS = [
  h("span.unseen", "Choose"),
  "Run",
  "Game",
  "Status",
  numeric("Actions"),
  numeric("Result"),
  "Claims that hold",
  "Written",
];

function row(run, chosen, choose, filterBy) {
  const onchange = (event) => choose(run, event.target.checked);
  const [claims, known] = [holding(run), run.status !== "damaged"];
  const href = pageOf(run.key, run.status === "imported");
  const tag = (name) => h("button.tag", { onclick: () => filterBy(name) }, name);
  const cutShort = ["failed", "dead", "stopped"].includes(run.status);
  return [
    h("input", {
      type: "checkbox",
      checked: chosen.has(run.key),
      onchange,
      "aria-label": `Choose ${run.path}`,
      "data-key": `choose ${run.key}`,
    }),
    [
      h("a.run-name", { href, "data-key": run.key }, run.title),
      run.tags.map(tag),
      run.notes > 0 && h("span.quiet", ` ${count(run.notes, "note")}`),
      h("span.run-path", run.path),
    ],
    [run.game, h("span.why", run.agent)],
    badge(run.status),
    known && [
      number(run.actions),
      cutShort &&
        run.observed_actions > run.actions &&
        h("span.why", `of ${number(run.observed_actions)} played`),
    ],
    run.mean_return !== null
      ? [exact(run.mean_return, 5), h("span.why", "mean return")]
      : run.milestones.length > 0 && known && count(run.milestones.length, "milestone"),
    claims.length
      ? h(
          "span.badges",
          claims.map((claim) => badge(claim, "good")),
        )
      : h("span.quiet.anywhere", known ? "none" : run.reason),
    run.written &&
      h("time.quiet", { datetime: run.written, title: date(run.written) }, ago(run.written)),
  ];
}

export function nothingYet() {
  const play = h("a", { href: "#/play" }, "Play");
  return empty(
    "No runs yet",
    "Start a game in ",
    play,
    ", or run an experiment with ",
    h("code", "audit run FILE"),
    ".",
  );
}
