"""Playing a Game Boy game. Each episode begins at the end of a route from power-on."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit.base.errors import InputError
from audit.envs.environment import (
    DeclaredEnv,
    Environment,
    Episode,
    Info,
    RecordedEpisode,
    Start,
    UserEpisode,
)
from audit.envs.gameboy import steps
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.emulator import RAM_DIGITS, version_change
from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.lane import Lane
from audit.envs.gameboy.profile import Profile, game_boy
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.shorten import shorten
from audit.envs.gameboy.sights import SCREENS, SHAPES
from audit.envs.gameboy.snapshots import SnapshotCache
from audit.envs.gameboy.steps import ACTIONS, Step, actions_in, decode
from audit.envs.routes import Place, length
from audit.envs.spec import EnvironmentSpec
from audit.record.entry_types import Digests, Piece

if TYPE_CHECKING:
    from gymnasium import Env, Space


class GameBoyEpisode(Episode):
    def __init__(self, game: Game, sees: Sequence[str], own_loop: bool = False) -> None:
        super().__init__()
        self._lane = Lane(game, sees, frames=SCREENS if own_loop else SHAPES["pixels"][0])
        self.console = self._lane.console
        self._profile, self._sees, self._own_loop = game.profile, sees, own_loop
        self._snapshots = SnapshotCache()
        self._steps = game.profile.timing.steps[:ACTIONS]

    def begin(self, start: Start = "", seed: int | None = None, idle: int = 0) -> None:
        if isinstance(start, str):
            self.passed = self._snapshots.go_along(self.console, start)
        else:
            self._snapshots.go(self.console, start)
        wait = steps.idle(idle)
        reached = self._lane.begin(wait) if self._sees else self.console.follow(wait, draw=False)
        self.taken, self.reached = 0, dict.fromkeys(reached, 0)

    def observe(self) -> Any:
        observation = self._lane.observe()
        if self._own_loop:
            return {_user_key(name): sight for name, sight in observation.items()}
        return observation

    def spaces(self) -> tuple["Space[Any]", "Space[Any]"]:
        from gymnasium import spaces  # which the built-in learners do without

        from audit.envs.gameboy.spaces import sight_spaces

        known = sight_spaces(SCREENS) if self._own_loop else sight_spaces()
        seen = {_user_key(name) if self._own_loop else name: known[name] for name in self._sees}
        return spaces.Dict(seen), spaces.Discrete(ACTIONS)

    def action(self, move: Step) -> int:
        return move.button

    def move(self, choice: Any) -> Step:
        button = int(choice)
        if not 0 <= button < ACTIONS or button != choice:
            raise ValueError(f"the buttons are 0 to {ACTIONS - 1}")
        return self._steps[button]

    def chance(self, seed: int) -> Iterator[Step]:
        return self._profile.chance(seed)

    def _play(self, move: Step, watched: bool) -> Iterable[str]:
        if watched:
            return self._lane.press(move.button)[1]
        return self.console.play(move, draw=False)

    def follow(self, moves: Iterable[Step], until: Collection[str] = ()) -> None:
        """As in every environment, with fewer calls: most of verification's time is spent here."""
        goals, play = frozenset(until), self.console.play
        if goals and goals <= self.reached.keys():
            return
        for move in moves:
            self.taken += 1
            if new := play(move, False):
                self.reached.update(dict.fromkeys(new, self.taken))
                if goals and goals <= self.reached.keys():
                    return

    def state_sha256(self) -> str:
        return self.console.emulator.ram_sha256()

    def follow_piece(self, moves: Sequence[Step], digests: Digests) -> str | None:
        self.console.follow(moves)
        ram, screen = digests.get("ram"), digests.get("screen")
        if ram and self.state_sha256()[:RAM_DIGITS] != ram:
            return "RAM"
        if screen and self.console.emulator.screen_sha256() != screen:
            return "screen"
        return None

    def remember(self, route: str) -> None:
        before = length(route) - self.taken
        reached = {**self.passed, **{key: before + n for key, n in self.reached.items()}}
        self._snapshots.keep_route(route, reached, self.console.snapshot())

    def shorten(
        self, start: str, moves: Sequence[Step], goals: Collection[str], budget: int
    ) -> tuple[Sequence[Step], int]:
        return shorten(self.console, self._snapshots.end_of(start), tuple(moves), goals, budget)


@dataclass(kw_only=True)
class _UserEpisode(UserEpisode):
    """Of a `KantoRedEnv`, whose infos say what has been reached."""

    steps: Sequence[Step]

    def step(self, action: Any, reward: float, terminated: bool, over: bool, info: Info) -> None:
        self.moves.append(self.steps[int(action)])
        self.total += reward
        self.latched = tuple(info["milestones"].split())

    def digests(self, info: Info) -> Digests:
        return {"ram": info["ram_sha256"][:RAM_DIGITS]} if "ram_sha256" in info else {}


@dataclass
class _DeclaredEnv(DeclaredEnv):
    """Each reset's info says which game it plays, and how."""

    sees: list[str]
    needs_info = True

    def find_in(self, env: "Env[Any, Any]") -> "Env[Any, Any]":
        if set(getattr(env.observation_space, "spaces", ())) != set(self.sees):
            self._check(env.unwrapped.observation_space)
        return env.unwrapped

    def check_vector(self, env: Any) -> None:
        message = f"a {type(env).__name__} holds no KantoRedEnv"
        raise InputError(message, "make a SyncVectorEnv or an AsyncVectorEnv of them")

    def _check(self, observations: "Space[Any]") -> None:
        shown = set(getattr(observations, "spaces", ()))
        hint = f"change the declaration, or make it with sees={self.sees}"
        if extra := ", ".join(sorted(shown - set(self.sees))):
            raise InputError(f"the environment shows {extra}, which 'sees' does not list", hint)
        if lacking := ", ".join(sorted(set(self.sees) - shown)):
            raise InputError(f"exams would show {lacking}, and the environment does not", hint)


class GameBoyEnvironment(Environment):
    portable = True

    def __init__(self, game: Game) -> None:
        self.game = game

    def engine_change(self, engine: Mapping[str, Any]) -> str | None:
        return version_change(engine)

    @property
    def spec(self) -> Profile:
        return self.game.profile

    def episode(self, sees: Sequence[str] = (), own_loop: bool = False) -> GameBoyEpisode:
        return GameBoyEpisode(self.game, sees, own_loop)

    def read_training(
        self, pieces: Iterable[Piece], discoveries: Mapping[Place, str]
    ) -> Iterator[RecordedEpisode]:
        """All but those from a user's state file, to which no route leads."""
        episodes, foreign = Episodes(), set()
        digests: dict[int, list[Digests]] = {}
        for piece in pieces:
            if "state" in piece or piece["episode"] in foreign:
                foreign.add(piece["episode"])
                continue
            episodes.add_piece(piece)
            after: Digests = {"ram": piece.get("ram", ""), "screen": piece.get("screen", "")}
            digests.setdefault(piece["episode"], []).append(after)
        for place, route in discoveries.items():
            if episodes.route(place) != decode(route):
                raise ValueError("a discovery's route is not one that training played")
        for number, episode in sorted(episodes.items()):
            played = list(zip(episode.pieces, digests[number], strict=True))
            yield RecordedEpisode(number, episodes.legs(episode.origin), played)

    def declared_env(self, sees: Sequence[str]) -> DeclaredEnv:
        return _DeclaredEnv([_user_key(name) for name in sees])

    def user_episode(self, actions: "Space[Any]", start: str | None, info: Info) -> UserEpisode:
        profile = self.game.profile
        if info.get("rom_sha256") != profile.rom.sha256:
            hint = "record a KantoRedEnv of that game"
            raise InputError(f"the environment is not playing {profile.title}, as declared", hint)
        if info["timing"] != "{}+{}".format(*profile.timing):
            frames = sum(map(int, info["timing"].split("+")))
            message = f"the environment plays {frames} frames an action, and exams would play"
            raise InputError(f"{message} {sum(profile.timing)}", f"declare `frames: {frames}`")
        begin = partial(_UserEpisode, steps=profile.timing.steps, reward=info["reward_name"])
        if info["state_sha256"]:
            return begin(None, {"state": info["state_sha256"]})
        lead = info["route"]
        episode = begin("", {}, list(decode(lead)))
        if actions_in(lead):  # an opening is no play of this run's, as idle frames are
            episode.opening["lead"] = lead
        return episode


def load_game(spec: EnvironmentSpec, rom: Path | None) -> Game:
    profile = game_boy(spec)
    return Game(profile, load_rom(profile, rom))


def game_of(environment: Environment) -> Game:
    """For the drivers that play Game Boy games alone. Their declarations allow no other."""
    assert isinstance(environment, GameBoyEnvironment)
    return environment.game


def _user_key(sight: str) -> str:
    """`KantoRedEnv` calls the sight `pixels` by another name."""
    return "screens" if sight == "pixels" else sight
