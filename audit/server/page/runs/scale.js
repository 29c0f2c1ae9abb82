// An axis: where each value lies, and round ticks whose labels spell them truly.

import { compact } from "../common/format.js";

/** The least and the greatest. Spreading many values into Math.min would overflow the stack. */
export const extent = (values) =>
  values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

/** Maps `low` to `high` onto `from` to `to`. With `room`, in pixels, the labels fit side by side. */
export function scale([low, high], from, to, { log = false, room = Infinity } = {}) {
  if (!(high - low > 1e-12 * Math.abs(high)))
    [low, high] = log ? [low / 2, high * 2] : [Math.min(low, 0), Math.max(high, 0) || -low || 1];
  const measure = log ? (value) => Math.log(Math.max(value, low)) : (value) => value;
  const share = (value) => (measure(value) - measure(low)) / (measure(high) - measure(low));
  let ticks = (log && powers(low, high)) || even(low, high, 5);
  if (spelled(ticks).join("   ").length * 7 > room) ticks = even(low, high, 3);
  const place = (value) => from + share(value) * (to - from);
  return Object.assign(place, { ticks, labels: spelled(ticks) });
}

function even(low, high, most) {
  const magnitude = 10 ** Math.floor(Math.log10((high - low) / most));
  const fits = (each) => (high - low) / (each * magnitude) <= most;
  const step = magnitude * ([1, 2, 2.5, 5].find(fits) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, n) => +((first + n) * step).toPrecision(14) + 0);
}

/** Nothing if the range is too narrow for three of them. */
function powers(low, high) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.floor(Math.log10(high))];
  const ticks = [];
  for (let power = first; power <= last; power += Math.ceil((last - first + 1) / 8))
    for (const digit of last - first < 3 ? [1, 2, 5] : [1]) ticks.push(+`${digit}e${power}`);
  const inside = ticks.filter((tick) => tick >= low && tick <= high);
  return inside.length > 2 && inside;
}

function spelled(ticks) {
  let digits = 3;
  while (digits < 14 && ticks.some((tick) => +tick.toPrecision(digits) !== tick)) digits++;
  return ticks.map((tick) => compact(tick, digits));
}
