// A game's status, and playing, pausing, pacing and ending it.

import { get } from "../common/api.js";
import { fill, h, whenChanged } from "../common/dom.js";
import { badge, choice, openDialog } from "../common/parts.js";
import { failure, loading } from "../common/states.js";

const RESUMABLE = ["paused", "stopped", "failed", "dead"];
const ENDINGS = [
  ["suspend", "Suspend", "Seals the run. You can play on later."],
  [
    "exam",
    "Finish with the exam",
    "Closes the run for good. Its agent, if it is a module, sits the final exam.",
  ],
  ["close", "Finish without one", "Closes the run for good."],
];

export function transport(game, speeds) {
  const element = h("div.row.grow");
  const show = whenChanged(element, ({ status, reason, process, speed, agent }) => {
    const died = process === "died" && game.isOpen;
    const playing = status === "running" && !died;
    const toggle = () => (playing ? game.act("pause", { paused: true }) : game.act("resume"));
    return [
      (game.isOpen || RESUMABLE.includes(status)) &&
        h(
          "button.primary.toggle",
          { onclick: toggle, "data-key": "toggle" },
          playing ? "Pause" : "Play",
        ),
      game.isOpen &&
        choice(
          "Speed",
          speeds.map((each) => [each, each.replace(/(?<=\d)x/, "×")]),
          speed,
          (value) => game.act("speed", { speed: value }),
        ),
      h(
        "p.row.status.grow",
        { role: "status" },
        died ? badge("agent died", "bad") : badge(status),
        h("span.quiet", { title: reason }, reason),
      ),
      (game.isOpen || status === "over") &&
        h("button", { onclick: () => askEnding(game), "data-key": "stop" }, "Stop…"),
      agent && h("button", { onclick: () => showLog(game), "data-key": "log" }, "Log"),
    ];
  });
  game.watch(() => {
    const { status, reason, process, speed, agent } = game.summary;
    show({ status, reason, process, speed, agent });
  });
  return element;
}

function askEnding(game) {
  const { dialog, body } = openDialog("Stop this game");
  function ending([then, name, meaning]) {
    function stop() {
      dialog.close();
      game.act("stop", { then });
    }
    return [h("button", { onclick: stop }, name), h("p.quiet", meaning)];
  }
  fill(body, h("div.endings", ENDINGS.map(ending)));
}

async function showLog(game) {
  const { body, signal } = openDialog("The end of the agent's log", "wide");
  fill(body, loading("Reading the log"));
  try {
    const log = await get(`${game.path}/log`, signal, (response) => response.text());
    fill(
      body,
      log ? h("pre", { tabindex: 0 }, log) : h("p.quiet", "The agent has written nothing."),
    );
    body.firstChild.scrollTop = body.firstChild.scrollHeight;
  } catch (error) {
    fill(body, failure(error));
  }
}
