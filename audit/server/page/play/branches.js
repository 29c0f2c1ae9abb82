// The tree of a game's branches. Choosing one shows its last moment, from which to go on.

import { h, refill } from "../common/dom.js";
import { number } from "../common/format.js";
import { badge, roving } from "../common/parts.js";
import { atLandmarks } from "./landmarks.js";

const SHOWN = 200;
const DEEPEST = 8;

const branchName = ({ id, name }) => (name ? `${id} · ${name}` : `${id}`);

export function branches(game) {
  function item({ branch, depth }) {
    const origin =
      branch.from_seq === null
        ? null
        : game.trace.describe(Math.min(branch.from_seq, game.trace.seq));
    const how =
      branch.kind === "start" ? "from power-on" : [branch.kind, origin].filter(Boolean).join(", ");
    const attributes = {
      "data-key": branch.id,
      onclick() {
        game.keep("branch", branch.id);
        game.view(branch.current ? null : branch.last_seq);
      },
    };
    return h(
      "li",
      { "aria-level": depth + 1, style: { "--depth": Math.min(depth, DEEPEST) } },
      h(
        "button.branch",
        { class: branch.current ? "current" : null, ...attributes },
        h("b", `Branch ${branchName(branch)}`),
        h("span.quiet.grow", how),
        branch.current && badge("current", "good"),
      ),
    );
  }

  const tree = atLandmarks(game, "branches", (element, { branches: all }) =>
    refill(
      element,
      roving(h("ul.tree", depthFirst(all.slice(-SHOWN)).map(item))),
      all.length > SHOWN && h("p.quiet", `The newest ${SHOWN} of ${number(all.length)}.`),
    ),
  );
  return h("section.stack.tight", { "aria-label": "Branches" }, h("h2", "Branches"), tree);
}

function depthFirst(all) {
  const known = new Set(all.map((branch) => branch.id));
  const children = Map.groupBy(all, (branch) => (known.has(branch.parent) ? branch.parent : null));
  const below = (parent, depth) =>
    (children.get(parent) ?? []).flatMap((branch) => [
      { branch, depth },
      ...below(branch.id, depth + 1),
    ]);
  return below(null, 0);
}
