// The exam grid, skills by sittings, and every attempt of the cell that is chosen.

import { url } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { capital, compact, number, percent } from "../common/format.js";
import { badge, roving } from "../common/parts.js";
import { openReplay } from "./replay.js";

const task = (grade) => `${grade.kind} ${grade.skill}`;

/** `chosen` keeps the cell that is being read, from one drawing to the next. */
export function exams(path, chosen, sittings, deciding, players) {
  const tasks = new Map(
    sittings.flatMap((each) => each.grades).map((grade) => [task(grade), grade.label]),
  );
  if (!sittings.length) return h("p.quiet", "This run has sat no exam.");
  if (!tasks.size)
    return h("p.quiet", "No skill had been discovered, so there was nothing to examine.");
  const detail = h("div.attempts", { role: "group", "aria-label": "Attempts" });
  const kept = sittings.find((each) => each.number === chosen.sitting);
  const last = kept ?? sittings.find((each) => each.number === deciding);
  const opening = kept
    ? kept.grades.find((grade) => task(grade) === chosen.task)
    : last.grades.findLast((grade) => grade.kind === "skill" && grade.attempts);

  function cell(sitting, key) {
    const grade = sitting.grades.find((each) => task(each) === key);
    if (!grade) return h("td");
    if (!grade.attempts)
      return h("td.locked", { title: "Locked: its prerequisite was not competent" }, "locked");
    const score = grade.scores.policy;
    const standing = grade.standing + (grade.forgotten ? ", forgotten" : "");
    const attributes = {
      class: kindOf(grade),
      title: standing,
      "aria-label": `${grade.label}, sitting ${sitting.number}: ${score}, ${standing}`,
      "aria-pressed": grade === opening,
      "data-key": `${sitting.number} ${key}`,
      onclick: ({ currentTarget }) => {
        Object.assign(chosen, { sitting: sitting.number, task: key });
        for (const each of grid.querySelectorAll("button"))
          each.ariaPressed = each === currentTarget;
        fill(detail, attempts(path, sitting, grade, players));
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
    { "aria-label": "Scores by skill and sitting" },
    h("thead", h("tr", h("th", { scope: "col" }, "Skill"), sittings.map(head))),
    h("tbody", rows),
  );
  const scroller = h(
    "div.scroll",
    { onscroll: () => (chosen.left = scroller.scrollLeft) },
    roving(grid),
  );
  const left = kept ? (chosen.left ?? 0) : null;
  requestAnimationFrame(() => (scroller.scrollLeft = left ?? scroller.scrollWidth));
  if (opening) fill(detail, attempts(path, last, opening, players));
  const keys = {
    earned: "beats its controls",
    trivial: "no better than a control",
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
  if (grade.competent) return grade.earned ? "earned" : "trivial";
  return grade.forgotten ? "forgotten" : "short";
}

function attempts(path, sitting, grade, players) {
  const totals = Object.values(grade.returns).flat();
  const [least, most] = [Math.min(...totals), Math.max(...totals)];
  function mark(player, passed, n) {
    const source = () =>
      path +
      url`/sittings/${sitting.number}/${grade.skill}/${player}/${n}/replay?chain=${grade.kind === "chain"}`;
    const total = grade.returns[player]?.[n];
    const outcome = [
      grade.pass_mark > 0 && (passed ? "a pass" : "a failure"),
      total != null && `return ${+total.toPrecision(5)}`,
    ];
    const name = [`Replay ${player} attempt ${n}`, ...outcome].filter(Boolean).join(", ");
    const button = h("button.attempt", {
      class: grade.pass_mark ? (passed ? "pass" : "fail") : "return",
      title: name,
      "aria-label": name,
      "data-key": `${player} ${n}`,
      onclick: () => openReplay(grade.label, source),
    });
    if (!grade.pass_mark)
      button.style.setProperty("--share", (total - least) / (most - least || 1));
    return button;
  }
  const row = ([player, outcomes]) => [
    h("span", { title: players[player] }, capital(player)),
    h(
      "span.marks",
      outcomes.map((passed, n) => mark(player, passed, n)),
    ),
    h("span.numeric", grade.scores[player]),
  ];
  const [low, high] = grade.interval.map(percent);
  const p = grade.p_value < 0.001 ? "< 0.001" : `= ${grade.p_value.toFixed(3)}`;
  const measure = grade.pass_mark
    ? `Pass mark ${grade.pass_mark}. Pass rate ${low} to ${high} at 95%`
    : "Mean returns; a stronger mark is a higher return";
  const whyNot = grade.why_not ? `${capital(grade.why_not)}. ` : "";
  return [
    h(
      "div.row",
      h("h3", `${grade.label}, sitting ${sitting.number}`),
      badge(grade.standing, kindOf(grade) === "earned" ? "good" : null),
    ),
    roving(h("div.players", Object.entries(grade.outcomes).map(row))),
    h(
      "p.quiet",
      `${whyNot}${measure}; p ${p} against its controls. Choose an attempt to replay it.`,
    ),
  ];
}
