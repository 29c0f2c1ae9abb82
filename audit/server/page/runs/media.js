// The images, videos, histograms and texts that a run logged, each with a slider over its steps.

import { get } from "../common/api.js";
import { fill, h, svg } from "../common/dom.js";
import { count, exact, number } from "../common/format.js";
import { panel } from "../common/parts.js";
import { failure, latest, loaded } from "../common/states.js";

const MAX_SHOWN = 60;

export function media(key, signal, isRunning) {
  const figures = new Map();
  const grid = h("div.curves.media");
  const rest = h("p.quiet");
  const element = panel("Media", grid, rest);

  function draw({ media: all }) {
    for (const each of all.slice(0, MAX_SHOWN)) {
      const name = `${each.kind} ${each.name}`;
      if (!figures.has(name)) figures.set(name, viewer(`/runs/${key}/media/`, each, grid, signal));
      figures.get(name)(each);
    }
    const more = all.length > MAX_SHOWN && `${number(all.length - MAX_SHOWN)} more are not shown. `;
    fill(rest, more, "Media stay private unless you publish with ", h("code", "--media"), ".");
    return all.length > 0 && element;
  }

  const what = "Looking for media";
  return loaded(`/runs/${key}/media`, { signal, what, again: () => isRunning, draw });
}

/** Returns a function that takes the newer listing. The last step follows; an earlier one stays. */
function viewer(path, { name, kind }, parent, signal) {
  const [place, content, next] = [h("b"), h("div.medium"), latest(signal)];
  const slider = h("input", { type: "range", min: 0, max: 0, "aria-label": `Step of ${name}` });
  let [listed, shown, address] = [];
  parent.append(h("figure", h("figcaption", h("span", name), place), content, slider));
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));

  async function show() {
    const [step, file] = [listed.steps[slider.value], listed.files[slider.value]];
    fill(place, `step ${number(step)}`);
    if (file === shown) return;
    shown = file;
    const own = next();
    try {
      const blob = await get(path + file, own, (response) => response.blob());
      const text = ["text", "histogram"].includes(kind) && (await blob.text());
      if (own.aborted) return;
      if (kind === "text") return fill(content, h("pre.as-typed", { tabindex: 0 }, text));
      if (kind === "histogram") return fill(content, histogram(JSON.parse(text), name));
      URL.revokeObjectURL(address);
      address = URL.createObjectURL(blob);
      const label = `${name} at step ${number(step)}`;
      const video = { src: address, controls: true, loop: true, "aria-label": label };
      const isVideo = blob.type.startsWith("video/");
      fill(content, isVideo ? h("video", video) : h("img", { src: address, alt: label }));
    } catch (error) {
      if (!own.aborted) fill(content, failure(error));
    }
  }

  slider.oninput = show;
  return (newer) => {
    const follows = slider.value === slider.max;
    listed = newer;
    slider.max = newer.steps.length - 1;
    slider.hidden = newer.steps.length < 2;
    if (follows) slider.value = slider.max;
    show();
  };
}

function histogram({ edges, counts, not_finite: notFinite }, name) {
  const [most, width] = [Math.max(...counts, 1), 300 / counts.length];
  const [low, high] = [edges[0], edges.at(-1)].map((edge) => exact(edge, 4));
  const total = counts.reduce((a, b) => a + b, 0);
  const bar = (size, n) => {
    const height = (124 * size) / most;
    return svg("rect.dot", { x: n * width, y: 128 - height, width: width - 1, height });
  };
  const label = `${name}: ${count(total, "value")} from ${low} to ${high}`;
  return [
    svg(
      "svg.chart.series-0",
      { viewBox: "0 0 300 150", role: "img", "aria-label": label },
      counts.map(bar),
      svg("line.rule", { x1: 0, x2: 300, y1: 128, y2: 128 }),
      svg("text", { x: 0, y: 144 }, low),
      svg("text.end", { x: 300, y: 144 }, high),
    ),
    notFinite > 0 && h("p.caution", `Not finite: ${count(notFinite, "value")}.`),
  ];
}
