// The tiles that a run visited, map by map, and how much of the run that covers.

import { fill, h, svg } from "../common/dom.js";
import { count, number, percent, sentence } from "../common/format.js";
import { loaded } from "../common/states.js";

const FRAMES = [50_000, 250_000, 1_000_000, 5_000_000];
const SHADES = 6;
const TILE = 14;
const WIDEST = 420;

export function heat(path, signal) {
  const element = h("div", { tabindex: -1 });
  function load(level) {
    function further() {
      element.focus();
      load(level + 1);
    }
    const draw = (found) => maps(found, level + 1 < FRAMES.length && further);
    const what = `Playing up to ${number(FRAMES[level])} frames again`;
    fill(element, loaded(`${path}/heat?frames=${FRAMES[level]}`, { signal, what, draw }));
  }
  load(0);
  return element;
}

function maps(found, further) {
  const most = found.maps
    .flatMap((map) => map.tiles)
    .reduce((best, tile) => Math.max(best, tile[2]), 1);
  const shade = (visits) =>
    Math.min(SHADES - 1, Math.floor((SHADES * Math.log(visits)) / Math.log(most + 1)));
  const shades = Array.from({ length: SHADES }, (_, n) => h(`i.shade-${n}`));
  return [
    h(
      "div.row",
      h("p.quiet.grow", coverage(found)),
      found.limited && further && h("button", { onclick: further }, "Cover more"),
    ),
    found.warning &&
      h("p.caution", sentence(`this may not be the same play, because ${found.warning}`)),
    found.maps.length > 0
      ? [
          h(
            "div.maps",
            found.maps.map((map) => figure(map, shade)),
          ),
          h(
            "p.legend.shades",
            "1",
            h("span", shades),
            `${count(most, "action")} on a tile, on a log scale`,
          ),
        ]
      : h("p.quiet", "None of these actions ended at a position in the game."),
  ];
}

function coverage(found) {
  const actions = `${number(found.actions)} of ${count(found.total_actions, "action")}`;
  const share = found.total_actions ? ` (${percent(found.actions / found.total_actions)})` : "";
  const spread = !found.limited
    ? ""
    : found.episodes > 1
      ? ", spread over the run"
      : ", from its beginning";
  const lost = found.unreachable_episodes
    ? ` ${count(found.unreachable_episodes, "episode")} from a state file cannot be played again.`
    : "";
  return `Covers ${actions}${share}, in ${number(found.episodes)} of ${count(found.total_episodes, "episode")}${spread}.${lost}`;
}

function figure({ map, entered_at: name, tiles }, shade) {
  const [xs, ys] = [0, 1].map((axis) => tiles.map((tile) => tile[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const [across, down] = [Math.max(...xs) - left + 1, Math.max(...ys) - top + 1];
  const size = Math.max(2, Math.min(TILE, Math.floor(WIDEST / Math.max(across, down))));
  const tile = ([x, y, visits]) =>
    svg(
      `rect.shade-${shade(visits)}`,
      { x, y, width: 0.93, height: 0.93 },
      svg("title", `x ${x}, y ${y}: ${count(visits, "action")}`),
    );
  const attributes = {
    viewBox: `${left} ${top} ${across} ${down}`,
    width: across * size,
    height: down * size,
    role: "img",
    "aria-label": `Map ${map}: ${count(tiles.length, "tile")} visited`,
  };
  return h(
    "figure",
    h("div.map", svg("svg", attributes, tiles.map(tile))),
    h("figcaption", h("b", `Map ${map}`), h("span.quiet", name ?? count(tiles.length, "tile"))),
  );
}
