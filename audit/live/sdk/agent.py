"""The class that a live agent's author subclasses."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

from audit.base.errors import InputError
from audit.live.sdk.seat import Seat, State


class PokemonAgent(ABC):
    """Set `name` and `model`, write `run`, and call `serve` or name its module in a declaration."""

    name: str = ""
    model: str = ""
    prompt: str = ""
    settings: Mapping[str, Any] = MappingProxyType({})
    """Defaults, under the declaration's `settings`. Exams freeze these, with model and prompt."""
    sees: Sequence[str] = ()
    assistance: Sequence[str] = ()
    """What it cannot do without. From `prepare` on, these two are all that was declared."""
    seed: int = 0
    """The run's, or in an exam the attempt's."""
    resumed: bool = False
    """Whether `run` begins in a game under way: after a resume or a rewind, and in exams."""

    _seat: Seat | None = None

    def prepare(self) -> None:  # noqa: B027
        """Called before any play, with the declared settings in place. Raise to refuse them."""

    @abstractmethod
    def run(self) -> None:
        """Plays until `should_stop`. After a resume or a rewind it is called anew."""

    def serialize_history(self) -> Any:
        """The agent's memory, as JSON. It is stored after each turn and with each save."""
        return None

    def restore_history(self, data: Any) -> None:  # noqa: B027
        """Takes back a memory, when the game has gone back to where it was stored."""

    def serve(self, url: str | None = None, *, budget: Mapping[str, Any] | None = None) -> None:
        """Plays one game on a running `audit serve`. `url` is the address that it printed."""
        from audit.live.sdk.serving import serve

        serve(self, url, budget)

    def state(self) -> State:
        """As much as `sees` allows, with the party under `pokemon`."""
        return self._seated.state()

    def screenshot_bytes(self) -> bytes:
        """The screen, as a PNG of 160×144."""
        return self._seated.screenshot()

    def screenshot(self, path: str | os.PathLike[str]) -> Path:
        image, file = self.screenshot_bytes(), Path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(image)
        return file

    def press(self, button: str, hold: int | None = None, release: int | None = None) -> State:
        """Returns the state after it. The frames are by default those of the game's profile."""
        return self.sequence([{"button": button, "hold": hold, "release": release}])

    def sequence(self, steps: Iterable[str | Mapping[str, Any]]) -> State:
        """Plays all or none of steps such as `"a"`, `{"button": "up"}` and `{"wait": 60}`."""
        listed = steps.split() if isinstance(steps, str) else steps
        return self._seated.play([{"button": s} if isinstance(s, str) else s for s in listed])

    def save_state(self, name: str, shared: bool = False) -> bool:
        """Saves the game and the agent's memory. In an exam it does nothing, and returns False."""
        return self._seated.save(name, shared)

    def load_state(self, name: str) -> bool:
        """Loads the run's own save, a shared one or `bedroom`, with its memory.

        It needs the assistance `restores`. It does nothing, and returns False, in an exam, and
        when `run` is called anew and repeats the load that it began with.
        """
        return self._seated.load(name)

    def emit(self, type: str, payload: Mapping[str, Any] | None = None) -> None:
        """Adds an event to the trace, such as an `observation` or a `decision`."""
        self._seated.emit(type, {} if payload is None else payload)

    def should_stop(self) -> bool:
        """Whether play has ended. While the game is paused, this waits."""
        return self._seated.should_stop()

    @contextmanager
    def turn(self, goal: str | None = None) -> Iterator[None]:
        """Groups what is seen, asked and pressed for one decision. Turns do not nest."""
        seat = self._seated
        seat.begin_turn(goal)
        try:
            yield
        except BaseException as error:
            seat.end_turn(error)
            raise
        seat.end_turn(None)

    @property
    def _seated(self) -> Seat:
        if self._seat is None:
            hint = "play inside run(), and start it with serve() or `audit run`"
            raise InputError(f"{type(self).__name__} is not in a game", hint)
        return self._seat
