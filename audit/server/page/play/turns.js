// The list of turns: filtered, windowed, and in step with the scrubber.

import { h, whenChanged } from "../common/dom.js";
import { number, percent } from "../common/format.js";
import { empty, loading } from "../common/states.js";
import { card, heightOf, titleOf } from "./cards.js";
import { filterFields, sieve } from "./filters.js";
import { openPayload } from "./payload.js";
import { lastUpTo } from "./trace.js";
import { RowWindow } from "./window.js";

const MAX_ROWS = 90_000; // a taller element is beyond Firefox
const PAGE = 10;

export function turns(game, screens) {
  const passing = sieve(game);
  const rowOf = new WeakMap();
  const list = new RowWindow({
    label: "Turns",
    height: heightOf,
    version: (row) => row.version,
    content: (row) => card(row, game.trace, screens, () => openPayload(game, screens, row)),
    signal: game.signal,
    decorate(element, row) {
      rowOf.set(element, row);
      element.ariaLabel = titleOf(row);
      element.ariaCurrent = game.viewing >= row.first && game.viewing <= row.last;
      element.tabIndex = -1;
    },
  });
  const [shownCount, veil] = [h("span.quiet.shown-count"), h("div.veil")];
  const newest = h("button.newest", { hidden: true, onclick: toNewest }, "To the newest");
  const showCount = whenChanged(shownCount, (text) => text);
  const showVeil = whenChanged(veil, (state) => VEILS[state[0]]?.(state[1]));
  let [viewed, ready] = [null, false];

  const indexAt = (seq) =>
    Math.max(
      0,
      lastUpTo(list.items, seq, (row) => row.first),
    );

  function choose(index) {
    const place = Math.max(0, Math.min(index, list.items.length - 1));
    game.view(list.items[place].last);
    list.reveal(place).focus({ preventScroll: true });
  }

  function toNewest() {
    list.following = true;
    list.element.focus();
    game.view(null);
  }

  function onKey(event) {
    if (!list.items.length || event.ctrlKey || event.metaKey || event.altKey) return;
    const row = rowOf.get(event.target.closest("article"));
    const here = indexAt(row?.first ?? game.viewing ?? Infinity);
    const step = row ? 1 : 0; // the first arrow only enters the list
    const goals = {
      ArrowUp: here - step,
      ArrowDown: here + step,
      PageUp: here - PAGE,
      PageDown: here + PAGE,
      Home: 0,
      End: Infinity,
    };
    if (event.key in goals) choose(goals[event.key]);
    else if (event.key === "Enter" && row) openPayload(game, screens, row);
    else return;
    event.preventDefault();
  }

  Object.assign(list.element, {
    tabIndex: 0,
    role: "group",
    ariaLabel: "Turns. Arrow keys choose one, and Enter opens it.",
  });
  list.element.addEventListener("keydown", onKey);
  list.element.addEventListener("scroll", () => (newest.hidden = list.isAtEnd));
  list.element.addEventListener("click", ({ target }) => {
    const row = rowOf.get(target.closest("article"));
    if (row) game.view(row.last);
  });

  game.watch(() => {
    const { trace, summary, viewing } = game;
    ready ||= trace.seq >= summary.seq;
    list.feed.ariaBusy = !ready;
    if (!ready) return showVeil(["reading", percent(trace.seq / summary.seq)]);
    const rows = passing();
    if (viewing === null && viewed !== null) list.following = true;
    list.show(rows.length > MAX_ROWS ? rows.slice(-MAX_ROWS) : rows);
    if (viewing !== null && viewing !== viewed && rows.length) list.reveal(indexAt(viewing));
    viewed = viewing;
    newest.hidden = list.isAtEnd;
    const all = list.items.length === trace.rows.length;
    showCount(all ? "" : `${number(list.items.length)} of ${number(trace.rows.length)}`);
    showVeil([rows.length ? null : trace.rows.length ? "unmatched" : "unplayed"]);
  });
  return h(
    "section.turns",
    { "aria-label": "Turns" },
    h("div.row.filters", filterFields(game), shownCount),
    h("div.turn-list", list.element, veil, newest),
  );
}

const VEILS = {
  reading: (share) => loading(`Reading the trace, ${share}`),
  unmatched: () => empty("No turn matches", "Change the filters to see more."),
  unplayed: () =>
    empty(
      "Nothing has been played yet",
      "Each turn and each press will appear here. To play it yourself, take control.",
    ),
};
