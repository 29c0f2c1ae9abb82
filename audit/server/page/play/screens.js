// Fetching a game's screens onto canvases, gently: the server has presses to answer.

import { get, sleep } from "../common/api.js";
import { h } from "../common/dom.js";

const KEPT = 300;
const SETTLE_MS = 60; // a thumbnail that scrolls by faster is never asked for
const REST_MS = 30; // between two screens on the stage

export function canvas(kind, label) {
  return h(`canvas.${kind}`, { width: 160, height: 144, role: "img", "aria-label": label });
}

export class Screens {
  #kept = new Map();
  #queue = Promise.resolve();

  constructor(game) {
    this.game = game;
  }

  /** A canvas that shows the screen after an event, once those asked for earlier are done. */
  thumbnail(seq, label) {
    const target = canvas("thumbnail", label);
    if (this.#kept.has(seq)) return paint(target, this.#kept.get(seq), seq);
    const draw = async () => target.isConnected && paint(target, await this.#past(seq), seq);
    const fail = () => target.classList.add("missing");
    setTimeout(() => (this.#queue = this.#queue.then(draw).catch(fail)), SETTLE_MS);
    return target;
  }

  /** Makes a function that shows a moment on `target`. Only the newest wish is fetched. */
  projector(target) {
    let wanted;
    let busy = false;
    return async (seq, present) => {
      if (wanted?.seq !== seq) wanted = { seq, present };
      if (busy || wanted.shown) return;
      for (busy = true; !wanted.shown; await sleep(REST_MS)) {
        const wish = wanted;
        try {
          paint(
            target,
            await (wish.present ? this.#fetch("screenshot.png") : this.#past(wish.seq)),
            wish.seq,
          );
        } catch {
          target.classList.add("missing");
        }
        wish.shown = true;
      }
      busy = false;
    };
  }

  async #past(seq) {
    if (!this.#kept.has(seq)) this.#kept.set(seq, await this.#fetch(`screens/${seq}.png`));
    if (this.#kept.size > KEPT) this.#kept.delete(this.#kept.keys().next().value);
    return this.#kept.get(seq);
  }

  async #fetch(name) {
    const { path, signal } = this.game;
    return createImageBitmap(await get(`${path}/${name}`, signal, (response) => response.blob()));
  }
}

function paint(target, bitmap, seq) {
  target.getContext("2d").drawImage(bitmap, 0, 0);
  target.classList.remove("missing");
  target.dataset.seq = seq;
  return target;
}
