"""One environment with its own wrappers, in the process where it lives."""

import gc
import signal
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
import numpy as np

from audit.envs.environment import DeclaredEnv, Info
from audit.envs.gymnasium.actions import Space
from audit.envs.gymnasium.environment import Env
from audit.envs.gymnasium.layers import layers
from audit.runner.external.recording.tap import Hooks, Listener, Tap
from audit.runner.external.state.encoding import Encoder, UnstorableError
from audit.runner.external.state.generators import GlobalGenerators
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import Restorer
from audit.runner.external.variables import Namespace, Variables, attributes_of
from audit.runner.stopping import SIGNALS

ATTRIBUTE = "_playaudit"
"""By which a vector environment reaches a member in its worker."""
NOT_DETERMINISTIC = "the environment is not deterministic, so its episodes began anew"
OTHER_WRAPPERS = "the environment has other wrappers"

_SPACES = ("action_space", "observation_space")
_GRACE_SECONDS = 120


class Setup(NamedTuple):
    declared: DeclaredEnv
    seed: int
    info: Info | None


def watch_layers(variables: Variables, wrappers: list[Any], from_now: bool) -> None:
    variables.leave({f"layer {number}": each for number, each in enumerate(wrappers)})
    for number, each in enumerate(wrappers):
        held = attributes_of(each, but=("env", "venv", "envs", ATTRIBUTE))
        variables.watch(f"{number} {type(each).__name__}", held, from_now)


def reward_changes(wrappers: list[Any]) -> list[str]:
    """Those that change the reward, or may. A user's goes unnamed."""
    changes = []
    for each in wrappers:
        name, library = type(each).__name__, type(each).__module__.partition(".")[0]
        if library not in ("audit", "gymnasium", "stable_baselines3", "sb3_contrib"):
            changes.append("through a wrapper of the author's")
        elif vars(each).get("norm_reward"):
            changes.append(f"scaled by {name}")
        elif "Reward" in name:
            changes.append(f"changed by {name}")
    return changes


class Member:
    def __init__(self, env: Env, setup: Setup, listen: Callable[[Space], Listener]) -> None:
        declared = setup.declared.find_in(env)
        self.layers = layers(env)
        self.actions = declared.action_space
        self.tap = Tap(declared, setup.declared, listen(self.actions), setup.seed, setup.info)
        self._wrappers = self.layers[self.layers.index(declared) + 1 :]
        self._deterministic = setup.declared.traits.deterministic
        self._variables = Variables()

    def reward_changes(self) -> list[str]:
        return reward_changes(self._wrappers)

    def watch(self, from_now: bool) -> None:
        """Begins to hold the wrappers' state, and the generators of the environment's spaces."""
        base, self._variables = self.layers[0], Variables()
        self._variables.leave({f"inner {n}": each for n, each in enumerate(self.layers)})
        spaces = Namespace(lambda: {name: getattr(base, name) for name in _SPACES}, lambda *_: None)
        self._variables.watch("spaces", spaces, from_now)
        watch_layers(self._variables, self._wrappers, from_now)

    def save(self) -> dict[str, Any]:
        try:
            episode = Encoder(Known()).encode(self._state(), "episode")
        except UnstorableError:  # the options of its reset may be anything
            episode = None
        return {"episode": episode, "wrappers": self._variables.encode()}

    def load(self, saved: Mapping[str, Any]) -> list[str]:
        """Returns why it is not exactly as it was."""
        state = Restorer(Known()).restore(saved["episode"], None, "episode")
        reasons = []
        if not (state and self._deterministic and self._take_state(state)):
            self.tap.reset()
            reasons.append(NOT_DETERMINISTIC)
        return reasons + self.load_wrappers(saved)

    def load_wrappers(self, saved: Mapping[str, Any]) -> list[str]:
        return [OTHER_WRAPPERS] * bool(self._variables.restore(saved["wrappers"]))

    def release(self) -> None:
        self.tap.remove()

    def _state(self) -> dict[str, Any]:
        return self.tap.save()

    def _take_state(self, state: Mapping[str, Any]) -> bool:
        return self.tap.replay(state)


class _Backlog:
    """Stands for a lane in a worker, until the run collects it."""

    def __init__(self) -> None:
        self.events: list[tuple[str, tuple[Any, ...]]] = []
        self.latest_only = False

    def begin(self, start: str | None, info: Info, whole: bool = True) -> None:
        if self.latest_only:
            self.events.clear()
        self.events.append(("begin", (start, _scalars(info), whole)))

    def disturb(self) -> None:
        self.events.append(("disturb", ()))

    def step(
        self, action: Any, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
    ) -> None:
        self.events.append(("step", (action, float(reward), terminated, truncated, _scalars(info))))


class _Autoreset(Hooks):
    """A worker keeps, in a variable of its own, whether its next step is to reset instead."""

    def __init__(self, env: Env) -> None:
        super().__init__(env, "step", "reset")
        self.over = self.resets_next = False

    def reset(self, **arguments: Any) -> Any:
        self.over = self.resets_next = False
        return self._inner["reset"](**arguments)

    def step(self, action: Any) -> Any:
        if self.active and self.resets_next:
            observation, info = self.reset()
            return observation, 0, False, False, info
        result = self._inner["step"](action)
        self.over = bool(result[2] or result[3])
        return result


class _WorkerMember(Member):
    def __init__(self, env: Env, setup: Setup) -> None:
        self._backlog = _Backlog()
        super().__init__(env, setup, lambda _: self._backlog)
        self._autoreset = _Autoreset(env)
        self._handlers: dict[signal.Signals, Any] = {}

    def action_space(self) -> Space:
        return self.actions

    def events(self) -> list[tuple[str, tuple[Any, ...]]]:
        events, self._backlog.events = self._backlog.events, []
        return events

    def shield(self, on: bool) -> None:
        """A terminal or a scheduler signals every process, and the run needs this one to stop well.

        If the run does not let go of it in time, it ends all the same.
        """
        self._backlog.latest_only = not on
        signal.alarm(0)
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        for number in SIGNALS if on else ():
            if signal.getsignal(number) != signal.SIG_IGN:
                self._handlers[number] = signal.signal(number, _put_off)

    def release(self) -> None:
        self.shield(False)
        self._autoreset.remove()
        super().release()

    def _state(self) -> dict[str, Any]:
        generators = GlobalGenerators().state_dict()
        return super()._state() | {"over": self._autoreset.over, "generators": generators}

    def _take_state(self, state: Mapping[str, Any]) -> bool:
        if exact := super()._take_state(state):
            self._autoreset.over = self._autoreset.resets_next = state["over"]
            GlobalGenerators().load_state_dict(state["generators"])
        return exact


class InWorker:
    """Is sent to a worker as an attribute of its environment, and is then called there."""

    def __init__(self, setup: Setup, index: int) -> None:
        self._setup, self._index = setup, index
        self._member: _WorkerMember | None = None

    def __call__(self, method: str, arguments: list[tuple[Any, ...]]) -> tuple[Any, Any]:
        """Returns an error and a result, since one that is raised would end the worker."""
        try:
            self._member = self._member or _WorkerMember(self._holder(), self._setup)
            return None, getattr(self._member, method)(*arguments[self._index])
        except Exception as error:
            return error, None

    def _holder(self) -> Env:
        """A vector environment has no way to hand a member to a function."""
        envs = (each for each in gc.get_objects() if gymnasium.Env in type(each).__mro__)
        holder: Env = next(env for env in envs if vars(env).get(ATTRIBUTE) is self)
        return holder


def _put_off(number: int, _: object) -> None:
    if number != signal.SIGINT:  # a notebook lives on after that
        signal.alarm(_GRACE_SECONDS)


def _scalars(info: Info) -> dict[str, Any]:
    """All that a rule of success or a Game Boy's episode reads."""
    return {
        key: value
        for key, value in info.items()
        if np.isscalar(value) or getattr(value, "size", 0) == 1
    }
