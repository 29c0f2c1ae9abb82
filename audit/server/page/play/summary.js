// How a game stands: its counts, what the referee reads, and its labels.

import { get } from "../common/api.js";
import { h, whenChanged } from "../common/dom.js";
import { capital, compact, dollars, number } from "../common/format.js";
import { badge, facts } from "../common/parts.js";
import { complain, failure } from "../common/states.js";

const STANDINGS = { refuted: "warn", supported: "good", "declared only": null };

export function summary(game, server) {
  const [figures, labels] = [
    h("div.figures"),
    h("div.row.labels", { role: "group", "aria-label": "Labels" }),
  ];
  const showFigures = whenChanged(figures, facts);
  const showLabels = whenChanged(labels, byStanding);
  const link = h("button.link", { onclick: () => openRun(game) }, "Open the run");
  const problem = h("div.problem");
  const showProblem = whenChanged(problem, (message) => message && failure({ message }));
  game.watch(() => {
    showProblem(game.summary.problem);
    showFigures(figuresOf(game.summary, server));
    showLabels(game.summary.labels);
  });
  return h("section.game-summary", { "aria-label": "Summary" }, figures, link, labels, problem);
}

function figuresOf({ turns, actions, milestones, usage, referee, title }, server) {
  const of = title === server.game.title ? ` of ${server.game.milestones.length}` : "";
  const partly = (unreported, amount) => `${unreported ? "at least " : ""}${amount}`;
  const isFree = usage.cost === 0 && usage.errors < usage.calls;
  const cost =
    usage.known_cost || isFree ? partly(usage.cost === null, dollars(usage.known_cost)) : "unknown";
  const tokens = usage.tokens
    ? partly(usage.uncounted + usage.abandoned, compact(usage.tokens))
    : "unknown";
  const party = referee?.pokemon?.map(({ level, hp, max_hp: most }) => `L${level} ${hp}/${most}`);
  return [
    ["Turns", number(turns)],
    ["Actions", number(actions)],
    ["Milestones", `${milestones.length}${of}`],
    ["Model calls", usage.calls > 0 && number(usage.calls)],
    ["Tokens", usage.calls > 0 && tokens],
    ["Cost", usage.calls > 0 && cost],
    [
      "Position",
      referee?.position && `map ${referee.map} (${referee.position.x}, ${referee.position.y})`,
    ],
    ["Party", party?.join(", ")],
  ];
}

function byStanding(labels) {
  return Object.entries(STANDINGS).map(([standing, tone]) => {
    const marks = labels
      .filter((each) => each.standing === standing)
      .map(({ label, why }) => h("span", { title: why }, badge(label, tone)));
    return (
      marks.length > 0 &&
      h(
        "div.badges",
        { role: "group", "aria-label": capital(standing) },
        h("span.quiet", capital(standing)),
        marks,
      )
    );
  });
}

async function openRun(game) {
  try {
    const { runs } = await get("/runs", game.signal);
    location.hash = `#/runs/${runs.find((run) => run.path === game.summary.path)?.key ?? ""}`;
  } catch (error) {
    if (!game.signal.aborted) complain(error);
  }
}
