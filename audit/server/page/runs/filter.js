// Which runs a typed filter keeps: words, `tag:NAME`, and conditions such as `gamma>=0.9`.

import { setting } from "../common/format.js";

const CONDITION = /^([^<>=!]+)(==?|!=|<=?|>=?)(.+)$/;
const ORDERS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
const OWN_KEYS = ["name", "variant", "seed", "status", "actions", "mean_return", "game"];

export const holding = (run) => Object.keys(run.claims).filter((claim) => run.claims[claim]);

export function filtered(runs, settings, text) {
  const terms = text.replace(/\s*(==?|!=|<=?|>=?)\s*/g, "$1").split(/\s+/);
  return runs.filter((run) => terms.every((term) => meets(run, settings[run.settings], term)));
}

function meets(run, settings, term) {
  if (term.startsWith("tag:")) return run.tags.includes(term.slice(4));
  const [, key, relation, written] = term.match(CONDITION) ?? [];
  if (!key) return textOf(run).includes(term.toLowerCase());
  const value = OWN_KEYS.includes(key) ? run[key] : (settings[key] ?? settings[`agent.${key}`]);
  const [own, other] = [setting(value), written].map((each) =>
    each.toLowerCase().replace(/[\s"']/g, ""),
  );
  if (ORDERS[relation]) return ORDERS[relation](+own, +other);
  return (own === other || +own === +other) !== (relation === "!=");
}

const textOf = (run) =>
  [run.path, run.title, run.agent, run.game, run.status, ...run.tags, ...holding(run)]
    .join(" ")
    .toLowerCase();
