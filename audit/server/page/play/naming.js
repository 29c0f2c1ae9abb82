// Asking for the name of a save or a branch.

import { fill, h } from "../common/dom.js";
import { openDialog } from "../common/parts.js";

const RULE = "Letters, digits, dots, dashes and underscores, from a letter or a digit.";

export function askName(title, verb, then) {
  const { dialog, body } = openDialog(title);
  const input = h("input", {
    required: true,
    maxlength: 64,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]*",
    title: RULE,
    autocomplete: "off",
  });
  function submit(event) {
    event.preventDefault();
    dialog.close();
    then(input.value);
  }
  const fields = h(
    "div.row",
    h("label.field.grow", h("span", "Name"), input),
    h("button.primary", verb),
  );
  fill(body, h("form.stack.tight", { onsubmit: submit }, fields, h("p.quiet", RULE)));
  input.focus();
}
