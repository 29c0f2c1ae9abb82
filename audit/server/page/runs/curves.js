// A small chart for each metric that a run logged.

import { h } from "../common/dom.js";
import { count, exact } from "../common/format.js";
import { loaded } from "../common/states.js";
import { lineChart } from "./chart.js";

export function curves(key, signal, isRunning) {
  const draw = (answer) => charts(key, answer);
  const what = "Reading the metrics";
  return loaded(`/runs/${key}/curves`, { signal, what, again: () => isRunning, draw });
}

function charts(key, { curves: all, left_out: leftOut }) {
  if (!all.length) return h("p.quiet", "This run has logged no metric.");
  return [
    h(
      "p.quiet",
      "The mean of each stretch of steps, with its least and greatest value. ",
      leftOut > 0 && `${count(leftOut, "more metric")} logged later, and not drawn here. `,
      h("a", { href: `#/curves?run=${key}` }, "Enlarge, smooth or choose another"),
    ),
    h("div.curves", all.map(figure)),
  ];
}

function figure(curve) {
  const last = curve.last === null ? "not finite" : exact(curve.last);
  const label = `${curve.name}: ${count(curve.logged, "point")}, the last ${last}`;
  return h(
    "figure",
    h("figcaption", h("span", curve.name), h("b", { title: "The last value" }, last)),
    curve.points.length > 0 && lineChart([curve], { label }),
    curve.not_finite > 0 && h("p.caution", `Not finite: ${count(curve.not_finite, "point")}.`),
  );
}
