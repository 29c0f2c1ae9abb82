// A game's events, folded into the rows of the list and the stops of the scrubber.

const UNLISTED = new Set(["paused", "speed", "checkpoint", "memory", "agent"]);
const LANDMARKS = new Set(["loaded", "saved", "milestone", "checkpoint"]);
const PRESSES_A_ROW = 12;

export const isCall = ({ type }) => type === "model_call" || type === "llm_call";

export const isHuman = ({ type, by }) => by === "human" && !UNLISTED.has(type);

export function isFault({ type, payload }) {
  if (type === "turn_finished") return payload.status === "error";
  const failed = ["error", "empty"].includes(payload.status) || payload.what === "agent_died";
  return failed || Boolean(payload.error) || ["error", "warning", "unparsable"].includes(type);
}

export class Trace {
  seq = 0;
  /** Each is a turn, some presses outside any turn, or one other event. Only the last can change. */
  rows = [];
  /** The `seq` after each change of the game. A turn's last is its end, where memory is kept. */
  stops = [0];
  /** The events after which branches and checkpoints may differ. */
  landmarks = [];

  add(event) {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    if (LANDMARKS.has(event.type)) this.landmarks.push(event);
    if (event.turn === null && UNLISTED.has(event.type)) return;
    if (!continues(this.rows.at(-1), event)) {
      this.rows.push({ turn: event.turn, branch: event.branch, first: event.seq, events: [] });
    }
    const row = this.rows.at(-1);
    row.events.push(event);
    row.last = event.seq;
    if (event.type === "turn_finished" && this.stops.at(-1) > row.first) this.stops.pop();
    if (["action", "loaded", "turn_finished"].includes(event.type)) this.stops.push(event.seq);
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
  const [{ type, by }] = row.events;
  const presses = type === "action" && event.type === "action" && by === event.by;
  return event.turn !== null || (presses && row.events.length < PRESSES_A_ROW);
}
