"""The wrappers that record a Gymnasium environment, single or vector. They change no result."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from audit.base.errors import InputError
from audit.envs.gymnasium.environment import Env, Space
from audit.runner.external.journal import Journal
from audit.runner.external.tapes import Episode, Info


class Track:
    """One lane's hold on the tape."""

    def __init__(self, journal: Journal, space: Space) -> None:
        self._journal, self._tape, self._space = journal, journal.tape, space
        self._episode: Episode | None = None
        self._return, self._length = 0.0, 0

    def begin(self, seed: int | None, info: Info) -> None:
        self._journal.check_in()
        with self._journal.lock:
            if self._episode is not None:
                self._tape.end(self._episode)
            self._episode, self._return, self._length = self._tape.begin(seed, info), 0.0, 0

    def step(
        self, action: Any, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
    ) -> None:
        if self._journal.closed.is_set():  # the environment stays usable after the run's end
            return
        if self._episode is None:
            raise InputError("a step was taken before any reset was recorded", "reset it first")
        move, over = self._tape.move(self._space, action), terminated or truncated
        reward = float(reward)
        self._return, self._length = self._return + reward, self._length + 1
        with self._journal.lock:
            self._tape.step(self._episode, move, reward, bool(terminated), bool(over), info)
            if over:
                totals = {"episode_return": self._return, "episode_length": self._length}
                self._journal.metrics.add(self._tape.actions, totals)


class Recorded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives each reset that has no seed a derived one, so that every episode can be replayed."""

    def __init__(self, env: Env, journal: Journal, next_seed: Callable[[], int]) -> None:
        super().__init__(env)
        self._track, self._next_seed = Track(journal, env.action_space), next_seed

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = self._next_seed() if seed is None else seed
        observation, info = self.env.reset(seed=seed, options=options)
        self._track.begin(None if options else seed, info)  # a replay would not have the options
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._track.step(action, *result[1:])
        return result


class RecordedVector(VectorWrapper):
    """Follows all three autoreset modes. A step that only resets a lane is no action."""

    def __init__(
        self, env: VectorEnv[Any, Any, Any], journal: Journal, next_seed: Callable[[], int]
    ):
        super().__init__(env)
        self._tracks = [Track(journal, env.single_action_space) for _ in range(env.num_envs)]
        self._next_seed = next_seed
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resetting = [False] * env.num_envs

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        seed = self._next_seed() if seed is None else seed
        mask = (options or {}).get("reset_mask", [True] * self.num_envs)
        # Only these two seed lane n with seed + n, as a single environment would be seeded.
        kinds = gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv
        replayable = isinstance(self.env.unwrapped, kinds) and set(options or ()) <= {"reset_mask"}
        observations, infos = self.env.reset(seed=seed, options=options)
        for lane, track in enumerate(self._tracks):
            if mask[lane]:
                own = seed + lane if isinstance(seed, int) else seed[lane]
                track.begin(own if replayable else None, _info_of(infos, lane))
                self._resetting[lane] = False
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        result = _, rewards, terminated, truncated, infos = self.env.step(actions)
        for lane, action in enumerate(iterate(self.action_space, actions)):
            track, info = self._tracks[lane], _info_of(infos, lane)
            if self._resetting[lane]:
                self._resetting[lane] = False
                track.begin(None, info)
                continue
            over = bool(terminated[lane] or truncated[lane])
            same_step = over and self._mode == AutoresetMode.SAME_STEP
            last_info = info.get("final_info", {}) if same_step else info
            track.step(action, rewards[lane], terminated[lane], truncated[lane], last_info)
            if same_step:
                track.begin(None, info)
            self._resetting[lane] = over and self._mode == AutoresetMode.NEXT_STEP
        return result


def _info_of(infos: Mapping[str, Any], lane: int) -> dict[str, Any]:
    """One lane's part of a vector's infos, where `_key` marks the lanes that have `key`."""
    return {
        key: _info_of(values, lane) if isinstance(values, dict) else values[lane]
        for key, values in infos.items()
        if f"_{key}" in infos and infos[f"_{key}"][lane]
    }
