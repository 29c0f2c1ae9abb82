// Playing by hand. It is off until asked for, because one stray key would refute a label for good.

import { h } from "../common/dom.js";

const WAIT_FRAMES = 30;
const BUTTONS = [
  { name: "left", face: "←", key: "ArrowLeft" },
  { name: "up", face: "↑", key: "ArrowUp" },
  { name: "down", face: "↓", key: "ArrowDown" },
  { name: "right", face: "→", key: "ArrowRight" },
  { name: "a", face: "A", key: "a" },
  { name: "b", face: "B", key: "b" },
  { name: "start", face: "Start", key: "Enter" },
  { name: "select", face: "Select", key: "Backspace" },
  { name: "wait", face: "Wait", key: " " },
];
const HELP =
  "Each press is recorded, and refutes “no human action”. The agent is paused, and looks again afterwards. Keys: arrows, A, B, Enter for Start, Backspace for Select, Space to let half a second pass, Escape to let go.";

/** The switch, and the pad that it shows. `bezel` is what takes the keys. */
export function controller(game, bezel) {
  const toggle = h(
    "button.control",
    { "aria-pressed": false, onclick: () => take(pad.hidden) },
    "Take control",
  );
  const key = ({ name, face }) =>
    h("button", { "aria-label": `Press ${name}`, onclick: () => press(name) }, face);
  const pad = h(
    "div.pad",
    { hidden: true },
    h("div.keys", BUTTONS.map(key)),
    h("p.quiet", { id: "pad-help" }, HELP),
  );
  let queue = Promise.resolve();
  let waiting = 0;
  let paused = false;

  function take(on) {
    pad.hidden = !on;
    toggle.ariaPressed = on;
    const attributes = {
      tabindex: 0,
      role: "application",
      "aria-label": "Game controls",
      "aria-describedby": "pad-help",
    };
    for (const [name, value] of Object.entries(attributes))
      on ? bezel.setAttribute(name, value) : bezel.removeAttribute(name);
    if (!on) return;
    paused = false;
    queue = queue.then(() => game.act("pause", { paused: true }));
    game.view(null);
    bezel.focus();
  }

  function press(name) {
    const step = name === "wait" ? { wait: WAIT_FRAMES } : { button: name };
    waiting++;
    game.view(null);
    queue = queue.then(() => game.act("sequence", { steps: [step] })).finally(() => waiting--);
  }

  function onKey(event) {
    if (pad.hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest?.("dialog, select, input:not([type=range], [type=checkbox])")) return;
    const button = BUTTONS.find((each) => each.key.toLowerCase() === event.key.toLowerCase());
    if (button) {
      event.preventDefault();
      event.stopPropagation();
      bezel.focus({ preventScroll: true });
    }
    if (button && !(event.repeat && waiting)) press(button.name); // a held key builds no backlog
    if (event.key === "Escape") {
      take(false);
      toggle.focus();
    }
  }

  document.addEventListener("keydown", onKey, { capture: true, signal: game.signal });
  game.watch(() => {
    const playsOn = paused && game.summary.status === "running";
    paused = game.summary.status === "paused";
    toggle.hidden = !game.isOpen;
    if ((playsOn || !game.isOpen) && !pad.hidden) take(false);
  });
  return { toggle, pad };
}
