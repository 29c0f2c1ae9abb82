// Play: a game's screen on the left, and its turns on the right.

import { get } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { failure, loading } from "../common/states.js";
import { branches } from "./branches.js";
import { checkpoints } from "./checkpoints.js";
import { controller } from "./controller.js";
import { Game } from "./game.js";
import { gamePicker, newGameButton, welcome } from "./picker.js";
import { canvas, Screens } from "./screens.js";
import { stage } from "./stage.js";
import { summary } from "./summary.js";
import { transport } from "./transport.js";
import { turns } from "./turns.js";

export function playView({ id, query, signal }) {
  const element = h("div.play");
  async function load() {
    fill(element, loading("Finding the games"));
    try {
      const [server, { agents }, { games }] = await Promise.all(
        ["/server", "/agents", "/games"].map((path) => get(path, signal)),
      );
      const chosen = id ?? games[0]?.id;
      if (!chosen) return fill(element, welcome(server, agents));
      if (!id) history.replaceState(null, "", `#/play/${chosen}`);
      const game = new Game(chosen, query, signal);
      const body = h("div.play-body", loading("Opening the game"));
      const tools = h("div.row.grow");
      fill(
        element,
        h(
          "div.toolbar",
          h("h1.unseen", "Play"),
          gamePicker(games, game),
          newGameButton(server, agents),
          tools,
        ),
        body,
      );
      let built = false;
      game.watch(() => {
        if (!built) build(game, server, tools, body);
        built = true;
      });
      await game.follow().catch((error) => signal.aborted || fill(body, failure(error, load)));
    } catch (error) {
      if (!signal.aborted) fill(element, failure(error, load));
    }
  }
  load();
  return element;
}

function build(game, server, tools, body) {
  const screens = new Screens(game);
  const bezel = h("div.bezel", canvas("screen", "The game's screen"));
  const { toggle, pad } = controller(game, bezel);
  fill(tools, toggle, transport(game, server.speeds));
  fill(
    body,
    h("div.left", stage(game, screens, bezel), pad, checkpoints(game, screens), branches(game)),
    h("div.right", summary(game, server), turns(game, screens)),
  );
}
