// Loading, empty and error states, and passing notices.

import { get, sleep } from "./api.js";
import { fill, h, whenChanged } from "./dom.js";
import { sentence, withCode } from "./format.js";

const REFRESH_MS = 3000;
const notices = document.getElementById("notices");

export const loading = (what) => h("p.loading", { role: "status" }, `${what}…`);

export const empty = (title, ...rest) => h("div.empty", h("h2", title), h("p", rest));

export function failure(error, retry) {
  return h(
    "div.failure",
    { role: "alert" },
    explain(error),
    retry && h("button", { onclick: retry }, "Try again"),
  );
}

/**
 * An element that shows `draw(answer)` once the server has answered.
 * While `again(answer)` holds it asks again, and redraws if the answer has changed.
 */
export function loaded(path, { signal, what, draw, again = () => false }) {
  const element = h("div.loaded");
  async function load() {
    const show = whenChanged(fill(element, loading(what)), draw);
    try {
      for (;;) {
        const began = performance.now();
        const answer = await get(path, signal);
        show(answer);
        if (!again(answer)) return;
        await sleep(Math.max(REFRESH_MS, 5 * (performance.now() - began)), signal);
        while (document.hidden) await sleep(REFRESH_MS, signal);
      }
    } catch (error) {
      if (!signal.aborted) fill(element, failure(error, load));
    }
  }
  load();
  return element;
}

/** Makes a function that gives a new signal each time, and aborts the one before. */
export function latest(signal) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([signal, current.signal]);
  };
}

/** Shows why something that the user asked for was not done. */
export function complain(error) {
  fill(notices, h("div.notice", explain(error), h("button", { onclick: dismiss }, "Dismiss")));
}

export const dismiss = () => fill(notices);

function explain({ message, hint }) {
  return [h("strong", withCode(sentence(message))), hint && h("p", withCode(sentence(hint)))];
}
