"""A milestone's route or an exam attempt, played again as frames that can be stepped through."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Literal

from audit.base.errors import InputError
from audit.envs.environment import UnavailableError
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.emulator import version_change
from audit.envs.gameboy.profile import Profile
from audit.envs.opening import open_environment
from audit.exams.run_record import RunRecord, read_record
from audit.record.folder import RunFolder
from audit.report.clips import Scene, attempt_scene, find_attempt, find_skill, milestone_scene
from audit.server.views.game import game_for
from audit.server.views.models import ViewModel

RouteKind = Literal["whole", "recorded", "shortened"]


class ReplayFrame(ViewModel):
    taken: int
    """Steps since the first frame."""
    action: str | None
    """The last of them."""
    screen: int | None = None
    """An index into `screens`. An environment has none."""
    note: str
    """The newest milestone or, in an environment, the return and the observation."""


class Replay(ViewModel):
    title: str
    frames: list[ReplayFrame]
    screens: list[str]
    """PNG files in Base64, each once."""
    stride: int
    """Steps from one frame to the next."""
    reached: bool
    """Whether this play reached its goals."""
    recorded: bool
    """Whether the record says that it does."""
    warning: str | None = None


def replay_milestone(folder: RunFolder, rom: Path | None, key: str, route: RouteKind) -> Replay:
    record = read_record(folder)
    if isinstance(record.profile, Profile):
        return _film(record, rom, milestone_scene(record, key, route))
    skill = find_skill(record, key)
    title = "the episode that met the rule of success"
    return _episode(record, title, skill.start, skill.recorded, True)


def replay_attempt(
    folder: RunFolder,
    rom: Path | None,
    sitting: int,
    skill: str,
    player: str,
    number: int,
    chain: bool,
) -> Replay:
    record = read_record(folder)
    if isinstance(record.profile, Profile):
        return _film(record, rom, attempt_scene(record, number, skill, player, sitting, chain))
    found = find_attempt(record, number, skill, player, sitting, chain)
    attempt = found.attempt
    return _episode(record, found.title, f"seed={attempt.seed}", attempt.steps, attempt.passed)


def _film(record: RunRecord, rom: Path | None, scene: Scene) -> Replay:
    from PIL import Image

    from audit.report.gif import stills, stride_for

    profile = record.profile
    console, stride = Console(game_for(profile, rom)), stride_for(len(scene.route))
    frames, screens = [], dict[bytes, int]()
    for taken, button in stills(console, scene, stride):
        png = BytesIO()
        Image.fromarray(console.emulator.screen[:, :, :3]).save(png, "PNG")
        screen = screens.setdefault(png.getvalue(), len(screens))
        note = "".join(profile.milestones[key].label for key in console.referee.latched[-1:])
        frames.append(ReplayFrame(taken=taken, action=button, screen=screen, note=note))
    return Replay(
        title=scene.title,
        frames=frames,
        screens=[b64encode(each).decode() for each in screens],
        stride=stride,
        reached=scene.goals <= set(console.referee.latched),
        recorded=scene.succeeds,
        warning=version_change(record.binding["emulator"]),
    )


def _episode(record: RunRecord, title: str, origin: str, route: str, recorded: bool) -> Replay:
    import numpy as np

    from audit.report.gif import stride_for

    def frame(taken: int, move: str | None) -> ReplayFrame:
        with np.printoptions(precision=3, suppress=True, threshold=40):
            note = f"return {episode.total:g}\nobservation {episode.observe()!s:.400}"
        return ReplayFrame(taken=taken, action=move and move.removeprefix("="), note=note)

    try:
        environment = open_environment(record.profile, engine=record.binding["emulator"])
    except UnavailableError as error:
        hint = "`audit verify --replay` checks its attempts where it is installed"
        raise InputError(error.remedy, hint) from None
    moves = record.profile.read_route(route)
    stride = stride_for(len(moves))
    with environment.episode() as episode:
        episode.begin(origin)
        frames = [frame(0, None)]
        for start in range(0, len(moves), stride):
            some = moves[start : start + stride]
            episode.follow(some)
            frames.append(frame(start + len(some), some[-1]))
    return Replay(
        title=title,
        frames=frames,
        screens=[],
        stride=stride,
        reached=bool(episode.reached),
        recorded=recorded,
    )
