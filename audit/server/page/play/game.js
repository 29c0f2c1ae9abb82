// What the page knows of one game. Its parts watch this, and draw at most once a frame.

import { post, url } from "../common/api.js";
import { complain, dismiss } from "../common/states.js";
import { follow } from "./stream.js";
import { Trace } from "./trace.js";

const ADDRESS_MS = 200;

export class Game {
  trace = new Trace();
  summary = null;
  #watchers = [];
  #frame = null;
  #timer = null;

  /** `query` is the address's: it holds the moment that is shown, and the filters. */
  constructor(id, query, signal) {
    Object.assign(this, { id, query, signal, path: url`/games/${id}` });
  }

  /** Ends only with a refusal, or when the view is left. */
  follow() {
    const receive = (kind, data) => {
      if (kind === "trace") this.trace.add(data);
      if (kind === "game") this.summary = data;
      this.redraw();
    };
    return follow(this.path, () => this.trace.seq, receive, this.signal);
  }

  watch(draw) {
    this.#watchers.push(draw);
  }

  /** The `seq` of the past moment that is shown, or null for the present. */
  get viewing() {
    const seq = this.query.get("at");
    return /^\d+$/.test(seq) ? Math.min(Number(seq), this.trace.seq) : null;
  }

  /** Whether this server can play it now. */
  get isOpen() {
    return ["running", "paused"].includes(this.summary.status);
  }

  /** The branch that was chosen in the tree, or else the current one. */
  get branch() {
    const chosen = this.query.get("branch");
    return /^\d+$/.test(chosen) ? Number(chosen) : this.summary.branch;
  }

  view(seq) {
    if (seq === null) this.query.delete("branch");
    this.keep("at", seq);
  }

  /** Keeps a value in the address, so that it survives a reload. */
  keep(name, value) {
    value === null || value === "" ? this.query.delete(name) : this.query.set(name, value);
    clearTimeout(this.#timer);
    const address = `#/play/${this.id}${this.query.size ? `?${this.query}` : ""}`;
    this.#timer = setTimeout(
      () => this.signal.aborted || history.replaceState(null, "", address),
      ADDRESS_MS,
    );
    this.redraw();
  }

  /** Posts to one of the game's routes. Returns whether it was done, and otherwise shows why not. */
  async act(route, body) {
    try {
      const { id = this.id } = await post(`${this.path}/${route}`, body);
      dismiss();
      if (id !== this.id) location.hash = `#/play/${id}`; // it goes on in a fork
      return true;
    } catch (error) {
      complain(error);
      return false;
    }
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.summary && !this.signal.aborted) for (const draw of this.#watchers) draw();
    });
  }
}
