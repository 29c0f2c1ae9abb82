"""The wrappers that record a Gymnasium environment, single or vector. They change no result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.envs.environment import Info, UserEpisode
from audit.envs.gymnasium.actions import Space
from audit.envs.gymnasium.environment import Env
from audit.envs.routes import Place, join
from audit.runner.pieces import OpenEpisode
from audit.runner.recorder import Candidate, Recorder


class LaneRecorder:
    """Tells the recorder what one environment, or one lane of a vector, is playing."""

    def __init__(
        self,
        recorder: Recorder,
        actions: Space,
        check_in: Callable[[], None],
        changes: Sequence[str],
    ) -> None:
        """`changes` say what is known to change the environment's reward before it is learned."""
        self._changes = changes
        self._recorder, self._actions, self._check_in = recorder, actions, check_in
        self._episode: UserEpisode | None = None
        self._open: OpenEpisode
        self._length = 0

    def begin(self, seed: int | None, info: Info) -> None:
        recorder = self._recorder
        self._check_in()
        with recorder.lock:
            episode = recorder.environment.user_episode(self._actions, seed, info)
            if self._episode is not None:
                recorder.episodes.end(self._open)
            lead = "" if episode.opening else recorder.spec.write_route(episode.moves)
            self._open = recorder.episodes.begin(episode.opening, join(episode.start or "", lead))
            self._episode, self._length = episode, 0

    def step(
        self, action: Any, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
    ) -> None:
        recorder, episode = self._recorder, self._episode
        if recorder.closed.is_set() or recorder.training_over:  # the environment stays usable
            return
        if episode is None:
            raise InputError("a step was taken before any reset was recorded", "reset it first")
        latched, over = episode.latched, bool(terminated or truncated)
        episode.step(action, float(reward), bool(terminated), over, info)
        self._length += 1
        with recorder.lock:
            if self._length == 1:
                played = recorder.training.get("played_sha256", "")
                recorder.training["played_sha256"] = sha256(f"{played} {episode.start}".encode())
                recorder.training["reward"] = ", ".join([episode.reward, *self._changes])
            self._open.pending.append(episode.moves[-1])
            recorder.episodes.actions += 1
            if over:
                recorder.episodes.cut(self._open, episode.digests(info))
                totals = {"episode_return": episode.total, "episode_length": self._length}
                recorder.metrics.add(recorder.actions, totals)
            if episode.latched != latched and episode.start is not None:
                self._discover(episode, episode.start, episode.latched[len(latched) :])

    def _discover(self, episode: UserEpisode, origin: str, reached: Sequence[str]) -> None:
        steps = len(episode.moves)
        # What the first step shows may have fallen in the lead before it.
        steps_to = dict.fromkeys(reached, steps) if self._length > 1 else {}
        candidate = Candidate(
            milestones=reached,
            latched=episode.latched,
            origin=origin,
            route=episode.moves,
            steps_to=steps_to,
            place_before=lambda back: Place(self._open.number, steps - back),
            actions=self._recorder.actions,
        )
        self._recorder.discover(candidate)


MakeLane = Callable[[Space], LaneRecorder]
"""For an environment with these actions."""


class Recorded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives each reset that has no seed a derived one, so that every episode can be replayed."""

    def __init__(self, env: Env, make_lane: MakeLane, next_seed: Callable[[], int]) -> None:
        super().__init__(env)
        self._lane, self._next_seed = make_lane(env.action_space), next_seed

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = self._next_seed() if seed is None else seed
        observation, info = self.env.reset(seed=seed, options=options)
        self._lane.begin(None if options else seed, info)  # a replay would not have the options
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._lane.step(action, *result[1:])
        return result


class RecordedVector(VectorWrapper):
    """Follows all three autoreset modes. A step that only resets a lane is no action."""

    def __init__(
        self, env: VectorEnv[Any, Any, Any], make_lane: MakeLane, next_seed: Callable[[], int]
    ):
        super().__init__(env)
        self._lanes = [make_lane(env.single_action_space) for _ in range(env.num_envs)]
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
        for lane, recorder in enumerate(self._lanes):
            if mask[lane]:
                own = seed + lane if isinstance(seed, int) else seed[lane]
                recorder.begin(own if replayable else None, _info_of(infos, lane))
                self._resetting[lane] = False
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        result = _, rewards, terminated, truncated, infos = self.env.step(actions)
        for lane, action in enumerate(iterate(self.action_space, actions)):
            recorder, info = self._lanes[lane], _info_of(infos, lane)
            if self._resetting[lane]:
                self._resetting[lane] = False
                recorder.begin(None, info)
                continue
            over = bool(terminated[lane] or truncated[lane])
            same_step = over and self._mode == AutoresetMode.SAME_STEP
            last_info = info.get("final_info", {}) if same_step else info
            recorder.step(action, rewards[lane], terminated[lane], truncated[lane], last_info)
            if same_step:
                recorder.begin(None, info)
            self._resetting[lane] = over and self._mode == AutoresetMode.NEXT_STEP
        return result


def reward_changes(spec: EnvSpec | None) -> list[str]:
    """The wrappers of an environment that change its reward, or may. A user's goes unnamed."""
    changes = []
    for wrapper in spec.additional_wrappers if spec else ():
        if not wrapper.entry_point.startswith(("gymnasium.", "stable_baselines3.")):
            changes.append("through a wrapper of the author's")
        elif "Reward" in wrapper.name:
            changes.append(f"changed by {wrapper.name}")
    return list(dict.fromkeys(changes))


def _info_of(infos: Mapping[str, Any], lane: int) -> dict[str, Any]:
    """One lane's part of a vector's infos, where `_key` marks the lanes that have `key`."""
    return {
        key: _info_of(values, lane) if isinstance(values, dict) else values[lane]
        for key, values in infos.items()
        if f"_{key}" in infos and infos[f"_{key}"][lane]
    }
