// One run: its claims first, and then what they rest on.

import { url } from "../common/api.js";
import { fill, h, whenChanged } from "../common/dom.js";
import { capital, date, number, setting, withCode } from "../common/format.js";
import { badge, facts, numeric, panel, table } from "../common/parts.js";
import { latest, loaded } from "../common/states.js";
import { annotations } from "./annotations.js";
import { curves } from "./curves.js";
import { exams } from "./exams.js";
import { heat } from "./heat.js";
import { integrity } from "./integrity.js";
import { media } from "./media.js";
import { milestones } from "./milestones.js";

export function runView({ id, signal }) {
  const path = url`/runs/${id}`;
  const checks = integrity(path, signal);
  const spare = h("div", checks.alarm, checks.element); // a run that cannot be read can still be verified
  let update;
  const body = loaded(path, {
    signal,
    what: "Reading the ledger",
    again: (run) => run.status !== "finished",
    draw: (run) => (update ??= layout(url`${id}`, run, checks, signal))(run),
  });
  return h("div.sheet.run", h("a.back", { href: "#/runs" }, "All runs"), body, spare);
}

/** Builds the parts once. The function that it returns redraws only those that changed. */
function layout(key, first, checks, signal) {
  const path = `/runs/${key}`;
  let status = first.status;
  const parts = [];
  function part(pick, draw) {
    const element = h("div");
    const show = whenChanged(element, draw);
    parts.push((run) => show(pick(run)));
    return element;
  }
  /** A part that asks the server itself, and does so anew whenever `pick` changes. */
  function asking(pick, ask) {
    const next = latest(signal);
    return part(pick, (picked) => ask(next(), picked));
  }
  const chosenExam = {};
  const whole = (run) => run;
  const element = h(
    "div.stack",
    part(whole, (run) => heading(run, checks.verdict)),
    checks.alarm,
    part((run) => [run.next_step, run.error, run.log], trouble),
    part((run) => run.claims, claims),
    part((run) => run.cautions, cautions),
    annotations(key, signal),
    h(
      "div.pair",
      h(
        "div.stack",
        panel(
          "Milestones",
          part(
            (run) => [run.milestones, run.actions + run.unsealed_actions],
            (each) => milestones(path, ...each),
          ),
        ),
        panel(
          "What may not be claimed",
          part(
            (run) => run.limits,
            (each) =>
              h(
                "ul.limits",
                each.map((text) => h("li", text)),
              ),
          ),
        ),
      ),
      panel(
        "Exams",
        part(
          (run) => [run.sittings, run.deciding, run.players],
          (each) => exams(path, chosenExam, ...each),
        ),
      ),
    ),
    panel(
      "Curves",
      asking(
        (run) => run.status,
        (own, now) => curves(key, own, now === "running"),
      ),
    ),
    asking(
      (run) => run.status,
      (own, now) => media(key, own, now === "running"),
    ),
    first.has_positions &&
      panel(
        "Visited positions",
        asking(
          (run) => [run.status, Math.floor(Math.log2(1 + run.actions + run.unsealed_actions))],
          (own) => heat(path, own),
        ),
      ),
    h(
      "div.pair",
      panel(
        "Labels",
        part((run) => run.labels, labels),
      ),
      checks.element,
    ),
    h(
      "div.pair",
      panel("Declaration", declaration(first)),
      panel(
        "Resources",
        part((run) => run.resources, resources),
      ),
    ),
  );
  document.title = `${first.title} · playaudit`;
  return (run) => {
    if (run.status !== status) checks.again();
    status = run.status;
    for (const show of parts) show(run);
    return element;
  };
}

function heading(run, verdict) {
  const { agent, question } = run.declaration;
  const unsealed =
    run.unsealed_actions > 0 && `, and ${number(run.unsealed_actions)} not yet sealed`;
  const lost = run.lost_actions > 0 && ` sealed, and ${number(run.lost_actions)} played since`;
  const overrides = run.overrides.map(([name, value]) => `${name}=${setting(value)}`);
  return h(
    "header.run-heading",
    h(
      "div.row",
      h("h1", run.title),
      badge(run.status),
      verdict,
      run.success !== null &&
        badge(`success rule ${run.success ? "met" : "not met"}`, run.success ? "good" : "warn"),
      agent.kind === "live" &&
        h("a", { href: `#/play/${run.run.slice(0, 12)}`, "data-key": "turns" }, "Open its turns"),
    ),
    h("p.question", question),
    facts([
      ["Game", run.game],
      ["Mean return", run.mean_return],
      ["Success rule", run.success_rule],
      ["Agent", agent.kind],
      ["Actions", [number(run.actions), unsealed, lost]],
      ["Started", date(run.started)],
      ["Ended", run.reason],
      ["Overrides", overrides.join(", ")],
      ["Forked from", run.forked_from],
      ["Folder", h("code", run.path)],
    ]),
  );
}

function trouble([nextStep, error, log]) {
  if (!nextStep) return null;
  return h(
    error ? "div.failure" : "div.caution",
    error && h("strong.as-typed", error),
    h("p", withCode(nextStep)),
    log && h("details", { open: true }, h("summary", "Log"), h("pre", { tabindex: 0 }, log)),
  );
}

function claims(all) {
  const card = ({ name, holds, why, basis }) =>
    h(
      "li.claim",
      { class: holds ? "holds" : null },
      h("div.row", h("h2", name), badge(holds ? "holds" : "not shown", holds ? "good" : null)),
      h("p", why),
      h("p.quiet", `Basis: ${basis}`),
    );
  return h("ul.claims", { "aria-label": "Claims" }, all.map(card));
}

function cautions(all) {
  return all.map((text) => h("p.caution", badge("caution", "warn"), " ", text));
}

function labels(all) {
  const phases = [...new Set(all.map((label) => label.phase))];
  const cell = ({ standing, why, basis }) => [
    badge(standing),
    h("span.why", standing === "refuted" ? `${why}; ${basis}` : basis),
  ];
  const rows = [...Map.groupBy(all, (label) => label.name)].map(([name, each]) => [
    capital(name),
    ...each.map(cell),
  ]);
  return table(["Label", ...phases.map(capital)], rows);
}

function declaration({ declaration: declared, run }) {
  const raw = h("pre", { tabindex: 0 });
  const ontoggle = () => fill(raw, JSON.stringify(declared, null, 2));
  return [
    facts([
      ["Hypothesis", declared.hypothesis],
      ["Sees", declared.sees.join(", ") || "nothing"],
      ["Assistance", declared.assistance.join(", ") || "none"],
      [
        "Budget",
        Object.entries(declared.budget)
          .map(([name, limit]) => `${name} ${limit.toLocaleString("en")}`)
          .join(", "),
      ],
      [
        "Pass mark",
        `${declared.exams.pass} of ${declared.exams.attempts}, doubled in the final sitting`,
      ],
      ["Run", h("code", run)],
    ]),
    h("details", { ontoggle }, h("summary", "All of it, with defaults resolved"), raw),
  ];
}

function resources(all) {
  return table(
    ["Resource", numeric("Amount"), "Against"],
    all.map(({ name, amount, basis }) => [name, amount, h("span.quiet", basis)]),
  );
}
