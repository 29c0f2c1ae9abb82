// The exam grid, skills by sittings, and every attempt of the cell that is chosen.

import { url } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { capital, compact, number, percent } from "../common/format.js";
import { badge, roving } from "../common/parts.js";
import { openReplay } from "./replay.js";

const PLAYERS = {
  policy: "The frozen checkpoint",
  chance: "Uniform buttons",
  rote: "The stored route",
  blind: "The checkpoint, shown another attempt",
};

const passes = (outcomes) => outcomes.filter(Boolean).length;
const task = (grade) => `${grade.kind} ${grade.skill}`;

export function exams(path, sittings, deciding) {
  const tasks = new Map(
    sittings.flatMap((each) => each.grades).map((grade) => [task(grade), grade.label]),
  );
  if (!sittings.length) return h("p.quiet", "This run has sat no exam.");
  if (!tasks.size)
    return h("p.quiet", "No skill had been discovered, so there was nothing to examine.");
  const detail = h("div.attempts", { role: "group", "aria-label": "Attempts" });
  const last = sittings.find((each) => each.number === deciding);
  const opening = last.grades.findLast((grade) => grade.kind === "skill" && grade.attempts);

  function cell(sitting, key) {
    const grade = sitting.grades.find((each) => task(each) === key);
    if (!grade) return h("td");
    if (!grade.attempts)
      return h("td.locked", { title: "Locked: its prerequisite was not competent" }, "locked");
    const score = `${passes(grade.outcomes.policy)}/${grade.attempts}`;
    const standing = grade.standing + (grade.forgotten ? ", forgotten" : "");
    const attributes = {
      class: kindOf(grade),
      title: standing,
      "aria-label": `${grade.label}, sitting ${sitting.number}: ${score}, ${standing}`,
      "aria-pressed": grade === opening,
      onclick: ({ currentTarget }) => {
        for (const each of grid.querySelectorAll("button"))
          each.ariaPressed = each === currentTarget;
        fill(detail, attempts(path, sitting, grade));
      },
    };
    return h("td", h("button.grade", attributes, score));
  }

  const head = (each) =>
    h(
      "th",
      { scope: "col", title: `Sitting ${each.number}, at ${number(each.actions)} actions` },
      each.kind === "training" ? compact(each.actions) : each.kind,
    );
  const rows = [...tasks].map(([key, label]) =>
    h(
      "tr",
      h("th", { scope: "row" }, label),
      sittings.map((each) => cell(each, key)),
    ),
  );
  const grid = h(
    "table.exam-grid",
    { "aria-label": "Passes by skill and sitting" },
    h("thead", h("tr", h("th", { scope: "col" }, "Skill"), sittings.map(head))),
    h("tbody", rows),
  );
  const scroller = h("div.scroll", roving(grid));
  requestAnimationFrame(() => (scroller.scrollLeft = scroller.scrollWidth));
  if (opening) fill(detail, attempts(path, last, opening));
  const keys = {
    earned: "beats chance",
    trivial: "trivial",
    short: "not competent",
    forgotten: "forgotten",
  };
  return [
    scroller,
    h(
      "p.legend",
      Object.entries(keys).map(([kind, text]) => h("span", h("i.grade", { class: kind }), text)),
    ),
    detail,
  ];
}

function kindOf(grade) {
  if (grade.competent) return grade.beats_chance ? "earned" : "trivial";
  return grade.forgotten ? "forgotten" : "short";
}

function attempts(path, sitting, grade) {
  function mark(player, passed, n) {
    const source = () =>
      path +
      url`/sittings/${sitting.number}/${grade.skill}/${player}/${n}/replay?chain=${grade.kind === "chain"}`;
    const name = `Replay ${player} attempt ${n}, ${passed ? "a pass" : "a failure"}`;
    return h("button.attempt", {
      class: passed ? "pass" : "fail",
      title: name,
      "aria-label": name,
      onclick: () => openReplay(grade.label, source),
    });
  }
  const row = ([player, outcomes]) => [
    h("span", { title: PLAYERS[player] }, capital(player)),
    h(
      "span.marks",
      outcomes.map((passed, n) => mark(player, passed, n)),
    ),
    h("span.numeric", `${passes(outcomes)}/${outcomes.length}`),
  ];
  const [low, high] = grade.interval.map(percent);
  const p = grade.p_value < 0.001 ? "< 0.001" : `= ${grade.p_value.toFixed(3)}`;
  return [
    h(
      "div.row",
      h("h3", `${grade.label}, sitting ${sitting.number}`),
      badge(grade.standing, kindOf(grade) === "earned" ? "good" : null),
    ),
    roving(h("div.players", Object.entries(grade.outcomes).map(row))),
    h(
      "p.quiet",
      `Pass mark ${grade.pass_mark}. Pass rate ${low} to ${high} at 95%; p ${p} against chance. Choose an attempt to replay it.`,
    ),
  ];
}
