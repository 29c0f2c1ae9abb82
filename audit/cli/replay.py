"""`audit replay`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from audit.base.errors import EvidenceError, InputError
from audit.base.wording import count
from audit.cli.options import Rom, Run
from audit.cli.output import JsonFlag, note, say, say_json

if TYPE_CHECKING:
    from audit.record.folder import RunFolder


class RouteKind(StrEnum):
    WHOLE = "whole"
    RECORDED = "recorded"
    SHORTENED = "shortened"


def replay(
    path: Run,
    milestone: Annotated[
        str | None,
        Option("--milestone", "--skill", metavar="KEY", help="By default, the last one."),
    ] = None,
    route: Annotated[
        RouteKind | None,
        Option(
            case_sensitive=False,
            help="The whole way from power-on (the default), or the milestone's skill alone.",
        ),
    ] = None,
    attempt: Annotated[
        int | None, Option(metavar="N", help="Show this exam attempt at the skill, counted from 0.")
    ] = None,
    player: Annotated[
        str | None,
        Option(metavar="NAME", help="policy (the default), or a control's name."),
    ] = None,
    sitting: Annotated[
        int | None, Option(metavar="N", help="By default the final sitting, or else the latest.")
    ] = None,
    chain: Annotated[
        bool, Option("--chain", help="An attempt at the chain from power-on to the skill.")
    ] = False,
    branch: Annotated[
        int | None, Option(metavar="N", help="Of a live game, from 0. By default, its last.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default, a file in the run's unsealed/.")
    ] = None,
    rom: Rom = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a milestone or an exam attempt as a private GIF.

    Unless one of those is asked for, a live game is replayed whole, and one branch of it is shown.
    """
    from audit.base.files import replace_file
    from audit.envs.gameboy.emulator import version_change
    from audit.envs.gameboy.environment import load_game
    from audit.envs.gameboy.profile import game_boy
    from audit.exams.run_record import read_record
    from audit.record.folder import one_run
    from audit.report.clips import attempt_scene, milestone_scene
    from audit.report.gif import shoot

    folder = one_run(path)
    record = read_record(folder)
    game_boy(record.profile, "only those are filmed; `audit verify --replay` checks its attempts")
    no_attempt = attempt is None and player is None and sitting is None and not chain
    recording = None
    if record.tally and no_attempt and milestone is None and route is None:
        from audit.live.game.clips import branch_scene, check_replays
        from audit.live.game.reader import TraceReader

        recording = TraceReader(folder, lambda profile: game)
        scene = branch_scene(recording, branch)
    elif branch is not None:
        raise InputError("--branch goes alone, and with a live game", "leave it or the rest out")
    elif no_attempt:
        scene = milestone_scene(record, milestone, route or RouteKind.WHOLE)
    elif route is None:
        who = (player or "policy").lower()
        scene = attempt_scene(record, attempt or 0, milestone, who, sitting, chain)
    else:
        raise InputError("an exam attempt has only one route", "leave out --route")
    target = _target(folder, out, scene.name)
    game = load_game(record.profile, rom)
    if change := version_change(record.binding["emulator"]):
        note(f"warning: this may not be the same play, because {change}")
    elif recording:
        check_replays(recording, game)
        note("every press and load replays to its recorded RAM and screen")
    note(f"playing {scene.title}: {count(len(scene.route), 'action')}")
    film = shoot(game, scene)
    replace_file(target, film.gif)
    if as_json:
        counts = {"actions": len(scene.route), "frames": film.frames, "stride": film.stride}
        say_json({"path": str(target), "title": scene.title, "reached": film.succeeded} | counts)
    else:
        say(str(target))
    if film.stride > 1:
        note(f"one action in {film.stride:,} is shown")
    if film.succeeded != scene.succeeds and not change:
        message = "the play in this GIF does not end as the record says"
        raise EvidenceError(message, "`audit verify --replay` names all that differs")


def _target(folder: "RunFolder", out: Path | None, name: str) -> Path:
    out = out or folder.unsealed
    if out == folder.unsealed or out.is_dir():
        out /= re.sub(r"[^\w-]", "_", name) + ".gif"
    if out.suffix.lower() != ".gif":
        raise InputError(f"{out} is not the name of a GIF", "end it with .gif")
    place, run = out.resolve(), folder.path.resolve()
    if place.is_relative_to(run) and not place.is_relative_to(folder.unsealed.resolve()):
        hint = f"write it to {folder.unsealed}, or outside the run"
        raise InputError(f"{out} would be an unexpected file in a sealed run", hint)
    return out
