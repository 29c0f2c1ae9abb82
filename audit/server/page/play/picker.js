// Choosing a game to look at, and an agent for a new one.

import { get, post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { date } from "../common/format.js";
import { badge, choice, openDialog } from "../common/parts.js";
import { failure } from "../common/states.js";

const YOU = {
  name: "",
  description: "No agent is launched. You press the buttons.",
  assistance: [],
};

export function gamePicker(games, game) {
  const name = (each) =>
    [each.agent ?? each.name, each.status, date(each.begun), each.id.slice(0, 6)].join(" · ");
  const element = choice("Game", [], "", (id) => (location.hash = `#/play/${id}`));
  const select = element.querySelector("select");
  function list(all) {
    const known = new Map([...select.options].map((option) => [option.value, option]));
    const fresh = all.filter((each) => !known.has(each.id));
    select.prepend(...fresh.map((each) => h("option", { value: each.id }, name(each))));
    for (const each of all.filter(({ id }) => known.has(id))) known.get(each.id).text = name(each);
    select.value = game.id;
  }
  list(games);
  const refresh = async () => list((await get("/games", game.signal)).games);
  for (const type of ["focus", "pointerenter"])
    select.addEventListener(type, () => refresh().catch(() => {}));
  let status = games.find((each) => each.id === game.id)?.status;
  game.watch(() => {
    if (status !== game.summary.status) refresh().catch(() => {});
    status = game.summary.status;
  });
  return element;
}

export function newGameButton(server, agents) {
  function open() {
    const form = newGameForm(agents);
    fill(openDialog(`New game of ${server.game.title}`).body, form);
    form.querySelector("input").focus();
  }
  return h("button", { onclick: open }, "New game");
}

export function welcome(server, agents) {
  const about = `Choose who plays ${server.game.title}. Every game is a run: it can be replayed, examined and published.`;
  return h("div.welcome", h("h1", "No game yet"), h("p.quiet", about), newGameForm(agents));
}

function newGameForm(agents) {
  const outcome = h("div");
  const submit = h("button.primary", "Start");
  const skip = h("input", { type: "checkbox" });

  function option(agent, n) {
    const marks = [agent.model, ...agent.assistance]
      .filter(Boolean)
      .map((each) => badge(each.replaceAll("_", " "), null));
    const radio = h("input", { type: "radio", name: "agent", value: agent.name, checked: n === 0 });
    return h(
      "label.agent",
      radio,
      h(
        "span",
        h("span.badges", h("b", agent.name || "Yourself"), marks),
        h("span.quiet", agent.description),
      ),
    );
  }

  async function begin(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      const game = await post("/games", {
        agent: new FormData(form).get("agent") || undefined,
        start: skip.checked ? "bedroom" : undefined,
        speed: "1x",
      });
      location.hash = `#/play/${game.id}`;
    } catch (error) {
      fill(outcome, failure(error));
      submit.disabled = false;
      submit.focus();
    }
  }

  const form = h(
    "form.stack.tight",
    { onsubmit: begin },
    h("fieldset.agents", h("legend.unseen", "Agent"), [...agents, YOU].map(option)),
    outcome,
    h(
      "div.row.apart",
      h("label.field", skip, "Skip the opening, which is a save-state start"),
      submit,
    ),
  );
  return form;
}
