// The comparison of chosen runs, or of all, in the words and tables of `audit compare`.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { badge, choice, findingList, numeric, table } from "../common/parts.js";
import { loaded } from "../common/states.js";
import { intervalChart, legend, lineChart } from "./chart.js";
import { nothingYet } from "./list.js";

const WIDTH = 380;

export function comparisonView({ query, signal }) {
  const chosen = query.getAll("run").length;
  const scope = h(
    "p.quiet",
    chosen ? `Of ${count(chosen, "chosen run")}. ` : "Of all runs. ",
    h("a", { href: "#/runs" }, "Choose runs"),
  );

  function setBaseline(name) {
    name ? query.set("baseline", name) : query.delete("baseline");
    location.hash = `#/compare?${query}`;
  }

  function draw({ blocks, baselines, findings }) {
    if (!blocks.length) return nothingYet();
    const choices = [["", "None: every pair"], ...baselines.map((name) => [name, name])];
    return h(
      "div.comparison",
      baselines.length > 1 &&
        h("div.row", choice("Baseline", choices, query.get("baseline") ?? "", setBaseline)),
      findings.length > 0 &&
        h(
          "div.failure",
          h("strong", "Damaged runs were not read, so their seeds count as missing."),
          findingList(findings),
        ),
      blocks.map((block) => BLOCKS[block.kind](block)),
    );
  }

  const body = loaded(`/comparison?${query}`, { signal, what: "Comparing", draw });
  return h("div.sheet", h("header.title", h("h1", "Compare"), scope), body);
}

const words = (all) => all.map(({ text, tone }) => (tone ? badge(text, tone) : text));
const prose = (name) => (block) => h(name, words(block.words));
const figure = (caption, ...chart) => h("figure.panel", chart, h("figcaption.quiet", caption));

const lines =
  (across) =>
  ({ series, caption }) =>
    figure(
      caption,
      legend(series),
      lineChart(series, { label: caption, width: WIDTH, height: 200, steps: true, across }),
    );

const BLOCKS = {
  heading: prose("h2"),
  subheading: prose("h3"),
  paragraph: prose("p.question"),
  aside: prose("p.quiet"),
  caution: prose("p.caution"),
  table: ({ header, rows, numeric: columns }) =>
    h(
      "div.panel.flush",
      table(
        header.map((name, n) => (columns.includes(n) ? numeric(name) : name)),
        rows.map((row) => row.map(words)),
      ),
    ),
  scores: ({ series, caption }) =>
    figure(caption, intervalChart(series, { label: caption, width: WIDTH })),
  curves: lines("action"),
  profiles: lines("score"),
};
