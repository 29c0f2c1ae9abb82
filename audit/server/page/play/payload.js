// A dialog with the whole of a row: its screens, and each event in full and as raw JSON.

import { fill, h } from "../common/dom.js";
import { clock, number } from "../common/format.js";
import { badge, facts, openDialog } from "../common/parts.js";
import { loaded } from "../common/states.js";
import { keys, titleOf } from "./cards.js";

const EVENTS_SHOWN = 200;
const FOLDED_FROM = 160; // characters of JSON

export function openPayload(game, screens, row) {
  const { body, signal } = openDialog(titleOf(row), "wide");
  const length = row.last - row.first + 1;
  const shot = (seq, caption) =>
    h(
      "figure",
      screens.thumbnail(seq, `The screen ${caption.toLowerCase()}`),
      h("figcaption.quiet", caption),
    );
  const path = `${game.path}/events?after=${row.first - 1}&limit=${Math.min(length, EVENTS_SHOWN)}`;
  const draw = ({ events }) => [
    h(
      "details.event",
      h("summary", "Raw JSON"),
      h("pre", { tabindex: 0 }, JSON.stringify(events, null, 2)),
    ),
    events.map(section),
    events.length < length &&
      h("p.quiet", `The first ${number(events.length)} of ${number(length)} events.`),
  ];
  fill(
    body,
    h(
      "div.payload",
      h("div.shots", shot(row.first - 1, "Before"), shot(row.last, "After")),
      loaded(path, { signal, what: "Reading the events", draw }),
    ),
  );
}

function section({ seq, type, by, time, payload }) {
  return h(
    "section.event",
    h(
      "div.row",
      h("h3", type),
      by !== "agent" && badge(by, by === "human" ? "warn" : null),
      h("span.quiet", `event ${number(seq)} at ${clock(time)}`),
    ),
    type === "action"
      ? h("p", keys([payload]))
      : facts(Object.entries(payload).map(([name, value]) => [name, spelled(value)])),
  );
}

/** Text keeps its line breaks, and so does each message of a chat. */
function spelled(value) {
  if (value === null || typeof value === "string") return value;
  const isChat =
    Array.isArray(value) &&
    value.length > 0 &&
    value.every((each) => typeof each?.role === "string");
  if (isChat)
    return value.map(({ role, content }) => h("p.message", h("b", role), partsOf(content)));
  const short = JSON.stringify(value);
  if (short.length <= FOLDED_FROM) return h("code", short);
  return h(
    "details",
    h("summary.clipped", h("code", short.slice(0, FOLDED_FROM))),
    h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2)),
  );
}

function partsOf(content) {
  const plain = (part) =>
    typeof part === "string"
      ? part
      : typeof part?.text === "string"
        ? part.text
        : JSON.stringify(part);
  return [content].flat().map(plain).join("\n");
}
