"""From what one environment plays to the run's episodes, returns and discoveries."""

import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from traceback import walk_stack
from typing import Any, SupportsFloat

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.envs.environment import Info, UserEpisode
from audit.envs.gymnasium.actions import Space
from audit.envs.routes import Place, join
from audit.runner.external.state.generators import undisturbed
from audit.runner.pieces import OpenEpisode
from audit.runner.recorder import Candidate, Recorder


@dataclass
class Shared:
    """What the lanes of a run have in common."""

    recorder: Recorder
    muted: bool = False
    """While it is, they follow their episodes and write nothing."""
    muted_steps: int = 0
    refusal: InputError | None = None
    """What a step raises."""
    forked: bool = False
    reward_changes: list[str] = field(default_factory=list)
    """What is known to change the environment's reward before it is learned from."""
    reminded: bool = False
    last_returns: deque[float] = field(default_factory=lambda: deque(maxlen=20))
    waiting: deque[tuple["Lane", Any, SupportsFloat]] = field(default_factory=deque)
    """Steps in mid-episode. Written together, they cost a fraction of what each would alone."""

    def catch_up(self) -> None:
        with self.recorder.lock:
            while self.waiting:
                lane, action, reward = self.waiting.popleft()
                lane.write(action, reward, False, False, {})


class Lane:
    def __init__(self, shared: Shared, actions: Space) -> None:
        self._shared, self._actions = shared, actions
        self.played = 0
        self._callers: list[Any] | None = None
        """The wrappers that made its first reset. Held here, they outlive their function."""
        self._episode: UserEpisode | None = None
        self._open: OpenEpisode | None = None
        self._lead = self._counted = 0
        """The moves that came before the first action, and those that the recorder has had."""
        self._whole = self._replayable = True
        self._may_wait = self.under_way = False

    def begin(self, start: str | None, info: Info, whole: bool = True) -> None:
        """It is not `whole` if steps were taken before the environment was recorded."""
        recorder = self._shared.recorder
        episode = recorder.environment.user_episode(self._actions, start, info)
        if self._callers is None:
            frames = (frame for frame, _ in walk_stack(None) if frame.f_code.co_name == "reset")
            self._callers = [frame.f_locals.get("self") for frame in frames] or None
        if self._shared.forked:
            warnings.warn("what a worker process plays is not recorded", stacklevel=3)
        elif self._open is not None:
            with recorder.lock:
                self._shared.catch_up()
                recorder.episodes.end(self._open)
            self._remind()
        self._episode, self._open, self._whole, self._replayable = episode, None, whole, True
        self._lead = self._counted = len(episode.moves)
        self._may_wait = self.under_way = False

    def disturb(self) -> None:
        """A wrapper has drawn from the environment's generator, or changed one of its settings."""
        self._replayable = False

    def step(
        self, action: Any, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
    ) -> None:
        shared, over = self._shared, terminated or truncated
        if self._may_wait and not (over or shared.muted):
            shared.waiting.append((self, action, float(reward)))
            return
        assert self._episode is not None, "a tap begins an episode before it tells of a step"
        self.under_way = not over
        self._may_wait = not (over or shared.muted or self._episode.reads_every_step)
        if shared.muted:
            self._episode.step(action, float(reward), bool(terminated), bool(over), info)
            shared.muted_steps += 1
            if shared.refusal:
                raise shared.refusal
            return
        with shared.recorder.lock:
            shared.catch_up()
            self.write(action, reward, bool(terminated), bool(over), info)

    def write(
        self, action: Any, reward: SupportsFloat, terminated: bool, over: bool, info: Info
    ) -> None:
        recorder, episode = self._shared.recorder, self._episode
        assert episode is not None, "it has taken a step"
        latched = episode.latched
        episode.step(action, float(reward), terminated, over, info)
        opened = self._open or self._open_episode(episode)
        new = episode.moves[self._counted :]
        opened.pending += new
        self._counted += len(new)
        self.played += len(new)
        recorder.episodes.actions += len(new)
        if over:
            recorder.episodes.cut(opened, episode.digests(info) if self._replayable else {})
        if over and self._whole:
            totals = {"episode_return": episode.total, "episode_length": self._counted - self._lead}
            recorder.metrics.add(recorder.actions, totals)
            self._shared.last_returns.append(episode.total)
        if episode.latched != latched and episode.start is not None and self._replayable:
            self._discover(episode, episode.start, episode.latched[len(latched) :], opened)

    def save(self) -> dict[str, Any] | None:
        if (episode := self._episode) is None:
            return None
        return {
            "number": self._open and self._open.number,
            "written": self._open.place.steps if self._open else 0,
            "taken": len(episode.moves) - self._lead,
            "total": episode.total,
            "whole": self._whole,
        }

    def take_up(self, saved: Mapping[str, Any] | None) -> None:
        """Goes on with the ledger's episode, once the environment is where it was."""
        if saved is None or (episode := self._episode) is None:
            return
        self._lead = len(episode.moves) - saved["taken"]  # below 0, if nothing was replayed
        self._counted = max(0, self._lead + saved["written"])
        episode.total, self._whole = saved["total"], saved["whole"]
        if saved["number"] is not None:
            self._open = OpenEpisode(saved["number"], episode.opening, written=saved["written"])
            with self._shared.recorder.lock:
                self._shared.recorder.episodes.open[saved["number"]] = self._open

    def _open_episode(self, episode: UserEpisode) -> OpenEpisode:
        recorder = self._shared.recorder
        lead = "" if episode.opening else recorder.spec.write_route(episode.moves[: self._counted])
        self._open = recorder.episodes.begin(episode.opening, join(episode.start or "", lead))
        played = recorder.training.get("played_sha256", "")
        recorder.training["played_sha256"] = sha256(f"{played} {episode.start}".encode())
        recorder.training["reward"] = ", ".join([episode.reward, *self._shared.reward_changes])
        return self._open

    def _discover(
        self, episode: UserEpisode, origin: str, reached: Sequence[str], opened: OpenEpisode
    ) -> None:
        recorder, steps = self._shared.recorder, len(episode.moves)
        if not recorder.worth_replaying(reached):
            return
        candidate = Candidate(
            milestones=reached,
            latched=episode.latched,
            origin=origin,
            route=episode.moves,
            # What the first step shows may have fallen in the lead before it.
            steps_to=dict.fromkeys(reached, steps) if steps - self._lead > 1 else {},
            place_before=lambda back: Place(opened.number, steps - back),
            actions=recorder.actions,
        )
        with undisturbed():
            recorder.discover(candidate)

    def _remind(self) -> None:
        shared, recorder = self._shared, self._shared.recorder
        unsealed = recorder.actions - recorder.writer.history.sealed.actions
        if not shared.reminded and unsealed > 2 * recorder.declaration.checkpoints.every:
            shared.reminded = True
            message = f"{unsealed:,} actions have no checkpoint: call run.keep_going() in the loop"
            warnings.warn(message, stacklevel=4)
