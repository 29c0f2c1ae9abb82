// Charts as SVG: lines with bands, and rows of intervals.

import { fill, h, svg } from "../common/dom.js";
import { exact, middleCut } from "../common/format.js";
import { extent, scale } from "./scale.js";

const CHARACTER = 6.2; // the width of a tick's digit
const styleOf = (series, n) => `series-${series.style ?? n}`;

/** Each series is {name, points: [{x, y, low, high}]}. With `steps`, a value holds to the next. */
export function lineChart(
  series,
  { label, width = 300, height = 150, steps = false, log = false, across = "step" },
) {
  const points = series.flatMap((each) => each.points);
  const values = points.flatMap((p) => [p.y, p.low ?? p.y, p.high ?? p.y]);
  const y = scale(extent(log ? values.filter((v) => v > 0) : values), height - 22, 8, { log });
  const left = Math.max(30, 10 + CHARACTER * Math.max(...y.labels.map((text) => text.length)));
  const [first, last] = extent(points.map((p) => p.x));
  const from = first > 0 && first < last / 4 ? 0 : first;
  const x = scale([from, last], left, width - 14, { room: width - left });
  const trace = (each, value) =>
    each.points
      .flatMap((p, n, all) => [...(steps && n ? [[p.x, value(all[n - 1])]] : []), [p.x, value(p)]])
      .map(([a, b]) => `${x(a)},${y(b)}`);
  const line = (each, n) =>
    svg(
      `g.${styleOf(each, n)}`,
      svg("polygon.band", {
        points: [
          ...trace(each, (p) => p.high ?? p.y),
          ...trace(each, (p) => p.low ?? p.y).reverse(),
        ].join(" "),
      }),
      svg("polyline.line", { points: trace(each, (p) => p.y).join(" ") }),
      each.points.slice(-1).map((p) => svg("circle.dot", { cx: x(p.x), cy: y(p.y), r: 2.5 })),
    );
  const cursor = svg("line.cursor", { y1: 8, y2: height - 22, visibility: "hidden" });
  const reading = h("p.reading", { "aria-live": "polite" });
  const places = [...new Set(points.map((p) => p.x))].sort((a, b) => a - b);
  let at = places.length - 1;

  function read(index) {
    at = Math.max(0, Math.min(index, places.length - 1));
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(places[at]));
    cursor.setAttribute("visibility", "visible");
    const found = series.slice(0, 12).map((each) => {
      const point = each.points.findLast((p) => p.x <= places[at]);
      const value = point ? exact(point.y) : "–";
      return series.length > 1 ? `${middleCut(each.name, 40)}: ${value}\n` : `${value} `;
    });
    fill(reading, found, `at ${across} ${exact(places[at])}`);
  }

  function leave() {
    cursor.setAttribute("visibility", "hidden");
    fill(reading);
  }

  const drawing = svg(
    "svg.chart",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      tabindex: 0,
      "aria-label": label,
      onpointermove: (event) => {
        const pointer = (event.offsetX * width) / drawing.clientWidth;
        const next = places.findIndex((place) => x(place) >= pointer);
        read(next < 0 ? places.length - 1 : next);
      },
      onkeydown: ({ key }) =>
        ["ArrowLeft", "ArrowRight"].includes(key) && read(at + (key === "ArrowLeft" ? -1 : 1)),
      onpointerleave: leave,
      onblur: leave,
    },
    y.ticks.map((tick, n) => [
      svg("line.rule", { x1: left, x2: width - 14, y1: y(tick), y2: y(tick) }),
      svg("text.end", { x: left - 6, y: y(tick) + 3.5 }, y.labels[n]),
    ]),
    x.ticks.map((tick, n) => svg("text.middle", { x: x(tick), y: height - 6 }, x.labels[n])),
    series.map(line),
    cursor,
  );
  return h("div.plot", drawing, reading);
}

/** A row for each series: its first point with its interval, and the others as dots. */
export function intervalChart(series, { label, width }) {
  const names = series.map((each) => middleCut(each.name, 24));
  const [row, left] = [30, 24 + 6.6 * Math.max(...names.map((name) => name.length))];
  const height = row * series.length + 26;
  const points = series.flatMap((each) => each.points);
  const values = points.flatMap((p) => [p.low ?? p.y, p.high ?? p.y]);
  const x = scale(extent(values), left, width - 14, { room: width - left });
  function group(each, n) {
    const [middle, ...seeds] = each.points;
    const y = row * n + 14;
    return svg(
      `g.${styleOf(each, n)}`,
      svg("text.end.name", { x: left - 14, y: y + 6 }, names[n]),
      seeds.map((seed) => svg("circle.seed", { cx: x(seed.y), cy: y + 11, r: 3 })),
      middle.low !== null &&
        svg("line.interval", { x1: x(middle.low), x2: x(middle.high), y1: y, y2: y }),
      svg("circle.dot", { cx: x(middle.y), cy: y, r: 5 }),
    );
  }
  const ticks = x.ticks.map((tick, n) => [
    svg("line.rule", { x1: x(tick), x2: x(tick), y1: 0, y2: height - 22 }),
    svg("text.middle", { x: x(tick), y: height - 6 }, x.labels[n]),
  ]);
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    ticks,
    series.map(group),
  );
}

export const swatch = (series, n) =>
  svg(
    `svg.swatch.${styleOf(series, n)}`,
    { viewBox: "0 0 24 8", "aria-hidden": true },
    svg("polyline.line", { points: "0,4 24,4" }),
  );

export const legend = (series) =>
  h(
    "p.legend",
    series.map((each, n) => h("span", swatch(each, n), each.name)),
  );
