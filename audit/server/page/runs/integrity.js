// What verification finds. The first level is checked at once, and the others when asked for.

import { fill, h } from "../common/dom.js";
import { capital, sentence } from "../common/format.js";
import { badge, findingList, panel, table } from "../common/parts.js";
import { latest, loaded } from "../common/states.js";

const LEVELS = {
  intact: {
    ask: "Check the hashes",
    doing: "Reading every byte",
    shows: "No byte changed, and the claims follow from the attempts.",
  },
  replayed: {
    ask: "Replay",
    doing: "Replaying every route and attempt",
    shows: "The stored buttons reach the stored results.",
  },
  "re-examined": {
    ask: "Re-examine",
    doing: "Holding the sittings again",
    shows: "The stored weights choose the stored buttons.",
  },
};

/** The panel, a verdict and an alarm to put above the claims, and a way to check again. */
export function integrity(path, signal) {
  const [result, alarm, verdict, next] = [
    h("div"),
    h("div"),
    h("span.badges", badge("not yet verified")),
    latest(signal),
  ];

  function draw({ levels, findings, notes }) {
    const passed = levels.filter((level) => level.standing === "passed").map((level) => level.name);
    fill(
      verdict,
      findings.length ? badge("fails verification", "bad") : badge(passed.join(", "), "good"),
    );
    const advice = "This run is damaged, so its claims do not stand. Restore it from a copy.";
    fill(
      alarm,
      findings.length > 0 &&
        h("div.failure", { role: "alert" }, h("strong", advice), findingList(findings)),
    );
    return [
      table(["Level", "Standing", "Meaning"], levels.map(row)),
      notes.length > 0 &&
        h(
          "ul.limits",
          notes.map((note) => h("li", note)),
        ),
    ];
  }

  function check(depth) {
    fill(
      result,
      loaded(`${path}/integrity?depth=${depth}`, {
        signal: next(),
        what: LEVELS[depth].doing,
        draw,
      }),
    );
  }

  check("intact");
  const buttons = Object.entries(LEVELS).map(([depth, { ask }]) =>
    h("button", { onclick: () => check(depth) }, ask),
  );
  return {
    element: panel("Integrity", h("div.stack.tight", result, h("div.row", buttons))),
    verdict,
    alarm,
    again: () => check("intact"),
  };
}

function row({ name, standing, details }) {
  const { shows } = LEVELS[name];
  const meanings = {
    passed: shows,
    failed: "The findings are at the top of the page.",
    inconclusive: details.map(sentence).join(" "),
    "not checked": `Would show that ${shows.toLowerCase()}`,
  };
  return [
    h("span.clipped", capital(name)),
    badge(standing),
    h("span.quiet", { title: details.join("\n") }, meanings[standing]),
  ];
}
