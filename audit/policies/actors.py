"""A policy makes an actor for each attempt. A user's own may be offered in several forms."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from audit.base.errors import AuditError, InputError, StoppedError
from audit.envs.environment import Episode
from audit.envs.routes import Move

TOLERANCE = 1e-4
"""How far a policy file's output may be from another processor's, as a share of its scale."""
MAX_FILE_BYTES = 1 << 30

Actor = Callable[[Any], Any]
"""From an observation to an action. Its memory lasts one attempt."""
Policy = Callable[[int], Actor]
"""Frozen: given an attempt's seed, makes an actor with a clear memory."""


class PolicyError(InputError):
    """A policy raised, chose what is no action, or changed its model."""

    reason = "the policy could not sit its exam"


class ExportError(PolicyError):
    """A network cannot be made into a policy file."""


class InterruptedPlayError(Exception):
    """Unwinds whatever is playing an attempt, wrappers and all. It is no fault of the policy's."""


class AttemptOverError(InterruptedPlayError):
    """The attempt has had its last move."""


class View(NamedTuple):
    """An attempt in progress, as a policy has it."""

    episode: Episode
    """The one whose observations it is shown."""
    observe: Callable[[], Any]
    play: Callable[[Move], None]
    """Raises `AttemptOverError` after the attempt's last move."""
    recorded: Callable[[], Move] | None = None
    """In a re-examination, gives the move that is to come next."""

    def move(self, choice: Any, who: str = "the policy") -> Move:
        try:
            return self.episode.move(choice)
        except Exception as error:
            message = f"{who} returned {choice!r:.80}, which is no action: {error}"
            raise PolicyError(message, "return one action, within the action space") from error


@runtime_checkable
class FilePolicy(Protocol):
    """What exams need of a `PolicyFile`, whose module imports ONNX."""

    data: bytes
    sha256: str

    def play(self, seed: int, view: View) -> None: ...


class EpisodeActor:
    """An actor that reads more of the episode than its observations, such as a mask of actions."""

    episode: Episode


def _no_model() -> AbstractContextManager["Examinee"]:
    raise PolicyError("there is no first checkpoint to play as the untrained control")


@dataclass(frozen=True)
class Examinee:
    """What sits an exam."""

    policy: Policy
    untrained: Callable[[], AbstractContextManager["Examinee"]] = _no_model
    """The same with the run's first checkpoint. While that is in use, this one is not."""
    check: Callable[[], None] = lambda: None
    """Raises if the policy has not stayed frozen."""
    platform: Mapping[str, Any] = field(default_factory=dict)
    """What its arithmetic depends on."""
    usage: Callable[[], Mapping[str, float]] = dict
    """What it has asked of language models so far."""

    @property
    def file(self) -> FilePolicy | None:
        return self.policy if isinstance(self.policy, FilePolicy) else None

    def play(self, seed: int, view: View, player: str) -> None:
        """Plays until the view raises, or the policy gives up. Its faults are `PolicyError`s."""
        if file := self.file:
            return file.play(seed, view)
        who, advice = "the policy", "mend the policy"
        if player == "untrained":
            who = "the policy, with the run's first checkpoint,"
            advice = "it must act before training too, also on what it has never seen"
        with blaming(who, advice):
            actor = self.policy(seed)
        if isinstance(actor, EpisodeActor):
            actor.episode = view.episode
        while True:
            observation = view.observe()
            try:
                choice = actor(observation)
            except Exception:  # entering `blaming` at every step would slow a quick policy
                with blaming(who, advice):
                    raise
            if (move := view.move(choice, who)) is None:
                return None
            view.play(move)

    def try_out(self, episode: Episode, player: str) -> None:
        """Lets it act, so that a policy that cannot fails now. A file's wrappers may act first."""
        moves = 200 if self.file else 1

        def play(move: Move) -> None:
            episode.play(move)
            if episode.over or episode.taken == moves:
                raise AttemptOverError

        episode.begin(seed=0)
        with suppress(AttemptOverError):
            self.play(0, View(episode, episode.observe, play), player)
        self.check()


@contextmanager
def blaming(who: str, advice: str, kind: type[PolicyError] = PolicyError) -> Iterator[None]:
    """Makes what a user's or a library's code raises into an error that says whose it is."""
    try:
        yield
    except (AuditError, StoppedError, InterruptedPlayError):
        raise
    except Exception as error:
        raise kind(f"{who} raised {type(error).__name__}: {error}", advice) from error


class Unwrapped:
    """Marks a function as reading the declared environment, though training had wrappers.

    Args:
        policy: It applies those wrappers' transforms to observations and actions by itself.
    """

    def __init__(self, policy: Any) -> None:
        self._policy = policy


def as_policy(offered: Any) -> Policy:
    """Each attempt gets `offered.begin(seed)`, a copy that was `reset()`, or `offered` itself."""
    offered = offered._policy if isinstance(offered, Unwrapped) else offered
    if not (callable(offered) or hasattr(offered, "begin")):
        hint = "pass an audit.Network, or a function from an observation to an action"
        raise InputError(f"a {type(offered).__name__} is not a policy", hint)

    def begin(seed: int) -> Actor:
        actor: Actor = offered
        if hasattr(offered, "begin"):
            actor = offered.begin(seed)
        elif hasattr(offered, "reset"):
            actor = copy = deepcopy(offered)
            copy.reset()
        return actor

    return begin
