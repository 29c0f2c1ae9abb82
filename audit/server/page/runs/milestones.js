// When each milestone was discovered, on one axis of the run's actions.

import { url } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, number } from "../common/format.js";
import { roving } from "../common/parts.js";
import { openReplay } from "./replay.js";

const ROUTES = [
  ["whole", "From power-on"],
  ["recorded", "The skill, as played"],
  ["shortened", "The skill, shortened"],
];

export function milestones(path, all, actions) {
  const found = all.filter((each) => each.actions !== null);
  const rest = all.filter((each) => each.actions === null);
  const at = (each) => `${(100 * (each?.actions ?? 0)) / Math.max(actions, 1)}%`;

  function row(each, n) {
    const source = (route) => path + url`/milestones/${each.key}/replay?route=${route}`;
    const attributes = {
      "data-key": each.key,
      "aria-disabled": !each.sealed,
      "aria-haspopup": "dialog",
      title: each.sealed
        ? `${count(each.recorded, "step")}, shortened to ${each.shortened}`
        : "Not sealed yet",
      onclick: () => each.sealed && openReplay(each.label, source, ROUTES),
    };
    const track = h("span.track", { style: { "--from": at(found[n - 1]), "--to": at(each) } });
    return h(
      "li",
      h(
        "button.milestone",
        attributes,
        h("span", each.label),
        track,
        h("span.numeric", number(each.actions)),
      ),
    );
  }

  return [
    found.length > 0
      ? h(
          "p.quiet",
          `The action at which each was discovered, out of ${number(actions)}. Choose one to replay it.`,
        )
      : h("p.quiet", "No milestone has been discovered."),
    roving(h("ol.timeline", found.map(row))),
    rest.length > 0 &&
      h(
        "details",
        h("summary", { "data-key": "rest" }, `${number(rest.length)} not reached`),
        h("p.quiet", rest.map((each) => each.label).join(" · ")),
      ),
  ];
}
