"""Recording the episodes of an environment that the user steps, and noticing their discoveries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from audit.base.errors import InputError
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.episodes import Place
from audit.envs.gameboy.profile import SUCCESS
from audit.envs.gameboy.steps import LETTERS, actions_in, decode
from audit.envs.gymnasium.environment import Space, World, write_action
from audit.exams.admission import admit
from audit.exams.environments import admit_episode
from audit.exams.results import Skill

Info = Mapping[str, Any]
OnDiscovery = Callable[[tuple[str, ...], Place, Skill | None], None]
"""Is told of milestones, where they were reached, and their skill if they replayed."""

_TRIES = 3  # an environment that fails to replay this often is not going to


@dataclass(slots=True)
class Episode:
    number: int
    opening: dict[str, str]
    """How it began, in the keys of its first piece."""
    lead: str = ""
    """The steps before its first action."""
    moves: list[str] = field(default_factory=list)
    written: int = 0
    total: float = 0.0
    milestones: str = ""


class Tape(ABC):
    """What every lane of every recorded environment is written to."""

    def __init__(self, skills: list[Skill], on_discovery: OnDiscovery) -> None:
        self.actions = self.episodes = 0
        self._skills, self._on_discovery = skills, on_discovery
        self._open: dict[int, Episode] = {}
        self._pieces: list[dict[str, Any]] = []

    def begin(self, seed: int | None, info: Info) -> Episode:
        episode = self._open[self.episodes] = self._begin(seed, info)
        self.episodes += 1
        return episode

    @abstractmethod
    def step(
        self, episode: Episode, move: str, reward: float, terminated: bool, over: bool, info: Info
    ) -> None: ...

    @abstractmethod
    def move(self, space: Space, action: Any) -> str: ...

    def end(self, episode: Episode) -> None:
        if self._open.pop(episode.number, None):
            self._cut(episode)

    def drain(self) -> dict[str, Any] | None:
        """The fields of an `actions` entry for all that was played since the last, if anything."""
        for episode in self._open.values():
            self._cut(episode)
        pieces, self._pieces = self._pieces, []
        count = sum(actions_in(piece["steps"]) for piece in pieces)
        return {"count": count, "pieces": pieces} if pieces else None

    @abstractmethod
    def _begin(self, seed: int | None, info: Info) -> Episode: ...

    @abstractmethod
    def _cut(self, episode: Episode) -> None: ...


class EnvironmentTape(Tape):
    """Only an episode that began with a seed can be replayed, and so be a discovery."""

    def __init__(self, world: World, skills: list[Skill], on_discovery: OnDiscovery) -> None:
        super().__init__(skills, on_discovery)
        self._world, self._tries = world, _TRIES

    move = staticmethod(write_action)

    def step(
        self, episode: Episode, move: str, reward: float, terminated: bool, over: bool, info: Info
    ) -> None:
        episode.moves.append(move)
        episode.total += reward
        self.actions += 1
        if over:
            self._cut(episode)
            self._pieces[-1]["return"] = repr(episode.total)
        wanted = episode.lead and self._tries and not (self._skills or episode.milestones)
        if wanted and self._world.succeeded(episode.total, terminated, over, info):
            episode.milestones, self._tries = SUCCESS, self._tries - 1
            self.offer(int(episode.lead.removeprefix("seed=")), episode.moves, episode.number)

    def offer(self, seed: int, moves: list[str], episode: int) -> None:
        """Admits a success as the run's discovery, if it replays."""
        skill = admit_episode(self._world, seed, moves, self.actions)
        self._on_discovery((SUCCESS,), Place(episode, len(moves)), skill)

    def _begin(self, seed: int | None, info: Info) -> Episode:
        return Episode(self.episodes, {}, "" if seed is None else f"seed={seed}")

    def _cut(self, episode: Episode) -> None:
        if new := episode.moves[episode.written :]:
            lead = [episode.lead] if episode.lead and not episode.written else []
            self._pieces.append({"episode": episode.number, "steps": " ".join(lead + new)})
            episode.written = len(episode.moves)


class ConsoleTape(Tape):
    """For `KantoRedEnv`, whose infos say how each episode began and what it has reached."""

    def __init__(
        self, game: Game, shortening: int, skills: list[Skill], on_discovery: OnDiscovery
    ) -> None:
        super().__init__(skills, on_discovery)
        self._game, self._shortening = game, shortening
        self._timing = "{}+{}".format(*game.profile.timing)

    def move(self, space: Space, action: Any) -> str:
        return LETTERS[int(action)]

    def step(
        self, episode: Episode, move: str, reward: float, terminated: bool, over: bool, info: Info
    ) -> None:
        episode.moves.append(move)
        self.actions += 1
        if info["milestones"] != episode.milestones:
            episode.milestones = info["milestones"]
            known = {key for skill in self._skills for key in skill.milestones}
            if "state" not in episode.opening and not known.issuperset(episode.milestones.split()):
                self._discover(episode, known)

    def _discover(self, episode: Episode, known: set[str]) -> None:
        route = decode(f"{episode.lead} {self._timing}:{''.join(episode.moves)}")
        reached = Console(self._game).follow(route)
        by_step: dict[int, list[str]] = {}
        for key in episode.milestones.split():
            if key not in known:
                by_step.setdefault(reached.get(key, len(route)), []).append(key)
        for taken, keys in sorted(by_step.items()):
            earlier = [key for key, steps in reached.items() if steps < taken]
            facts = self._skills, self.actions, self._shortening
            skill = admit(self._game, route[:taken], keys, earlier, *facts)
            self._on_discovery(tuple(keys), Place(episode.number, taken), skill)

    def _begin(self, seed: int | None, info: Info) -> Episode:
        profile = self._game.profile
        if info.get("rom_sha256") != profile.rom.sha256:
            hint = "record a KantoRedEnv of that game, inside any wrappers that change its infos"
            raise InputError(f"the environment is not playing {profile.title}, as declared", hint)
        if info["timing"] != self._timing:
            frames = sum(map(int, info["timing"].split("+")))
            message = f"the environment plays {frames} frames an action, and exams would play"
            raise InputError(f"{message} {sum(profile.timing)}", f"declare `frames: {frames}`")
        if info["state_sha256"]:
            return Episode(self.episodes, {"state": info["state_sha256"]})
        route = info["route"]
        return Episode(self.episodes, {"lead": route} if actions_in(route) else {}, route)

    def _cut(self, episode: Episode) -> None:
        if new := "".join(episode.moves[episode.written :]):
            first = not episode.written
            wait = episode.lead if first and not episode.opening else ""
            piece = {"episode": episode.number, "steps": f"{wait} {self._timing}:{new}".lstrip()}
            self._pieces.append(piece | (episode.opening if first else {}))
            episode.written = len(episode.moves)
