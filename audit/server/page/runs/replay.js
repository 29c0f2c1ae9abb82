// A dialog that plays a route or an attempt, frame by frame.

import { fill, h } from "../common/dom.js";
import { number, sentence } from "../common/format.js";
import { badge, choice, openDialog } from "../common/parts.js";
import { latest, loaded } from "../common/states.js";

const FRAME_MS = 100;

/** `source(route)` gives the path to ask for. `routes` are the choices, if there are any. */
export function openReplay(title, source, routes) {
  const { body, signal: open } = openDialog(`Replay: ${title}`, "replay");
  const [stage, next] = [h("div"), latest(open)];
  function load(route) {
    const signal = next();
    fill(
      stage,
      loaded(source(route), {
        signal,
        what: "Playing the buttons again",
        draw: (replay) => player(replay, signal),
      }),
    );
  }
  fill(body, routes && choice("Route", routes, routes[0][0], load), stage);
  load(routes?.[0][0]);
}

function player(replay, signal) {
  const last = replay.frames.length - 1;
  const screen =
    replay.screens.length > 0 &&
    h("img.screen", { alt: "The game's screen", width: 160, height: 144 });
  const note = h(screen ? "p.quiet" : "pre");
  const place = h("span.place");
  const slider = h("input", {
    type: "range",
    max: last,
    value: 0,
    "aria-label": "Frame",
    oninput: () => seek(Number(slider.value)),
  });
  const toggle = h("button.primary", { onclick: () => setPlaying(!timer) });
  let timer;

  function show(index) {
    const frame = replay.frames[index];
    if (screen) screen.src = `data:image/png;base64,${replay.screens[frame.screen]}`;
    slider.value = index;
    slider.ariaValueText = `Step ${number(frame.taken)} of ${number(replay.frames[last].taken)}`;
    fill(place, slider.ariaValueText, frame.action && h("kbd", frame.action));
    fill(note, frame.note || "No milestone yet");
  }

  function seek(index) {
    setPlaying(false);
    show(index);
  }

  function setPlaying(on) {
    clearInterval(timer);
    if (on && Number(slider.value) === last) show(0);
    const advance = () =>
      Number(slider.value) < last ? show(Number(slider.value) + 1) : setPlaying(false);
    timer = on ? setInterval(advance, FRAME_MS) : null;
    toggle.textContent = on ? "Pause" : "Play";
  }

  signal.addEventListener("abort", () => setPlaying(false));
  show(0);
  setPlaying(!matchMedia("(prefers-reduced-motion)").matches);
  const agrees = replay.reached === replay.recorded;
  return h(
    "div.player",
    screen,
    h("div.row", toggle, slider, place),
    note,
    h(
      "p.row",
      agrees ? badge("ends as recorded", "good") : badge("does not end as recorded", "bad"),
      h(
        "span.quiet",
        sentence(replay.title),
        replay.stride > 1 && ` One step in ${number(replay.stride)} is shown.`,
      ),
    ),
    replay.warning &&
      h("p.caution", sentence(`this may not be the same play, because ${replay.warning}`)),
  );
}
