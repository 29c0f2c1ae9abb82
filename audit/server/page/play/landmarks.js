// Keeping a part in step with a route whose answer changes only at a landmark of the trace.

import { get, sleep } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { failure } from "../common/states.js";

const REST_MS = 300;

/** An element in which `draw(element, answer)` is called at first, and after each landmark. */
export function atLandmarks(game, route, draw) {
  const element = h("div");
  let seen = -1;
  let busy = false;
  game.watch(async () => {
    if (busy) return;
    for (busy = true; seen < game.trace.landmarks.length; await sleep(REST_MS)) {
      seen = game.trace.landmarks.length;
      try {
        draw(element, await get(`${game.path}/${route}`, game.signal));
      } catch (error) {
        fill(element, failure(error));
      }
    }
    busy = false;
  });
  return element;
}
