// The register of decisions, newest first, with what a check of their evidence finds.

import { h, refill } from "../common/dom.js";
import { capital } from "../common/format.js";
import { badge, facts, findingList } from "../common/parts.js";
import { empty, loaded } from "../common/states.js";
import { pageOf } from "./links.js";

export function decisionsView({ id, signal }) {
  const search = h("input", { type: "search", placeholder: "Words or a status", oninput: filter });
  const [list, opened] = [h("div"), new Set([id])];
  let decisions;
  let doubts = [];

  function filter() {
    if (!decisions?.length) return;
    const byId = new Map(decisions.map((each) => [each.id, each]));
    const words = search.value.toLowerCase().split(/\s+/);
    const found = decisions.filter((each) => words.every((word) => textOf(each).includes(word)));
    const entries = found.reverse().map((each) => entry(each, byId, opened, doubts));
    const none = () => empty("No decision matches", "Try fewer words.");
    refill(list, found.length ? h("div.panel.flush", entries) : none());
  }

  function draw(answer) {
    if (!decisions) requestAnimationFrame(() => list.querySelector("[open] summary")?.focus());
    decisions = answer.decisions;
    filter();
    const advice = "The register does not verify. Restore these entries from git.";
    return h(
      "div.stack",
      alarm(advice, answer.findings),
      decisions.length > 0
        ? list
        : !answer.findings.length &&
            empty("No decisions yet", "Record one with ", h("code", "audit decide"), "."),
    );
  }

  function drawEvidence({ findings, notes }) {
    doubts = findings;
    filter();
    const remarks = notes.map((note) => h("li", note));
    return h(
      "div.stack.tight.tools",
      alarm("Cited evidence is missing, or no longer matches.", findings),
      notes.length > 0 &&
        h("details", h("summary", "What the check could not confirm"), h("ul.limits", remarks)),
    );
  }

  const again = () => true;
  return h(
    "div.sheet",
    h("header.title", h("h1", "Decisions"), h("label.field", h("span", "Filter"), search)),
    loaded("/decisions/evidence", {
      signal,
      what: "Checking the evidence",
      again,
      draw: drawEvidence,
    }),
    loaded("/decisions", { signal, what: "Reading the register", again, draw }),
  );
}

const alarm = (text, findings) =>
  findings.length > 0 &&
  h("div.failure", { role: "alert" }, h("strong", text), findingList(findings));

const textOf = (each) =>
  [each.title, each.status, ...Object.values(each.sections).flat()].join(" ").toLowerCase();

function entry(decision, byId, opened, doubts) {
  const link = ({ relation, id }) => [
    capital(relation),
    h("a", { href: `#/decisions/${id}` }, byId.get(id)?.title ?? id),
  ];
  const cited = ({ text, key }) => (key ? h("a", { href: pageOf(key) }, text) : text);
  const sections = { ...decision.sections, Evidence: decision.evidence.map(cited) };
  const section = ([heading, texts]) => [
    heading,
    texts.length > 0 && texts.map((text) => h("p", text)),
  ];
  const changed = decision.status !== decision.status_when_recorded;
  const ontoggle = ({ target }) => opened[target.open ? "add" : "delete"](decision.id);
  return h(
    "details.decision",
    { open: opened.has(decision.id), ontoggle },
    h(
      "summary",
      { "data-key": decision.id },
      h("span.quiet.numeric", decision.number),
      h("b", decision.title),
      h(
        "span.badges",
        badge(decision.status),
        decision.corrected && badge("corrected", "warn"),
        doubts.some(({ path }) => path.endsWith(decision.file)) && badge("evidence fails", "bad"),
      ),
      h("time.quiet", decision.date),
    ),
    facts([
      ...Object.entries(sections).map(section),
      ...decision.links.map(link),
      ["When recorded", changed && decision.status_when_recorded],
      ["Id", h("code", decision.id)],
    ]),
  );
}
