// A game's status, and playing, pausing, pacing and ending it.

import { get } from "../common/api.js";
import { fill, h, whenChanged } from "../common/dom.js";
import { badge, choice, openDialog } from "../common/parts.js";
import { failure, loading } from "../common/states.js";
import { limitFields, limitsText } from "./spending.js";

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
    const lost = game.isOpen && { died: "agent died", gone: "agent gone" }[process];
    const playing = status === "running" && !lost;
    const unfinished = game.isOpen || RESUMABLE.includes(status);
    function toggle() {
      if (playing) return game.act("pause", { paused: true });
      return game.summary.at_limit ? askLimit(game) : play(game);
    }
    return [
      unfinished &&
        lost !== "agent gone" &&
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
        lost
          ? badge(lost, "bad")
          : status === "elsewhere"
            ? badge("running elsewhere", "good")
            : badge(status),
        h("span.quiet", { title: reason }, reason),
      ),
      (unfinished || status === "over") &&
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

async function play(game, spend) {
  if (await game.act("resume", { spend })) game.view(null);
}

function askLimit(game) {
  const { limits } = game.summary;
  const { dialog, body } = openDialog("Raise the spending limit");
  const [fields, read] = limitFields(limits);
  function submit(event) {
    event.preventDefault();
    dialog.close();
    play(game, read());
  }
  const about = `No budget for models is declared, so play pauses at ${limitsText(limits)}.`;
  const go = h("div.row", h("button.primary", "Raise and play"));
  fill(body, h("form.stack.tight", { onsubmit: submit }, h("p.quiet", about), fields, go));
}

function askEnding(game) {
  const { dialog, body } = openDialog("Stop this game");
  const { usage, status, exam_limits: limits, per_attempt: each } = game.summary;
  const [fields, read] = limitFields(limits);
  function ending([then, name, meaning]) {
    function stop() {
      dialog.close();
      game.act("stop", { then, spend: then === "exam" ? read() : {} });
    }
    return [h("button", { onclick: stop }, name), h("p.quiet", meaning)];
  }
  const offered = ENDINGS.filter(
    ([then]) => then !== "suspend" || game.isOpen || status === "over",
  );
  const most = [
    limitsText(each) && `Each attempt of the exam ends at ${limitsText(each)}.`,
    "The exam waits once it has spent this much on models:",
  ];
  fill(
    body,
    h("div.endings", offered.map(ending)),
    usage.calls > 0 && h("div.stack.tight", h("p.quiet", most.filter(Boolean).join(" ")), fields),
  );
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
