// Charts as SVG: lines with bands, and rows of intervals.

import { fill, h, svg } from "../common/dom.js";
import { compact } from "../common/format.js";

/** Each series is {name, points: [{x, y, low, high}]}. With `steps`, a value holds to the next. */
export function lineChart(
  series,
  { label, width = 300, height = 150, steps = false, across = "step" },
) {
  const points = series.flatMap((each) => each.points);
  const box = { left: 44, right: width - 14, top: 8, bottom: height - 22 };
  const x = scale([0, ...points.map((p) => p.x)], box.left, box.right);
  const y = scale(
    points.flatMap((p) => [p.low ?? p.y, p.high ?? p.y]),
    box.bottom,
    box.top,
  );
  const trace = (each, value) =>
    each.points
      .flatMap((p, n, all) => [...(steps && n ? [[p.x, value(all[n - 1])]] : []), [p.x, value(p)]])
      .map(([a, b]) => `${x(a)},${y(b)}`);
  const line = (each, n) =>
    svg(
      `g.series-${n}`,
      svg("polygon.band", {
        points: [
          ...trace(each, (p) => p.high ?? p.y),
          ...trace(each, (p) => p.low ?? p.y).reverse(),
        ].join(" "),
      }),
      svg("polyline.line", { points: trace(each, (p) => p.y).join(" ") }),
      each.points.slice(-1).map((p) => svg("circle.dot", { cx: x(p.x), cy: y(p.y), r: 2.5 })),
    );
  const cursor = svg("line.cursor", { y1: box.top, y2: box.bottom, visibility: "hidden" });
  const reading = h("p.reading", { "aria-live": "polite" });
  const places = [...new Set(points.map((p) => p.x))].sort((a, b) => a - b);
  let at = places.length - 1;

  function read(index) {
    at = Math.max(0, Math.min(index, places.length - 1));
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(places[at]));
    cursor.setAttribute("visibility", "visible");
    const values = series
      .map((each) => each.points.findLast((p) => p.x <= places[at]))
      .map((p) => (p ? compact(p.y) : "–"));
    fill(reading, `${values.join(" · ")} at ${across} ${compact(places[at])}`);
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
        const distances = places.map((place) => Math.abs(x(place) - pointer));
        read(distances.indexOf(Math.min(...distances)));
      },
      onkeydown: ({ key }) =>
        ["ArrowLeft", "ArrowRight"].includes(key) && read(at + (key === "ArrowLeft" ? -1 : 1)),
      onpointerleave: leave,
      onblur: leave,
    },
    y.ticks.map((tick) => [
      svg("line.rule", { x1: box.left, x2: box.right, y1: y(tick), y2: y(tick) }),
      svg("text.end", { x: box.left - 6, y: y(tick) + 3.5 }, compact(tick)),
    ]),
    x.ticks.map((tick) => svg("text.middle", { x: x(tick), y: height - 6 }, compact(tick))),
    series.map(line),
    cursor,
  );
  return h("div.plot", drawing, reading);
}

/** A row for each series: its first point with its interval, and the others as dots. */
export function intervalChart(series, { label, width }) {
  const [row, left] = [30, 140];
  const height = row * series.length + 26;
  const x = scale(
    [0, ...series.flatMap((each) => each.points.map((p) => p.high ?? p.y))],
    left,
    width - 14,
  );
  function group({ name, points: [middle, ...seeds] }, n) {
    const y = row * n + 14;
    return svg(
      `g.series-${n}`,
      svg(
        "text.end.name",
        { x: left - 12, y: y + 6 },
        name.length > 20 ? `${name.slice(0, 9)}…${name.slice(-10)}` : name,
      ),
      seeds.map((seed) => svg("circle.seed", { cx: x(seed.y), cy: y + 11, r: 3 })),
      middle.low !== null &&
        svg("line.interval", { x1: x(middle.low), x2: x(middle.high), y1: y, y2: y }),
      svg("circle.dot", { cx: x(middle.y), cy: y, r: 5 }),
    );
  }
  const ticks = x.ticks.map((tick) => [
    svg("line.rule", { x1: x(tick), x2: x(tick), y1: 0, y2: height - 22 }),
    svg("text.middle", { x: x(tick), y: height - 6 }, compact(tick)),
  ]);
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    ticks,
    series.map(group),
  );
}

export function legend(series) {
  return h(
    "p.legend",
    series.map((each, n) =>
      h(
        "span",
        svg(
          `svg.swatch.series-${n}`,
          { viewBox: "0 0 24 8", "aria-hidden": true },
          svg("polyline.line", { points: "0,4 24,4" }),
        ),
        each.name,
      ),
    ),
  );
}

/** Maps the values' range onto `from` to `to`, and has round `ticks` within it. */
function scale(values, from, to) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low <= 1e-9 * Math.abs(high)) [low, high] = [Math.min(low, 0), Math.max(high, 0) || 1];
  const magnitude = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step =
    magnitude * ([1, 2, 2.5, 5].find((each) => (high - low) / (each * magnitude) <= 5) ?? 10);
  const first = Math.ceil(low / step);
  const place = (value) => from + ((value - low) / (high - low)) * (to - from);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Object.assign(place, { ticks: Array.from({ length }, (_, n) => (first + n) * step + 0) });
}
