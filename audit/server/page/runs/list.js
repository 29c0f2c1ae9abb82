// Every run, as a table to filter and to choose from.

import { h, refill } from "../common/dom.js";
import { ago, count, date, number } from "../common/format.js";
import { badge, numeric, table } from "../common/parts.js";
import { empty, loaded } from "../common/states.js";

const PAGE = 100;
const MAX_COMPARED = 200;
const CLAIMS = ["activity", "discovery", "retention", "composition"];

export function listView({ signal, query }) {
  const chosen = new Set();
  const results = h("div");
  const compare = h("button", { onclick: () => (location.hash = `#/compare?${keys(chosen)}`) });
  const search = h("input", {
    type: "search",
    value: query.get("filter"),
    oninput: filter,
    placeholder: "Name, agent, status or claim",
  });
  let runs = [];
  let shown = PAGE;

  function filter() {
    history.replaceState(null, "", `#/runs?${new URLSearchParams({ filter: search.value })}`);
    shown = PAGE;
    draw();
  }

  function choose(run, on) {
    on ? chosen.add(run.key) : chosen.delete(run.key);
    labelCompare();
  }

  function labelCompare() {
    compare.textContent = chosen.size ? `Compare ${count(chosen.size, "run")}` : "Compare all";
    compare.disabled = !runs.length || chosen.size > MAX_COMPARED;
  }

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = runs.filter((run) => words.every((word) => textOf(run).includes(word)));
    const more = () => {
      shown += PAGE;
      draw();
    };
    labelCompare();
    if (!runs.length) return refill(results, nothingYet());
    if (!found.length) return refill(results, empty("No run matches", "Try fewer words."));
    refill(
      results,
      h(
        "div.panel.flush",
        table(
          COLUMNS,
          found.slice(0, shown).map((run) => row(run, chosen, choose)),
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
      runs = answer.runs;
      draw();
      return results;
    },
  });
  labelCompare();
  const tools = h("div.row", h("label.field", h("span", "Filter"), search), compare);
  return h("div.sheet", h("header.title", h("h1", "Runs"), tools), listing);
}

const COLUMNS = [
  h("span.unseen", "Choose"),
  "Run",
  "Agent",
  "Status",
  numeric("Actions"),
  numeric("Milestones"),
  "Claims that hold",
  "Written",
];

function row(run, chosen, choose) {
  const onchange = (event) => choose(run, event.target.checked);
  const name = [
    run.name ?? run.path,
    run.variant !== "default" && run.variant,
    run.seed !== null && `seed ${run.seed}`,
  ];
  const claims = CLAIMS.filter((claim) => run.claims[claim]);
  const known = run.status !== "damaged";
  return [
    h("input", {
      type: "checkbox",
      checked: chosen.has(run.key),
      onchange,
      "aria-label": `Choose ${run.path}`,
      "data-key": `choose ${run.key}`,
    }),
    [
      h(
        "a.run-name",
        { href: `#/runs/${run.key}`, "data-key": run.key },
        name.filter(Boolean).join(", "),
      ),
      h("span.run-path", run.path),
    ],
    run.agent,
    badge(run.status),
    known && number(run.actions),
    known && run.milestones.length,
    claims.length
      ? h(
          "span.badges",
          claims.map((claim) => badge(claim, "good")),
        )
      : h("span.quiet", known ? "none" : run.reason),
    run.written &&
      h("time.quiet", { datetime: run.written, title: date(run.written) }, ago(run.written)),
  ];
}

function textOf(run) {
  const claims = CLAIMS.filter((claim) => run.claims[claim]);
  return [run.path, run.name, run.variant, `seed ${run.seed}`, run.agent, run.status, ...claims]
    .join(" ")
    .toLowerCase();
}

const keys = (chosen) => new URLSearchParams([...chosen].map((key) => ["run", key]));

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
