// The rows of the list: a card for a turn, and a line for what happened outside any.

import { h } from "../common/dom.js";
import { clock, number } from "../common/format.js";
import { badge } from "../common/parts.js";
import { promptOf, replyOf, retriesOf, usageOf } from "./calls.js";
import { isCall, isFault, isHuman } from "./trace.js";

const FACES = {
  up: "↑",
  down: "↓",
  left: "←",
  right: "→",
  a: "A",
  b: "B",
  start: "Start",
  select: "Select",
};
const KEYS_SHOWN = 14;
const ACTORS = { human: "A human", agent: "The agent", system: "The server" };

const LINE = 1.5; // rem

export function heightOf({ turn, calls }) {
  if (!turn) return 2.75;
  return 10.75 + LINE * (2 * (calls.length > 0) + calls.some((call) => call.retries.length));
}

export const titleOf = (row) =>
  row.turn ? `Turn ${number(row.turn)}` : `Event ${number(row.first)}`;

export function card(row, trace, screens, open) {
  const more = h(
    "button.link",
    {
      onclick: (event) => (event.stopPropagation(), open()),
      tabindex: -1,
      "aria-label": `Payload of ${titleOf(row)}`,
    },
    "Payload",
  );
  const time = h("time.quiet", { datetime: row.events[0].time }, clock(row.events[0].time));
  if (!row.turn)
    return h(
      "div.happening",
      { class: toneOf(row.events.at(-1)) },
      h("span.clipped.grow", happening(row, trace)),
      time,
      more,
    );
  const { events, calls } = row;
  const call = calls.at(-1);
  const of = (type) => events.filter((event) => event.type === type).map((event) => event.payload);
  const [[start], [end]] = [of("turn_started"), of("turn_finished")];
  const fault = events.find((event) => isFault(event) && event.type !== "model_call_retried");
  const line = (name, content, kind) =>
    content && h("div", { class: kind }, h("dt", name), h("dd", content));
  return h(
    "div.card",
    screens.thumbnail(row.first, `The screen at the start of turn ${row.turn}`),
    h(
      "div.card-text",
      h(
        "header",
        h("h3", titleOf(row)),
        h("span.quiet.clipped.grow", text(start?.goal)),
        marks(row, end),
        time,
        more,
      ),
      h(
        "dl",
        line("Saw", of("observation").slice(-1).map(text)[0]),
        line("Asked", call && promptOf(call)),
        line("Replied", call && replyOf(call)),
        line("Decided", decision(of("decision").at(-1)), fault ? null : "tall"),
        line("Pressed", of("action").length > 0 && keys(of("action"))),
        line("Model", call && usageOf(calls)),
        line("Retries", retriesOf(calls), "retried"),
        line("Error", fault && faultText(fault), "fault"),
      ),
    ),
  );
}

/** Any JSON value, on one line. An object with one text is just that text. */
function text(value) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.map(nested).join(" ");
  const entries = Object.entries(value).filter(([, each]) => each !== null);
  if (entries.length === 1 && typeof entries[0][1] === "string") return entries[0][1];
  return entries.map(([key, each]) => `${key} ${nested(each)}`).join(" · ");
}

function nested(value) {
  if (value === null || typeof value !== "object") return String(value);
  const pair = ([key, each]) => (Array.isArray(value) ? nested(each) : `${key} ${nested(each)}`);
  return `(${Object.entries(value).map(pair).join(", ")})`;
}

function marks({ events, branch }, end) {
  const has = (test) => events.some(test);
  return [
    events
      .filter(({ type }) => type === "milestone")
      .slice(-1)
      .map(({ payload }) => badge(payload.labels.at(-1), payload.admitted ? "good" : "warn")),
    has(isHuman) && badge("human", "warn"),
    has(({ type }) => type === "loaded") && badge("load", "warn"),
    end?.status !== "ok" && badge(end?.status ?? "in progress"),
    branch > 0 && badge(`branch ${branch}`),
  ];
}

function decision(payload) {
  if (!payload) return null;
  const { action, reasoning, ...rest } = payload;
  return [action !== undefined && h("b.chosen", text(action)), text(reasoning ?? rest)];
}

function faultText({ type, payload }) {
  return (
    text(payload.error ?? payload.message) ||
    (isCall({ type })
      ? `The call was ${text(payload.status).replace("_", " ")}.`
      : `${type} ${text(payload)}`)
  );
}

export function keys(actions) {
  const steps = actions.flatMap((action) => action.steps);
  const key = ({ button, wait }) =>
    h("kbd", { title: button }, button ? (FACES[button] ?? button) : `wait ${wait}`);
  const { position } = actions.at(-1);
  return [
    steps.slice(0, KEYS_SHOWN).map(key),
    steps.length > KEYS_SHOWN && `+${number(steps.length - KEYS_SHOWN)} `,
    position && h("span.quiet", ` to map ${position.map} (${position.x}, ${position.y})`),
  ];
}

function toneOf(event) {
  if (isFault(event)) return "bad";
  return event.by === "human" ? "warn" : event.type === "milestone" ? "good" : null;
}

function loadText({ kind, name, seq }, trace) {
  if (kind === "load") return `loaded “${name}”`;
  return `${kind === "branch" ? `branched off as “${name}”` : "rewound, to go on"} ${trace.describe(seq)}`;
}

function happening({ events, calls }, trace) {
  const [{ type, by, payload, branch }] = events;
  const who = h("b", ACTORS[by]);
  if (calls.length) {
    const [call] = calls;
    const told = [replyOf(call), text(call.told.error), usageOf(calls), retriesOf(calls)];
    return [h("b", "The model"), ": ", told.filter(Boolean).join(" · ")];
  }
  switch (type) {
    case "action":
      return [who, " pressed ", keys(events.map((event) => event.payload))];
    case "saved":
      return [who, ` saved “${payload.name}”`];
    case "loaded":
      return [who, ` ${loadText(payload, trace)}. Branch ${branch} begins.`];
    case "milestone":
      return [
        h("b", payload.admitted ? "Milestone" : "Milestone that did not replay"),
        ` ${payload.labels.join(", ")}`,
      ];
    case "lifecycle":
      return [
        h("b", LIFECYCLE[payload.what] ?? `The game ${payload.what}`),
        payload.detail && `: ${payload.detail}`,
      ];
    default:
      return [h("b", type), " ", text(payload.message ?? payload)];
  }
}

const LIFECYCLE = {
  agent_started: "The agent started",
  agent_exited: "The agent exited",
  agent_died: "The agent died",
  agent_joined: "The agent joined",
  agent_gone: "The agent is gone",
  allowed: "The spending limit was set",
  over: "The game is over",
};
