"""`audit verify`."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.base.errors import InputError
from audit.cli.options import Rom
from audit.cli.output import JsonFlag, conclude, note, say

_TO_CHECK = {
    "signed": "only a signed bundle has a signature",
    "replayed": "--replay does this, for a run or a bundle",
    "re-examined": "--reexamine does this, for a run or a bundle with sittings",
}


def verify(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A run, runs, a checkpoint, a bundle or a register.")
    ],
    replay: Annotated[
        bool, Option("--replay", help="Replay every route and exam attempt.")
    ] = False,
    training: Annotated[
        bool, Option("--replay-training", help="As --replay, and all of a run's training too.")
    ] = False,
    reexamine: Annotated[
        bool, Option("--reexamine", help="As --replay, and run the frozen policy again.")
    ] = False,
    key: Annotated[
        Path | None, Option(metavar="FILE", help="The public key that must have signed.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="REV", help="A git revision whose decisions must all remain.")
    ] = None,
    modules: Annotated[
        list[str] | None,
        Option("--import", metavar="MODULE", help="A module that registers the environment."),
    ] = None,
    rom: Rom = None,
    as_json: JsonFlag = False,
) -> None:
    """Re-check stored evidence, and say what was checked."""
    from audit.verify.levels import CONFIRMED, NOT_CHECKED, NOT_VOUCHED_FOR, Options
    from audit.verify.paths import verify as verify_path

    for module in modules or ():
        try:
            import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            hint = "install it, or put its folder on PYTHONPATH"
            raise InputError(f"cannot import {module}: {error}", hint) from None
    options = Options(replay or training, training, reexamine, rom, key, on_phase=note)
    result = verify_path(path, options, against)
    if not as_json:
        for name, level in result.levels.items():
            untold = not level.details and level.standing == NOT_CHECKED
            first, *rest = [_TO_CHECK.get(name, "")] if untold else level.details or [""]
            say(f"{name:<13}{level.standing:<14}{first}".rstrip())
            for detail in rest:
                say(" " * 27 + detail)
        for text in result.notes:
            say(f"note: {text}")
    levels = {name: asdict(level) for name, level in result.levels.items()}
    verdict = "ok: nothing found"
    if result.views.standing == CONFIRMED:
        verdict += f", and {result.views.details[0]}"
    elif result.views.standing == NOT_VOUCHED_FOR:
        verdict += f", but {'; '.join(result.views.details)}"
    views = asdict(result.views)
    conclude(result.findings, as_json, verdict, levels=levels, views=views, notes=result.notes)
