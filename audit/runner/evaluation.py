"""A quick look at a frozen policy: whole episodes from power-on. It is no exam.

Nothing here is recorded, there is no control, and no claim rests on it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from audit.agents.contract import Policy
from audit.agents.families import family, frozen_policy, setup_of
from audit.base.errors import InputError
from audit.base.hashing import derive_seed
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.environment import GameBoyEpisode, load_game
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.steps import MAX_IDLE
from audit.exams.run_record import RunRecord
from audit.exams.statistics import wilson
from audit.record.checkpoint import MANIFEST, MODEL, read_checkpoint
from audit.record.folder import CHECKPOINTS, RunFolder, is_run, one_run
from audit.record.home import home_of

_STEPS = 2048  # for an agent that was not trained on episodes of some length


@dataclass(frozen=True)
class FrozenCheckpoint:
    """A checkpoint's policy, and the run that it comes from."""

    path: Path
    actions: int
    model_sha256: str | None
    record: RunRecord
    policy: Policy

    @property
    def episode_steps(self) -> int:
        return int(self.record.declaration.agent.get("episode", _STEPS))


@dataclass(frozen=True)
class Rollout:
    seed: int
    idle: int
    actions: int
    reached: dict[str, int]
    """The actions taken to each milestone."""


@dataclass(frozen=True)
class Reach:
    """How often one milestone was reached."""

    key: str
    label: str
    episodes: int
    interval: tuple[float, float]
    median_actions: int | None
    """Among the episodes that reached it."""


def load_checkpoint(path: Path, rom: Path | None = None) -> FrozenCheckpoint:
    """From a checkpoint's folder or one of its files, or else from a run's newest checkpoint."""
    path = path.parent if path.is_file() else path
    place = path.resolve()
    named = place.parent.name == CHECKPOINTS and is_run(place.parent.parent)
    if not named and (path / MANIFEST).exists():
        message = f"{path} is not a checkpoint inside its run"
        raise InputError(message, "the run says how to build the policy, so name one that is")
    folder = RunFolder(place.parent.parent) if named else one_run(path)
    history = folder.read_history()
    numbers = [n for n in history.checkpoints if not named or folder.checkpoint(n) == place]
    if not numbers:
        held = ", ".join(folder.checkpoint(n).name for n in history.checkpoints) or "none yet"
        raise InputError(f"there is no sealed checkpoint at {path}", f"the run has {held}")
    record, entry = RunRecord.from_history(history), history.checkpoints[numbers[-1]].entry
    if record.declaration.kind.own_loop:
        hint = "play it in that loop's own code, or examine it there"
        raise InputError(f"only the loop that trained {folder.path} can build its policy", hint)
    if record.declaration.kind.plays_live:
        hint = "`audit exam` examines it, and `audit replay` shows its play"
        raise InputError(f"the live agent of {folder.path} has no stored policy", hint)
    checkpoint = path if named else folder.checkpoint(numbers[-1])
    model = read_checkpoint(checkpoint, entry["sha256"]).get(MODEL)
    kind = record.declaration.agent["kind"]
    agent = family(record.declaration.agent, home_of(folder.path, history.start))

    def episode() -> GameBoyEpisode:
        return GameBoyEpisode(load_game(record.profile, rom), record.declaration.sees)

    policy = frozen_policy(agent, setup_of(record.declaration, record.seed), model, episode)
    if policy is None:
        raise InputError(f"a {kind} agent has no policy to play", "`audit replay` shows its route")
    return FrozenCheckpoint(checkpoint, entry["actions"], entry["model_sha256"], record, policy)


def play_episodes(
    game: Game,
    frozen: FrozenCheckpoint,
    seeds: Sequence[int],
    steps: int,
    watch: Callable[[Console], None] | None = None,
) -> Iterator[Rollout]:
    """Each lasts `steps` actions, or until no milestone is left. `watch` sees every action."""
    sees = frozen.record.declaration.sees
    episode = GameBoyEpisode(game, (*sees, "pixels") if watch else sees)
    for seed in seeds:
        idle = derive_seed("idle", seed) % (MAX_IDLE + 1)
        episode.begin(idle=idle)
        actor = frozen.policy(seed)
        while episode.taken < steps and len(episode.reached) < len(game.profile.milestones):
            observation = episode.observe()
            episode.play(episode.move(actor({name: observation[name] for name in sees})))
            if watch:
                watch(episode.console)
        yield Rollout(seed, idle, episode.taken, episode.reached)


def episode_seeds(seed: int, count: int) -> list[int]:
    """Unrelated to any seed of training or of an exam, and small enough for any JSON reader."""
    return [derive_seed("eval", seed, number) >> 15 for number in range(count)]


def tally(profile: Profile, episodes: Sequence[Rollout]) -> list[Reach]:
    rows = []
    for key, milestone in profile.milestones.items():
        taken = [episode.reached[key] for episode in episodes if key in episode.reached]
        interval = wilson(len(taken), len(episodes))
        median = median_low(taken) if taken else None
        rows.append(Reach(key, milestone.label, len(taken), interval, median))
    return rows
