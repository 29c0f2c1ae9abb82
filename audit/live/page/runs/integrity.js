// What verification finds. The first level is checked at once, and the others when asked for.

import { fill, h } from "../common/dom.js";
import { capital, sentence } from "../common/format.js";
import { badge, findingList, table } from "../common/parts.js";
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

export function integrity(path, signal) {
  const [result, next] = [h("div"), latest(signal)];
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
  return h("div.stack.tight", result, h("div.row", buttons));
}

function draw({ levels, findings, notes }) {
  function row({ name, standing, details }) {
    const told = standing === "inconclusive" ? details.map(sentence).join(" ") : LEVELS[name].shows;
    return [
      h("span.clipped", capital(name)),
      badge(standing),
      h("span.quiet", { title: details.join("\n") }, told),
    ];
  }
  return [
    table(["Level", "Standing", "Passing shows that"], levels.map(row)),
    findingList(findings),
    notes.length > 0 &&
      h(
        "ul.limits",
        notes.map((note) => h("li", note)),
      ),
  ];
}
