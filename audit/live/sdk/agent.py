"""The class that a live agent's author subclasses."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.live.sdk.client import BaseAgent, GameClient, State

importing = ContextVar("importing", default=False)
"""While this is set, a `serve()` that is not under `if __name__ == "__main__"` does nothing."""


class PokemonAgent(BaseAgent):
    """Set `name` and `model`, write `run`, and call `serve` or name its module in a declaration.

    When play ends, the next press or model call unwinds `run` with an exception that
    `except Exception` lets pass. A declaration's `agent.name` and `agent.model` win over yours.
    """

    def serve(self, url: str | None = None, *, budget: Mapping[str, Any] | None = None) -> None:
        """Plays one game on a running `audit serve`.

        Args:
            url: The address that it printed. By default `AUDIT_URL`, or else `runs/.serve/url`.
            budget: The game's limits, as in a declaration, such as `{"actions": 500}`.
        """
        from audit.live.sdk.serving import serve

        if not importing.get():
            serve(self, url, budget)

    def state(self) -> State:
        """As much as `sees` allows, with the party under `pokemon`."""
        return self._require_game_client().state()

    def screenshot_bytes(self) -> bytes:
        """The screen, as a PNG of 160×144."""
        return self._require_game_client().screenshot()

    def screenshot(self, path: str | os.PathLike[str]) -> Path:
        """Writes the screen as a PNG file at `path`, making its folders, and returns the path."""
        image, file = self.screenshot_bytes(), Path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(image)
        return file

    def press(self, button: str, hold: int | None = None, release: int | None = None) -> State:
        """Presses one button, and returns the state after it.

        Args:
            button: `up`, `down`, `left`, `right`, `a`, `b`, `start`, `select` or `noop`.
            hold: Frames for which it is held. By default, those of the game's profile.
            release: Frames that pass after it. By default, those of the game's profile.
        """
        return self.sequence([{"button": button, "hold": hold, "release": release}])

    def sequence(self, steps: Iterable[str | Mapping[str, Any]]) -> State:
        """Plays all of the steps or none, and returns the state after them.

        Args:
            steps: Presses and waits, such as `"a"`, `{"button": "up"}` and `{"wait": 60}`.
        """
        listed = steps.split() if isinstance(steps, str) else steps
        return self._require_game_client().play(
            [{"button": s} if isinstance(s, str) else s for s in listed]
        )

    def save_state(self, name: str, shared: bool = False) -> bool:
        """Saves the game and the agent's memory. In an exam it does nothing, and returns False.

        Args:
            name: What `load_state` will know it by.
            shared: Whether other games of this ROM can load it too.
        """
        return self._require_game_client().save(name, shared)

    def load_state(self, name: str) -> bool:
        """Loads the run's own save, a shared one or `bedroom`, with its memory.

        It needs the assistance `restores`. It does nothing, and returns False, in an exam, and
        when `run` is called anew and repeats the load that it began with.

        Args:
            name: The save's name.
        """
        return self._require_game_client().load(name)

    def emit(self, type: str, payload: Mapping[str, Any] | None = None) -> None:
        """Adds an event to the trace.

        Args:
            type: Such as `observation` or `decision`. A `model_call` counts against the budget.
            payload: JSON of up to 1 MiB. Keys and pictures are taken out.
        """
        self._require_game_client().emit(type, {} if payload is None else payload)

    def should_stop(self) -> bool:
        """Whether play has ended. While the game is paused, this waits."""
        return self._require_game_client().should_stop()

    @contextmanager
    def turn(self, goal: str | None = None) -> Iterator[None]:
        """Groups what is seen, asked and pressed for one decision. Turns do not nest.

        Args:
            goal: What the turn is for, as the page and the trace show it.
        """
        client = self._require_game_client()
        client.begin_turn(goal)
        try:
            yield
        except BaseException as error:
            client.end_turn(error)
            raise
        client.end_turn(None)

    def _require_game_client(self) -> GameClient:
        if self._game_client is None:
            hint = "play inside run(), and start it with serve() or `audit run`"
            raise InputError(f"{type(self).__name__} is not in a game", hint)
        return self._game_client
