// A run's tags and notes, to read and to change.

import { post } from "../common/api.js";
import { h, refill } from "../common/dom.js";
import { date } from "../common/format.js";
import { complain, loaded } from "../common/states.js";

export function annotations(key, signal) {
  const [tags, notes] = [h("span.badges"), h("ul.notes")];

  async function change(what, body, form) {
    try {
      draw(await post(`/runs/${key}/${what}`, body));
      form?.reset();
    } catch (error) {
      complain(error);
    }
  }

  const remove = (name, onclick) => h("button.remove", { "aria-label": name, onclick }, "×");

  function draw(held) {
    refill(
      tags,
      held.tags.map((tag) =>
        h(
          "span.tag",
          tag,
          remove(`Remove the tag ${tag}`, () => change("tags", { remove: [tag] })),
        ),
      ),
    );
    refill(
      notes,
      held.notes.map(({ time, text }, n) =>
        h(
          "li",
          h("time.quiet", date(time)),
          h("span.as-typed.grow", text),
          remove(`Remove note ${n + 1}`, () => change("notes", { text, remove: true })),
        ),
      ),
    );
    return element;
  }

  function form(kind, label, send) {
    const input = h("input.wide", {
      type: "text",
      required: true,
      "aria-label": label,
      placeholder: label,
    });
    const onsubmit = (event) => {
      event.preventDefault();
      send(input.value, event.target);
    };
    return h(`form.row.${kind}`, { onsubmit }, input, h("button", "Add"));
  }

  const addTags = (text, from) =>
    change("tags", { add: text.split(/[\s,]+/).filter(Boolean) }, from);
  const element = h(
    "div.stack.tight",
    h(
      "div.row",
      tags,
      form("short", "New tag", addTags),
      form("grow", "New note, which stays private", (text, from) =>
        change("notes", { text }, from),
      ),
    ),
    notes,
  );
  const what = "Reading the tags";
  return loaded(`/runs/${key}/annotations`, { signal, what, again: () => true, draw });
}
