"""The members of one recorded environment: in this process, in workers, or not apart at all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from gymnasium import Env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from audit.base.errors import InputError
from audit.envs.gymnasium.actions import Space
from audit.runner.external.recording.lane import Lane
from audit.runner.external.recording.members import ATTRIBUTE, InWorker, Member, Setup
from audit.runner.external.recording.tap import Hooks

NewLane = Callable[[Space], Lane]


class Group(ABC):
    lanes: list[Lane]
    layers: Sequence[Any] = ()
    """Those of its members that are in this process."""

    @abstractmethod
    def call(self, method: str, *arguments: Sequence[Any]) -> list[Any]:
        """Calls a method of each `Member`, with its own item of each argument."""

    def collect(self) -> None:  # noqa: B027
        """Tells the lanes what has been played elsewhere."""

    def shield(self, on: bool) -> None:  # noqa: B027
        """While it is on, a signal does not end the workers."""

    def release(self) -> None:
        self.call("release")


def group_of(core: Any, setup_of: Callable[[int], Setup], new_lane: NewLane) -> Group:
    """`core` is a single environment with its wrappers, or a vector without them."""
    if isinstance(core, AsyncVectorEnv) or "remotes" in vars(core):
        return _InWorkers(core, list(map(setup_of, range(core.num_envs))), new_lane)
    if envs := [core] if isinstance(core, Env) else vars(core).get("envs"):
        return _Here(envs, list(map(setup_of, range(len(envs)))), new_lane)
    if not isinstance(core, VectorEnv):
        hint = "use DummyVecEnv or SubprocVecEnv, whose members can be recorded"
        raise InputError(f"a {type(core).__name__} cannot be recorded", hint)
    return _Native(core, setup_of(0), new_lane)


class _Here(Group):
    def __init__(self, envs: Sequence[Any], setups: Sequence[Setup], new_lane: NewLane) -> None:
        self.lanes = []

        def listen(actions: Space) -> Lane:
            self.lanes.append(new_lane(actions))
            return self.lanes[-1]

        for env, setup in zip(envs, setups, strict=True):  # so that none is tapped in vain
            setup.declared.find_in(env)
        self._members = [Member(*pair, listen) for pair in zip(envs, setups, strict=True)]
        self.layers = [layer for member in self._members for layer in member.layers]

    def call(self, method: str, *arguments: Sequence[Any]) -> list[Any]:
        calls = zip(self._members, *arguments, strict=True)
        return [getattr(member, method)(*own) for member, *own in calls]


class _InWorkers(Group, Hooks):
    """Gymnasium's `AsyncVectorEnv`, or Stable-Baselines3's `SubprocVecEnv`."""

    def __init__(self, vector: Any, setups: Sequence[Setup], new_lane: NewLane) -> None:
        self._vector, self._shielded, self._last_saved = vector, False, list[Any]()
        members = [InWorker(setup, index) for index, setup in enumerate(setups)]
        if isinstance(vector, AsyncVectorEnv):
            vector.set_attr(ATTRIBUTE, members)
        else:
            for index, member in enumerate(members):
                vector.set_attr(ATTRIBUTE, member, index)
        self.lanes = list(map(new_lane, self.call("action_space")))
        Hooks.__init__(self, vector, "close")

    def call(self, method: str, *arguments: Sequence[Any]) -> list[Any]:
        if self._vector.closed:
            return self._last_saved if method == "save" else []
        ask = getattr(self._vector, "call" if isinstance(self._vector, VectorEnv) else "env_method")
        own = list(zip(*arguments, strict=True)) or [()] * self._vector.num_envs
        errors, results = zip(*ask(ATTRIBUTE, method, own), strict=True)
        if error := next(filter(None, errors), None):
            raise error
        return list(results)

    def collect(self) -> None:
        """A step from each in turn, much as they were played."""
        for events in zip_longest(*self.call("events")) if self._idle else ():
            for lane, event in zip(self.lanes, events, strict=True):
                if event is not None:
                    getattr(lane, event[0])(*event[1])

    def shield(self, on: bool) -> None:
        self._if_alive(self.call, "shield", [on] * len(self.lanes))
        self._shielded = on

    def release(self) -> None:
        self._if_alive(super().release)
        self.remove()

    def close(self, *arguments: Any, **options: Any) -> Any:
        def take_leave() -> None:
            self.collect()
            self._last_saved = self.call("save")

        if self.active:
            self._if_alive(take_leave)
            self.release()
        return self._inner["close"](*arguments, **options)

    @property
    def _idle(self) -> bool:
        """False between `step_async` and `step_wait`, also after an exception there."""
        state = getattr(vars(self._vector).get("_state"), "value", "default")
        return state == "default" and not vars(self._vector).get("waiting")

    def _if_alive(self, action: Callable[..., object], *arguments: Any) -> None:
        if self._idle and all(each.is_alive() for each in self._vector.processes):
            with suppress(EOFError, OSError):
                action(*arguments)
        elif self._shielded and not self._vector.closed:
            # Nothing can be said to them, and they would hold up the program's exit.
            for process in self._vector.processes:
                process.kill()


class _Native(Group, Hooks):
    """A vector environment that plays all of its episodes in one piece of code.

    None of them can be replayed alone. It comes back from its attributes, if it is Gymnasium's own.
    """

    def __init__(self, vector: Any, setup: Setup, new_lane: NewLane) -> None:
        setup.declared.check_vector(vector)
        Hooks.__init__(self, vector, "step", "reset")
        self.lanes = [new_lane(vector.single_action_space) for _ in range(vector.num_envs)]
        self._vector, self._seed = vector, setup.seed >> 32
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resetting = [False] * vector.num_envs
        for lane in self.lanes:
            lane.begin(None, {}, whole=False)

    def call(self, method: str, *arguments: Sequence[Any]) -> list[Any]:
        if method == "save":
            return list(self._resetting)
        if method == "load":
            self._resetting = list(arguments[0])
            plain = type(self._vector).__module__.startswith("gymnasium.")
            return [[] if plain else ["the vector environment cannot be replayed"]] * len(
                self.lanes
            )
        return []

    def release(self) -> None:
        self.remove()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        if not self.active:
            return self._inner["reset"](seed=seed, options=options)
        if seed is None and self._vector._np_random is None:
            seed = self._seed
        mask = (options or {}).get("reset_mask", [True] * len(self.lanes))
        result = self._inner["reset"](seed=seed, options=options)
        for number, lane in enumerate(self.lanes):
            if mask[number]:
                lane.begin(None, {})
                self._resetting[number] = False
        return result

    def step(self, actions: Any) -> Any:
        result = _, rewards, terminated, truncated, _ = self._inner["step"](actions)
        each_action = iterate(self._vector.action_space, actions) if self.active else ()
        for number, action in enumerate(each_action):
            lane, over = self.lanes[number], bool(terminated[number] or truncated[number])
            if not self._resetting[number]:  # a step that only resets is no action
                lane.step(action, rewards[number], terminated[number], truncated[number], {})
            if self._resetting[number] or (over and self._mode == AutoresetMode.SAME_STEP):
                lane.begin(None, {})
            self._resetting[number] = over and self._mode == AutoresetMode.NEXT_STEP
        return result
