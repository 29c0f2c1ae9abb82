"""Where a run has been. No position is stored, so its episodes are played again, within a limit."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from audit.base.errors import InputError
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.emulator import version_change
from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import FIELDS
from audit.envs.gameboy.snapshots import SnapshotCache
from audit.envs.gameboy.steps import Step, decode
from audit.envs.routes import length
from audit.envs.spec import EnvironmentSpec
from audit.exams.run_record import RunRecord
from audit.record.folder import RunFolder
from audit.server.views.entries import with_current_work
from audit.server.views.game import game_for
from audit.server.views.models import ViewModel

DEFAULT_FRAMES, MAX_FRAMES = 50_000, 5_000_000

_Position = tuple[int, ...]


class HeatMap(ViewModel):
    map: int
    entered_at: str | None
    """The label of the first milestone that needs this map, if one does."""
    tiles: list[tuple[int, int, int]]
    """x, y, and how many actions ended there."""


class Heat(ViewModel):
    maps: list[HeatMap]
    actions: int
    """How many were played again."""
    total_actions: int
    episodes: int
    """How many those came from, spread evenly over the run. The last may be cut short."""
    total_episodes: int
    unreachable_episodes: int
    """They began at a state file, to which no route leads."""
    limited: bool
    """Whether the limit of frames ended the play."""
    warning: str | None


def has_positions(profile: EnvironmentSpec) -> bool:
    return isinstance(profile, Profile) and profile.memory.keys() >= set(FIELDS["position"])


def heat(folder: RunFolder, rom: Path | None, frames: int) -> Heat:
    history = folder.read_history()
    record = RunRecord.from_history(history)
    profile = record.profile
    if not has_positions(profile):
        hint = "a heat map needs a profile with the fields map, x and y"
        raise InputError(f"{profile.title} has no positions", hint)
    episodes, leads, foreign, total = Episodes(), dict[int, int](), set[int](), 0
    entries = folder.entries(with_current_work(folder, history), "actions")
    for entry in (entry for entry, current in entries if current):
        total += entry["count"]
        for piece in entry["pieces"]:
            if "state" in piece or foreign & {piece["episode"], *piece.get("from", ())[:1]}:
                foreign.add(piece["episode"])
            else:
                episodes.add_piece(piece)
                leads.setdefault(piece["episode"], length(piece.get("lead", "")))
    survey = _Survey(game_for(profile, rom), frames)
    with suppress(_SpentError):
        survey.walk(episodes, leads)
    return Heat(
        maps=_maps(record, survey.visits),
        actions=survey.actions,
        total_actions=total,
        episodes=survey.episodes,
        total_episodes=len(episodes) + len(foreign),
        unreachable_episodes=len(foreign),
        limited=survey.frames_left < 0,
        warning=version_change(record.binding["emulator"]),
    )


class _SpentError(Exception):
    pass


class _Survey(Console):
    """A console that plays only so many frames, the ways back to its episodes' starts included."""

    def __init__(self, game: Game, frames: int) -> None:
        super().__init__(game)
        self.frames_left = frames
        self.visits: Counter[_Position] = Counter()
        self.actions = self.episodes = 0

    def play(self, step: Step, draw: bool = True) -> tuple[str, ...]:
        self.frames_left -= step.hold + step.release
        if self.frames_left < 0:
            raise _SpentError
        return super().play(step, draw)

    def walk(self, episodes: Episodes, leads: Mapping[int, int]) -> None:
        """`leads` are the steps with which each episode opens, and that nobody chose."""
        snapshots = SnapshotCache()
        for number in _spread(sorted(episodes)):
            snapshots.go(self, episodes.legs(episodes[number].origin))
            self.episodes += 1
            for taken, step in enumerate(chain.from_iterable(map(decode, episodes[number].pieces))):
                self.play(step, draw=False)
                if step.hold and taken >= leads[number]:
                    self._count()

    def _count(self) -> None:
        self.actions += 1
        if self.referee.ready():
            self.visits[tuple(map(self.referee.value, FIELDS["position"]))] += 1


def _spread(numbers: list[int]) -> list[int]:
    """Reorders by the bits of each place read backwards, so every beginning is an even sample."""
    digits = len(numbers).bit_length()
    places = sorted(range(len(numbers)), key=lambda place: f"{place:0{digits}b}"[::-1])
    return [numbers[place] for place in places]


def _maps(record: RunRecord, visits: Counter[_Position]) -> list[HeatMap]:
    """Those that no milestone names come first, and the others in their milestones' order."""
    tiles = defaultdict(list)
    for (place, x, y), count in sorted(visits.items()):
        tiles[place].append((x, y, count))
    named: dict[int, str] = {}
    for milestone in record.profile.milestones.values():
        if isinstance(place := milestone.when.get("map", ""), int):
            named.setdefault(place, milestone.label)
    order = [*(place for place in tiles if place not in named), *filter(tiles.__contains__, named)]
    return [HeatMap(map=each, entered_at=named.get(each), tiles=tiles[each]) for each in order]
