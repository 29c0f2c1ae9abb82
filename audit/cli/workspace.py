"""`audit init` and `audit new`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from audit.cli.output import JsonFlag, note, say, say_json

if TYPE_CHECKING:
    from audit.declare.workspace import Change


def init(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="By default, the working folder.", show_default=False)
    ] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Make a workspace, with a starter experiment.

    It is safe to repeat: it adds what is missing, and overwrites nothing.
    """
    from audit.declare.workspace import EXPERIMENTS, STARTER, init_workspace

    _say_changes(init_workspace(folder), as_json)
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    note(f"next: {enter}audit run {EXPERIMENTS}/{STARTER}")


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The new experiment's name.")],
    template: Annotated[
        str,
        Option(
            "--template",
            "-t",
            metavar="T",
            help="A shipped experiment, such as script, random, archive, ppo or red-ppo.",
        ),
    ] = "random",
    workspace: Annotated[Path, Option(metavar="DIR", help="The workspace's folder.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Add an experiment, copied from a template."""
    from audit.declare.workspace import new_experiment

    changes = new_experiment(workspace, name, template)
    _say_changes(changes, as_json)
    folder = shlex.quote(str(changes[0].path.parent))
    note(f"next: edit it, commit it, then: audit run {folder}")


def _say_changes(changes: Sequence["Change"], as_json: bool) -> None:
    if as_json:
        say_json({"files": [{"path": str(path), "action": action} for path, action in changes]})
        return
    for path, action in changes:
        shown = f"{path}/" if path.is_dir() else path
        say(f"{action:<10}{shown}")
