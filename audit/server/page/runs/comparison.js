// The comparison of chosen runs, or of all, in the words and tables of `audit compare`.

import { h } from "../common/dom.js";
import { badge, choice, findingList, numeric, table } from "../common/parts.js";
import { loaded } from "../common/states.js";
import { intervalChart, legend, lineChart } from "./chart.js";
import { pageOf, runsOf, scopeOf } from "./links.js";
import { nothingYet } from "./list.js";

const WIDTH = 380;

export function comparisonView({ query, signal }) {
  const scope = scopeOf(query, "curves", "See their curves");

  function setBaseline(name) {
    name ? query.set("baseline", name) : query.delete("baseline");
    location.hash = `#/compare?${query}`;
  }

  function draw({ blocks, baselines, groups, findings }) {
    if (!blocks.length && !findings.length) return nothingYet();
    const choices = [["", "None: every pair"], ...baselines.map((name) => [name, name])];
    return h(
      "div.comparison",
      baselines.length > 1 &&
        h("div.row", choice("Baseline", choices, query.get("baseline") ?? "", setBaseline)),
      findings.length > 0 &&
        h(
          "div.failure",
          h("strong", "Damaged runs were not read, so their groups get no verdict."),
          findingList(findings),
        ),
      blocks.map((block) => BLOCKS[block.kind](block)),
      groups.length > 0 && members(groups),
    );
  }

  const body = loaded(`/comparison?${query}`, { signal, what: "Comparing", draw });
  return h("div.sheet", h("header.title", h("h1", "Compare"), scope), body);
}

function members(groups) {
  function member({ seed, status, key }) {
    const plain = ["finished", "imported"].includes(status);
    const text = `seed ${seed ?? "unknown"}${plain ? "" : ` (${status})`}`;
    return key ? h("a", { href: pageOf(key, status === "imported") }, text) : h("span.quiet", text);
  }
  function row({ group, game, seeds }) {
    const keys = seeds.map((each) => each.key).filter(Boolean);
    return [
      h("a", { href: runsOf("curves", keys) }, group),
      game,
      h("span.row", seeds.map(member)),
    ];
  }
  return [
    h("h2", "The runs of each group"),
    h("div.panel.flush", table(["Group", "Game", "Runs"], groups.map(row))),
  ];
}

const word = ({ text, tone }) =>
  tone === "quiet" ? h("span.quiet", text) : tone ? badge(text, tone) : text;
const words = (all) => all.map((each, n) => [n > 0 && " ", word(each)]);
const prose = (name) => (block) => h(name, words(block.words));
const figure = ({ title, caption }, ...chart) =>
  h("figure.panel", h("h3", title), chart, h("figcaption.quiet", caption));

function lines(chart) {
  const { series, title: label, steps, across } = chart;
  const drawing = lineChart(series, { label, width: WIDTH, height: 200, steps, across });
  return figure(chart, legend(series), drawing);
}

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
  scores: (chart) =>
    figure(chart, intervalChart(chart.series, { label: chart.title, width: WIDTH })),
  curves: lines,
  profiles: lines,
};
