// The limits on what an agent spends on models, in words and as fields.

import { h } from "../common/dom.js";
import { dollars, number } from "../common/format.js";

const KEYS = {
  model_calls: { name: "Calls", step: 1, spell: (n) => `${number(n)} calls` },
  tokens: { name: "Tokens", step: 1, spell: (n) => `${number(n)} tokens` },
  cost: { name: "US dollars", step: "any", spell: dollars },
};

export const limitsText = (limits) =>
  Object.keys(KEYS)
    .filter((key) => key in limits)
    .map((key) => KEYS[key].spell(limits[key]))
    .join(" or ");

/** The fields, and a function that gives what was typed. */
export function limitFields(limits) {
  const inputs = Object.entries(KEYS).map(([key, { step }]) => [
    key,
    h("input", { type: "number", min: step === 1 ? 1 : 0, step, value: limits[key] }),
  ]);
  const field = ([key, input]) => h("label.field", h("span", KEYS[key].name), input);
  const changed = ([key, { value }]) => value !== "" && Number(value) !== limits[key];
  const read = () =>
    Object.fromEntries(inputs.filter(changed).map(([key, { value }]) => [key, Number(value)]));
  return [h("div.row.limits", inputs.map(field)), read];
}
