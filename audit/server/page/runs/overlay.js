// One metric of the chosen runs or their groups, laid over each other, and the settings that differ.

import { fill, h, refill } from "../common/dom.js";
import { count, exact, setting } from "../common/format.js";
import { choice, numeric, table } from "../common/parts.js";
import { empty, latest, loaded } from "../common/states.js";
import { lineChart, swatch } from "./chart.js";
import { pageOf, runsOf, scopeOf } from "./links.js";

const STYLES = 10;
const ASKED = ["run", "metric", "by"];
const GROUPINGS = [
  ["group", "Groups of seeds"],
  ["run", "Single runs"],
];

export function overlayView({ query, signal }) {
  const [pickers, body, chart, next] = [h("div.row"), h("div"), h("div"), latest(signal)];
  const hidden = new Set();
  let lines = [];
  let metric;

  function set(name, value, then) {
    query.set(name, value);
    history.replaceState(null, "", `#/curves?${query}`);
    then();
  }

  const smoothing = h("input", {
    type: "range",
    min: 0,
    max: 0.98,
    step: 0.02,
    value: query.get("smoothing") ?? 0,
    oninput: () => set("smoothing", smoothing.value, drawChart),
  });
  const log = h("input", {
    type: "checkbox",
    checked: query.get("log") === "true",
    onchange: () => set("log", log.checked, drawChart),
  });

  function drawChart() {
    const smooth = lines
      .filter((line) => !hidden.has(line.name))
      .map((line) => ({ ...line, points: smoothed(line.points, +smoothing.value) }));
    const shown = smooth.map((line) => ({
      ...line,
      points: line.points.filter((point) => !log.checked || point.y > 0),
    }));
    const lost = smooth.some((line, n) => line.points.length > shown[n].points.length);
    fill(
      chart,
      shown.some((line) => line.points.length) &&
        lineChart(shown, { label: metric, width: 900, height: 340, log: log.checked }),
      lost && h("p.caution", "A log scale cannot show values of 0 or less, so they are left out."),
    );
  }

  function row(line) {
    const onchange = ({ target }) => {
      target.checked ? hidden.delete(line.name) : hidden.add(line.name);
      drawChart();
    };
    const href = line.runs[1] ? runsOf("runs", line.runs) : pageOf(line.runs[0], line.imported);
    return [
      h("input", {
        type: "checkbox",
        checked: !hidden.has(line.name),
        onchange,
        "aria-label": `Show ${line.name}`,
        "data-key": `show ${line.name}`,
      }),
      h("span.named", swatch(line), h("a", { href }, line.name)),
      line.runs.length,
      line.points.length ? exact(line.points.at(-1).y) : h("span.quiet", "not logged"),
      ...Object.values(line.settings).map((value) => (value === null ? "–" : setting(value))),
    ];
  }

  function draw(answer) {
    const unread =
      answer.unread.length > 0 &&
      h("p.caution", `Damaged, and not read: ${answer.unread.join("; ")}.`);
    if (!answer.metric) return [unread, empty("No metric yet", "These runs have logged none.")];
    metric = answer.metric;
    lines = answer.lines.map((line, n) => ({ ...line, style: n % STYLES }));
    const names = answer.metrics.map((name) => [name, name]);
    refill(
      pickers,
      choice("Metric", names, metric, (name) => set("metric", name, load)),
      choice("Lines", GROUPINGS, query.get("by") ?? "group", (by) => set("by", by, load)),
    );
    drawChart();
    const keys = Object.keys(lines[0].settings).map((key) => key.replace(/^agent\./, ""));
    const most = Math.max(...lines.map((line) => line.runs.length));
    return h(
      "div.stack",
      unread,
      h(
        "figure.panel",
        chart,
        h(
          "figcaption.quiet",
          `${metric} by step, as logged in training: it proves no claim.`,
          most > 1 &&
            ` A line is the mean of up to ${count(most, "run")}, within one standard deviation.`,
        ),
      ),
      h(
        "div.panel.flush",
        table(
          [h("span.unseen", "Show"), "Line", numeric("Runs"), numeric("Last"), ...keys],
          lines.map(row),
        ),
      ),
      lines.length > 1 &&
        h(
          "p.quiet",
          keys.length ? "Only the settings that differ are shown." : "No setting differs.",
        ),
    );
  }

  function load() {
    const asked = new URLSearchParams([...query].filter(([name]) => ASKED.includes(name)));
    const options = { what: "Reading the metrics", again: (answer) => answer.going, draw };
    fill(body, loaded(`/overlay?${asked}`, { signal: next(), ...options }));
  }

  load();
  return h(
    "div.sheet",
    h("header.title", h("h1", "Curves"), scopeOf(query, "compare", "Compare their exams")),
    h(
      "div.row.tools",
      pickers,
      h("label.field", h("span", "Smoothing"), smoothing),
      h("label.field", log, h("span", "Log scale")),
    ),
    body,
  );
}

/** An exponential moving average, corrected so that it does not begin at 0. */
function smoothed(points, weight) {
  const sums = { y: 0, low: 0, high: 0 };
  return points.map((point, n) => {
    const result = { x: point.x };
    for (const key of Object.keys(sums)) {
      sums[key] = weight * sums[key] + (1 - weight) * point[key];
      result[key] = sums[key] / (1 - weight ** (n + 1));
    }
    return result;
  });
}
