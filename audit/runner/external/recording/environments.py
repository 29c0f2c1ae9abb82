"""All the environments that a run records, with the wrappers around them."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import gymnasium

from audit.base.errors import InputError
from audit.base.hashing import derive_seed
from audit.envs.environment import DeclaredEnv
from audit.envs.gymnasium.layers import directly_around, layers, live_wrappers
from audit.runner.external.recording.groups import group_of
from audit.runner.external.recording.lane import Lane, Shared
from audit.runner.external.recording.members import (
    NOT_DETERMINISTIC,
    OTHER_WRAPPERS,
    Setup,
    reward_changes,
    watch_layers,
)
from audit.runner.external.state.generators import undisturbed
from audit.runner.external.variables import Variables
from audit.runner.recorder import Recorder

_RECENT = 64


class _Recorded:
    """What one call of `record` was given."""

    def __init__(self, env: Any, shared: Shared, declared: DeclaredEnv, seed: int) -> None:
        self.env = env
        self.watched = self.watched_from_start = self.is_outermost = False
        single = isinstance(env, gymnasium.Env)
        self.outer = [] if single else layers(env)
        """The layers around its members, all of which are in this process."""
        core = env if single else self.outer[0]
        infos = vars(core).get("reset_infos")  # Stable-Baselines3 resets before it calls back

        def setup_of(index: int) -> Setup:
            return Setup(declared, derive_seed(seed, index), infos[index] if infos else None)

        self.group = group_of(core, setup_of, partial(Lane, shared))
        self._variables = Variables()

    @property
    def under_way(self) -> bool:
        return any(lane.under_way for lane in self.group.lanes)

    @property
    def played(self) -> int:
        return sum(lane.played for lane in self.group.lanes)

    def find_wrappers(self, candidates: list[Any]) -> None:
        """Those that the user has put around it since."""
        around = [self.env]
        for each in around:
            around += sorted(directly_around(each, candidates), key=lambda e: type(e).__name__)
        self.outer += [each for each in around[1:] if not any(each is e for e in self.outer)]

    def reward_changes(self) -> list[str]:
        inner = [change for member in self.group.call("reward_changes") for change in member]
        return inner + reward_changes(self.outer[not isinstance(self.env, gymnasium.Env) :])

    def watch(self, from_now: bool) -> None:
        self.watched, self.watched_from_start, self._variables = True, from_now, Variables()
        self.group.call("watch", [from_now] * len(self.group.lanes))
        self._variables.leave({f"member {n}": each for n, each in enumerate(self.group.layers)})
        watch_layers(self._variables, self.outer, from_now)

    def save(self) -> dict[str, Any]:
        return {
            "under_way": self.under_way,
            "played": [lane.played for lane in self.group.lanes],
            "members": self.group.call("save"),
            "lanes": [lane.save() for lane in self.group.lanes],
            "wrappers": self._variables.encode(),
        }

    def load(self, saved: Mapping[str, Any]) -> list[str]:
        if len(saved["members"]) != len(self.group.lanes):
            return ["the vector environment has another size"]
        outcomes = self.group.call("load", saved["members"])
        self.group.collect()
        for lane, state, reasons in zip(self.group.lanes, saved["lanes"], outcomes, strict=True):
            if NOT_DETERMINISTIC not in reasons:
                lane.take_up(state)
        for lane, played in zip(self.group.lanes, saved["played"], strict=True):
            lane.played = played
        others = self._variables.restore(saved["wrappers"])
        return [reason for each in outcomes for reason in each] + [OTHER_WRAPPERS] * bool(others)

    def load_wrappers(self, saved: Mapping[str, Any]) -> None:
        if len(saved["members"]) == len(self.group.lanes):
            self.group.call("load_wrappers", saved["members"])
            self._variables.restore(saved["wrappers"])


class Environments:
    def __init__(self, recorder: Recorder) -> None:
        self.shared = Shared(recorder)
        recorder.before_flush = self.shared.catch_up
        self.count = 0
        """The calls of `record` so far, by which they are told apart."""
        self._recorded: dict[int, _Recorded] = {}
        self._unrestored: dict[str, Any] = {}
        self._shielded = False
        self.began_anew = False
        """Whether an episode could not be brought back."""

    @cached_property
    def _declared(self) -> DeclaredEnv:
        recorder = self.shared.recorder
        return recorder.environment.declared_env(recorder.declaration.sees)

    @property
    def most_played(self) -> list[Any]:
        """The two that were played most, such as training's and evaluation's, or else the first."""
        found = sorted(self._recorded.values(), key=lambda each: -each.played)
        return [each.env for each in found[:2] if each.played or each is found[0]]

    def add(self, env: Any, is_outermost: bool = False) -> None:
        if not (isinstance(env, gymnasium.Env) or hasattr(env, "num_envs")):
            hint = "give what gymnasium.make returns, or a vector environment"
            raise InputError(f"a {type(env).__name__} is no Gymnasium environment", hint)
        if any(each.env is env for each in self._recorded.values()):
            return
        seed = derive_seed(
            "training", self.shared.recorder.writer.history.start["seed"], self.count
        )
        with undisturbed():
            recorded = _Recorded(env, self.shared, self._declared, seed)
        recorded.is_outermost = is_outermost
        if self._shielded:
            recorded.group.shield(True)
            self._drop_spent()
        self._recorded[self.count], self.count = recorded, self.count + 1
        self._note_rewards(recorded)

    def layers(self) -> dict[str, Any]:
        """Every one in this process, by a name that the same program gives it again."""
        return {
            f"environment {number} layer {index}": layer
            for number, each in self._recorded.items()
            for index, layer in enumerate([*each.group.layers, *each.outer])
        }

    def watch(self, from_now: bool) -> None:
        """Begins to hold the state of wrappers: as they are `from_now`, if a loop begins here."""
        fresh = [
            each
            for each in self._recorded.values()
            if not (each.watched_from_start if from_now else each.watched)
        ]
        candidates = live_wrappers() if any(not each.is_outermost for each in fresh) else []
        for each in fresh:
            each.find_wrappers(candidates)
            each.watch(from_now)
            self._note_rewards(each)

    def collect(self) -> None:
        for each in self._recorded.values():
            each.group.collect()
        self.shared.catch_up()

    def shield(self, on: bool) -> None:
        self._shielded = on
        for each in self._recorded.values():
            each.group.shield(on)

    def release(self) -> None:
        for each in self._recorded.values():
            each.group.release()

    def save(self) -> dict[str, Any]:
        """What a checkpoint held and this program has not recorded is handed on."""
        self.collect()
        self.watch(from_now=False)
        saved = {str(number): each.save() for number, each in self._recorded.items()}
        return self._unrestored | saved

    def expect(self, saved: Mapping[str, Any]) -> None:
        self._unrestored = dict(saved)

    def restore(self) -> list[str]:
        """Brings back each that is recorded by now, and returns why any is not as it was."""
        reasons, muted = [], (self.shared.muted, self.shared.muted_steps)
        self.collect()
        self.shared.muted = True
        with undisturbed():
            for number, each in self._recorded.items():
                if saved := self._unrestored.pop(str(number), None):
                    reasons += each.load(saved)
        self.shared.muted, self.shared.muted_steps = muted
        self.began_anew |= NOT_DETERMINISTIC in reasons
        return reasons

    def restore_wrappers(self, saved: Mapping[str, Any]) -> None:
        """Their state alone, such as running statistics. No episode is played."""
        for number, each in self._recorded.items():
            if str(number) in saved:
                each.load_wrappers(saved[str(number)])

    def forget_unrestored(self) -> bool:
        """Returns whether one of them had an episode under way."""
        unrestored, self._unrestored = self._unrestored, {}
        return any(each["under_way"] for each in unrestored.values())

    def any_under_way(self) -> bool:
        return any(each.under_way for each in self._recorded.values())

    def _drop_spent(self) -> None:
        """A loop may make an environment for each episode."""
        for number, each in list(self._recorded.items())[:-_RECENT]:
            if not (each.watched_from_start or each.under_way or not each.group.layers):
                del self._recorded[number]

    def _note_rewards(self, recorded: _Recorded) -> None:
        changes = self.shared.reward_changes
        changes[:] = dict.fromkeys([*changes, *recorded.reward_changes()])
