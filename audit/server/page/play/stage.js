// The screen, the scrubber under it, and going back to the moment that they show.

import { fill, h, whenChanged } from "../common/dom.js";
import { capital } from "../common/format.js";
import { askName } from "./naming.js";

const REFUTES = "Begins a new branch and erases nothing. It refutes “no human action”.";
const MARKS = 200; // places along the scrubber

export function stage(game, screens, bezel) {
  const { trace } = game;
  const project = screens.projector(bezel.querySelector("canvas"));
  const marks = h("div.marks-along", { "aria-hidden": true });
  const showMarks = whenChanged(marks, (all) =>
    all.map(([kind, at]) => h("i", { class: kind, style: { left: `${at}%` } })),
  );
  const slider = h("input", { type: "range", "aria-label": "Moment", oninput: scrub });
  const moment = h("span.moment.grow");
  const rewind = h(
    "button",
    { title: REFUTES, onclick: () => goBack("rewind", { seq: game.viewing }) },
    "Rewind here",
  );
  const branch = h("button", { title: REFUTES, onclick: branchOff }, "Branch…");
  const present = h("button", { onclick: leavePast }, "Latest");

  function scrub() {
    const stop = Number(slider.value);
    game.view(stop === trace.stops.length - 1 ? null : trace.stops[stop]);
  }

  function leavePast() {
    game.view(null);
    slider.focus();
  }

  let going = false;
  async function goBack(route, body) {
    if (going || body.seq === null) return; // the second click of a double click
    going = true;
    if (await game.act(route, body)) leavePast();
    going = false;
  }

  function branchOff() {
    const seq = game.viewing ?? trace.seq;
    askName(`Branch off ${trace.describe(seq)}`, "Branch", (name) =>
      goBack("branch", { seq, name }),
    );
  }

  game.watch(() => {
    const { viewing, isOpen } = game;
    const caughtUp = trace.seq >= game.summary.seq;
    const stop = viewing === null ? trace.stops.length - 1 : trace.stopAt(viewing);
    if (caughtUp || (viewing === null && isOpen))
      project(trace.stops[stop], viewing === null && isOpen);
    Object.assign(slider, { max: trace.stops.length - 1, value: stop });
    slider.ariaValueText = viewing === null ? presentOf(game) : capital(trace.describe(viewing));
    if (moment.textContent !== slider.ariaValueText) fill(moment, slider.ariaValueText);
    const live = slider.ariaValueText === "Live";
    moment.dataset.moment = viewing !== null ? "past" : live ? "running" : "still";
    bezel.classList.toggle("dark", caughtUp && stop === 0);
    bezel.classList.toggle("past", viewing !== null);
    rewind.disabled = viewing === null || !isOpen;
    branch.disabled = !isOpen;
    present.disabled = viewing === null;
    showMarks(placesOf(trace));
  });
  const scrubber = h("div.scrubber", marks, slider);
  return h(
    "section.stage",
    { "aria-label": "Screen" },
    bezel,
    scrubber,
    h("div.row", moment, rewind, branch, present),
  );
}

function presentOf({ summary, isOpen }) {
  const abandoned = ["died", "gone"].includes(summary.process);
  if (["running", "elsewhere"].includes(summary.status) && !abandoned) return "Live";
  return isOpen ? "The present" : "The end";
}

/** Where milestones and new branches lie, in percent. */
function placesOf(trace) {
  const last = Math.max(1, trace.stops.length - 1);
  const place = ({ seq }) => (100 * Math.round((MARKS * trace.stopAt(seq)) / last)) / MARKS;
  return ["milestone", "loaded"].flatMap((kind) => {
    const places = new Set(trace.landmarks.filter((event) => event.type === kind).map(place));
    return [...places].map((at) => [`at-${kind}`, at]);
  });
}
