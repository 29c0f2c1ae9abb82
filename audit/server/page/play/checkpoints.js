// Thumbnails of a game's saves, milestones and checkpoints, and saving and loading.

import { fill, h, refill } from "../common/dom.js";
import { number } from "../common/format.js";
import { badge, openDialog, roving } from "../common/parts.js";
import { loaded } from "../common/states.js";
import { atLandmarks } from "./landmarks.js";
import { askName } from "./naming.js";

const SHOWN = 60;
const PLAIN_SHOWN = 6; // one is written each minute, and they would push out saves and milestones

export function checkpoints(game, screens) {
  const save = h(
    "button",
    {
      onclick: () => askName("Save the present moment", "Save", (name) => saveAs(game, name)),
    },
    "Save…",
  );
  const load = h("button", { onclick: () => chooseSave(game) }, "Load…");
  game.watch(() => (save.disabled = load.disabled = !game.isOpen));

  function thumbnail({ kind, name, seq }) {
    const attributes = {
      "data-key": seq,
      title: name,
      onclick: () => game.view(seq),
    };
    return h(
      "li",
      h(
        "button.checkpoint",
        attributes,
        screens.thumbnail(seq, "Screen at"),
        h("b", name),
        h("span.quiet", kind),
      ),
    );
  }

  const strip = atLandmarks(game, "checkpoints", (element, { checkpoints: all }) => {
    let plain = 0;
    const newest = all
      .toSorted((a, b) => b.seq - a.seq)
      .filter(({ kind }) => kind !== "checkpoint" || ++plain <= PLAIN_SHOWN)
      .slice(0, SHOWN);
    refill(
      element,
      all.length
        ? roving(h("ul.checkpoints", newest.map(thumbnail)))
        : h("p.quiet", "Saves and milestones will appear here."),
      all.length > newest.length && h("p.quiet", `${newest.length} of ${number(all.length)}.`),
    );
  });
  return h(
    "section.stack.tight",
    { "aria-label": "Checkpoints" },
    h("div.row", h("h2.grow", "Checkpoints"), save, load),
    strip,
  );
}

async function saveAs(game, name) {
  const save = () => game.act("save", { name });
  const isTaken = ({ type, payload }) => type === "saved" && payload.name === name;
  if (!game.trace.landmarks.some(isTaken)) return save();
  const { dialog, body } = openDialog(`Replace the save “${name}”?`);
  const replace = h("button.primary", { onclick: () => (dialog.close(), save()) }, "Replace");
  const about = "The name will lead here. You can still rewind to the earlier moment.";
  fill(body, h("div.row", h("p.quiet.grow", about), replace));
}

function chooseSave(game) {
  const { dialog, body, signal } = openDialog("Load a save");
  async function load(name) {
    dialog.close();
    if (await game.act("load", { name })) game.view(null);
  }
  const item = ({ name, source }) =>
    h(
      "li.row",
      h("b", name),
      h("span.grow", badge(source)),
      h("button", { onclick: () => load(name), "aria-label": `Load ${name}` }, "Load"),
    );
  const draw = ({ saves }) =>
    saves.length ? h("ul.stack.tight", saves.map(item)) : h("p.quiet", "There is no save yet.");
  fill(
    body,
    h("p.quiet", "A load begins a new branch. Nothing is erased."),
    loaded(`${game.path}/saves`, { signal, what: "Listing the saves", draw }),
  );
}
