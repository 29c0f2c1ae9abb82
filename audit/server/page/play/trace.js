// A game's events, folded into the rows of the list and the stops of the scrubber.

const UNLISTED = new Set(["paused", "speed", "checkpoint", "memory", "agent"]);
const LANDMARKS = new Set(["loaded", "saved", "milestone", "checkpoint"]);
const PRESSES_A_ROW = 12;

const [STARTED, RETRIED] = ["model_call_started", "model_call_retried"];
const UNUSABLE = ["error", "empty", "unparsable", "cut_off", "refused", "abandoned"];

export const isCall = ({ type }) => ["model_call", "llm_call", STARTED, RETRIED].includes(type);

export const isHuman = ({ type, by }) => by === "human" && !UNLISTED.has(type);

export function isFault({ type, payload }) {
  if (type === "turn_finished") return payload.status === "error";
  const failed =
    UNUSABLE.includes(payload.status) || ["agent_died", "agent_gone"].includes(payload.what);
  return failed || Boolean(payload.error) || ["error", "warning", "unparsable"].includes(type);
}

export class Trace {
  seq = 0;
  /** Each is a turn, or outside any turn some presses, a call or one other event. */
  rows = [];
  /** The `seq` after each change of the game. A turn's last is its end, where memory is kept. */
  stops = [0];
  /** The events after which branches and checkpoints may differ. */
  landmarks = [];
  /** For each branch, the `seq` at which it begins and the one that it goes on from. */
  branches = [{ first: 0, from: null }];
  #openCalls = new Map();

  add(event) {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    if (LANDMARKS.has(event.type)) this.landmarks.push(event);
    if (event.type === "loaded") this.branches.push({ first: event.seq, from: event.payload.seq });
    if (event.turn === null && UNLISTED.has(event.type)) return;
    if (!continues(this.rows.at(-1), event)) {
      this.rows.push({
        turn: event.turn,
        branch: event.branch,
        first: event.seq,
        events: [],
        calls: [],
        version: 0,
      });
    }
    const row = this.rows.at(-1);
    row.events.push(event);
    row.last = event.seq;
    row.version++;
    if (isCall(event)) this.#addCall(event, row);
    if (event.type === "turn_finished" && this.stops.at(-1) > row.first) this.stops.pop();
    if (["action", "loaded", "turn_finished"].includes(event.type)) this.stops.push(event.seq);
  }

  /** A call is shown in the row where it started, and again if it ends in another. */
  #addCall({ type, payload }, row) {
    const call = this.#openCalls.get(payload.call) ?? { told: {}, retries: [], rows: [] };
    if (type === RETRIED) call.retries.push(payload);
    else call.told = { ...call.told, error: null, ...payload };
    if (type !== RETRIED) call.waiting = type === STARTED;
    if (type === STARTED) this.#openCalls.set(payload.call, call);
    if (!call.rows.includes(row)) {
      call.rows.push(row);
      row.calls.push(call);
    }
    for (const each of call.rows) each.version++;
  }

  /** Makes a test of whether an event is on a branch, or in the history that it shares. */
  lineage(branch) {
    const spans = [];
    for (let last = Infinity; this.branches[branch];) {
      const { first, from } = this.branches[branch];
      spans.push([first, Math.min(last, (this.branches[branch + 1]?.first ?? Infinity) - 1)]);
      if (!from) break;
      [branch, last] = [lastUpTo(this.branches, from, (each) => each.first), from];
    }
    return (seq) => spans.some(([first, last]) => first <= seq && seq <= last);
  }

  stopAt(seq) {
    return lastUpTo(this.stops, seq, (stop) => stop);
  }

  /** In words: "after turn 12". */
  describe(seq) {
    const row = this.rows[lastUpTo(this.rows, seq, (each) => each.first)];
    if (this.stopAt(seq) === 0 && !row?.turn) return "at power-on";
    return row.turn
      ? `${seq < row.last ? "in" : "after"} turn ${row.turn.toLocaleString("en")}`
      : `after event ${seq.toLocaleString("en")}`;
  }
}

/** The index of the last of these sorted items whose key is at most `limit`, or -1. */
export function lastUpTo(items, limit, key) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function continues(row, event) {
  if (!row || row.turn !== event.turn) return false;
  const [{ type, by, payload }] = row.events;
  if (type === STARTED && isCall(event) && payload.call === event.payload.call) return true;
  const presses = type === "action" && event.type === "action" && by === event.by;
  return event.turn !== null || (presses && row.events.length < PRESSES_A_ROW);
}
