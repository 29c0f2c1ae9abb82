// A small chart for each metric that a run logged.

import { h } from "../common/dom.js";
import { compact, count } from "../common/format.js";
import { loaded } from "../common/states.js";
import { lineChart } from "./chart.js";

export function curves(path, signal, isRunning) {
  return loaded(`${path}/curves`, { signal, what: "Reading the metrics", again: isRunning, draw });
}

function draw({ curves: all, left_out: leftOut }) {
  if (!all.length) return h("p.quiet", "This run has logged no metric.");
  return [
    h(
      "p.quiet",
      "The mean of each stretch of steps, with its least and greatest value.",
      leftOut > 0 && ` ${count(leftOut, "more metric")} logged later, and not drawn.`,
    ),
    h("div.curves", all.map(figure)),
  ];
}

function figure(curve) {
  const last = curve.last === null ? "not finite" : compact(curve.last);
  const label = `${curve.name}: ${count(curve.logged, "point")}, the last ${last}`;
  return h(
    "figure",
    h(
      "figcaption",
      h("span", { title: curve.name }, curve.name),
      h("b", { title: "The last value" }, last),
    ),
    curve.points.length > 0 && lineChart([curve], { label }),
    curve.not_finite > 0 && h("p.caution", `Not finite: ${count(curve.not_finite, "point")}.`),
  );
}
