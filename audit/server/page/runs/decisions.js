// The register of decisions, newest first.

import { fill, h } from "../common/dom.js";
import { capital } from "../common/format.js";
import { badge, facts, findingList } from "../common/parts.js";
import { empty, loaded } from "../common/states.js";

export function decisionsView({ id, signal }) {
  const search = h("input", { type: "search", placeholder: "Words or a status" });

  function draw({ decisions, findings }) {
    const byId = new Map(decisions.map((each) => [each.id, each]));
    const list = h("div");
    function filter() {
      const words = search.value.toLowerCase().split(/\s+/);
      const found = decisions
        .filter((each) => words.every((word) => textOf(each).includes(word)))
        .reverse();
      fill(
        list,
        found.length
          ? h(
              "div.panel.flush",
              found.map((each) => entry(each, byId, each.id === id)),
            )
          : empty("No decision matches", "Try fewer words."),
      );
    }
    search.oninput = filter;
    filter();
    requestAnimationFrame(() => list.querySelector("[open] summary")?.focus());
    return h(
      "div.stack",
      findings.length > 0 &&
        h(
          "div.failure",
          { role: "alert" },
          h("strong", "The register does not verify. Restore these entries from git."),
          findingList(findings),
        ),
      decisions.length > 0
        ? list
        : !findings.length &&
            empty("No decisions yet", "Record one with ", h("code", "audit decide"), "."),
    );
  }

  const body = loaded("/decisions", { signal, what: "Reading the register", draw });
  return h(
    "div.sheet",
    h("header.title", h("h1", "Decisions"), h("label.field", h("span", "Filter"), search)),
    body,
  );
}

const textOf = (each) =>
  [each.title, each.status, ...Object.values(each.sections).flat()].join(" ").toLowerCase();

function entry(decision, byId, open) {
  const link = ({ relation, id }) => [
    capital(relation),
    h("a", { href: `#/decisions/${id}` }, byId.get(id)?.title ?? id),
  ];
  const section = ([heading, texts]) => [
    heading,
    texts.length > 0 && texts.map((text) => h("p", text)),
  ];
  const changed = decision.status !== decision.status_when_recorded;
  return h(
    "details.decision",
    { open },
    h(
      "summary",
      h("span.quiet.numeric", decision.number),
      h("b", decision.title),
      badge(decision.status),
      h("time.quiet", decision.date),
    ),
    facts([
      ...Object.entries(decision.sections).map(section),
      ...decision.links.map(link),
      ["When recorded", changed && decision.status_when_recorded],
      ["Id", h("code", decision.id)],
    ]),
  );
}
