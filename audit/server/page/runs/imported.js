// A run that another tool logged: its curves and settings, and no claim.

import { url } from "../common/api.js";
import { h } from "../common/dom.js";
import { exact, number, sentence, setting } from "../common/format.js";
import { badge, facts, panel } from "../common/parts.js";
import { loaded } from "../common/states.js";
import { annotations } from "./annotations.js";
import { curves } from "./curves.js";

export function importedView({ id, signal }) {
  const key = url`${id}`;
  const draw = (run) =>
    h(
      "div.stack",
      h(
        "header.run-heading",
        h(
          "div.row",
          h("h1", run.name, run.seed !== null && `, seed ${run.seed}`),
          badge("imported"),
        ),
        h("p.question", "Nothing of it was replayed or examined, so it earns no claim."),
        facts([
          ["Game", run.game ?? "unknown"],
          [
            "Return at the end of training",
            run.training_return !== null && exact(run.training_return),
          ],
          ["Steps", number(run.steps)],
          ["From", run.formats.join(", ")],
        ]),
      ),
      run.endings.map((text) => h("p.caution", sentence(text))),
      annotations(key, signal),
      panel("Curves", curves(key, signal, false)),
      Object.keys(run.settings).length > 0 &&
        panel(
          "Settings",
          facts(Object.entries(run.settings).map(([name, value]) => [name, setting(value)])),
        ),
    );
  const body = loaded(`/imported/${key}`, { signal, what: "Reading the run", draw });
  return h("div.sheet.run", h("a.back", { href: "#/runs" }, "All runs"), body);
}
