"""All that passes between a live agent and wherever it is playing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

State = dict[str, Any]


class Stopped(BaseException):
    """Unwinds an agent whose play has ended. `except Exception` lets it pass."""


class Rewound(BaseException):
    """Unwinds an agent whose game a person has taken back."""


class GameClient(Protocol):
    """What an agent asks of its game."""

    def state(self) -> State: ...

    def screenshot(self) -> bytes: ...

    def play(self, steps: Sequence[Mapping[str, Any]]) -> State: ...

    def save(self, name: str, shared: bool) -> bool: ...

    def load(self, name: str) -> bool: ...

    def emit(self, type: str, payload: Mapping[str, Any]) -> None: ...

    def begin_turn(self, goal: str | None) -> None: ...

    def end_turn(self, error: BaseException | None) -> None: ...

    def should_stop(self) -> bool: ...


class BaseAgent(ABC):
    """What a game asks of its agent. Authors get all this by subclassing `PokemonAgent`."""

    name: str = ""
    model: str = ""
    prompt: str = ""
    settings: Mapping[str, Any] = MappingProxyType({})
    """Defaults, under the declaration's `settings`. Exams freeze these, with model and prompt."""
    sees: Sequence[str] = ()
    """The sights that it cannot do without. From `prepare` on, all that were declared."""
    assistance: Sequence[str] = ()
    """The help that it cannot do without. From `prepare` on, all that was declared."""
    seed: int = 0
    """The run's, or in an exam the attempt's."""
    resumed: bool = False
    """Whether `run` begins in a game under way: after a resume or a rewind, and in exams."""

    _game_client: GameClient | None = None

    def prepare(self) -> None:  # noqa: B027
        """Called before any play, with the declared settings in place. Raise to refuse them.

        It may not call a model, since no budget would see that.
        """

    @abstractmethod
    def run(self) -> None:
        """Plays until `should_stop`. After a resume or a rewind it is called anew."""

    def serialize_history(self) -> Any:
        """The agent's memory, as JSON. It is stored after each turn and with each save."""
        return None

    def restore_history(self, data: Any) -> None:  # noqa: B027
        """Takes back a memory, when the game has gone back to where it was stored.

        Args:
            data: What `serialize_history` returned there.
        """
