// Addresses of runs, and of views of several.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";

export const pageOf = (key, imported) => `#/${imported ? "imported" : "runs"}/${key}`;

export const runsOf = (view, keys) =>
  `#/${view}?${new URLSearchParams([...keys].map((key) => ["run", key]))}`;

/** Which runs a view is of, with links to choose others and to another view of the same. */
export function scopeOf(query, view, text) {
  const keys = query.getAll("run");
  return h(
    "p.quiet",
    keys.length ? `Of ${count(keys.length, "chosen run")}. ` : "Of all runs. ",
    h("a", { href: runsOf("runs", keys) }, "Choose runs"),
    " · ",
    h("a", { href: runsOf(view, keys) }, text),
  );
}
