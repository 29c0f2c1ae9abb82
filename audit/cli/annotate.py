"""`audit tag` and `audit note`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.base.errors import InputError
from audit.cli.options import Conditions
from audit.cli.output import JsonFlag, note, say, say_json, say_table

_Runs = Annotated[
    Path, Argument(metavar="RUN|RUNS_DIR", help="A run, or a folder of runs.", show_default=False)
]


def tag(
    path: _Runs,
    tags: Annotated[list[str] | None, Argument(metavar="[TAG]...", help="Tags to add.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove the tags instead.")] = False,
    where: Conditions = None,
    as_json: JsonFlag = False,
) -> None:
    """Tag runs, or list their tags. It changes no evidence."""
    from audit.tracker.annotations import change_tags, read_annotations

    if remove and not tags:
        raise InputError("--remove needs the tags to remove", "name them after the run")
    if other := next((each for each in tags or () if "/" in each and Path(each).is_dir()), None):
        hint = "name one run or one folder of runs, and narrow it with --where"
        raise InputError(f"{other} is a folder, and not a tag", hint)
    change = ((), tags or ()) if remove else (tags or (), ())
    rows = [
        (str(run), (change_tags(run, *change) if tags else read_annotations(run))["tags"])
        for run in _runs(path, where)
    ]
    if as_json:
        say_json({"runs": [{"path": run, "tags": held} for run, held in rows]})
    else:
        say_table(("run", "tags"), ((run, ", ".join(held)) for run, held in rows))


def add_note(
    path: _Runs,
    words: Annotated[list[str] | None, Argument(metavar="[TEXT]", help="A note to add.")] = None,
    remove: Annotated[
        int | None, Option("--remove", metavar="N", help="Remove the note of this number.")
    ] = None,
    where: Conditions = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a private note to runs, or list their notes. It changes no evidence."""
    from audit.tracker import annotations

    runs = _runs(path, where)
    if remove is not None and (words or len(runs) > 1):
        raise InputError("--remove takes one note from one run", "name a run, and give no text")
    if words and "/" in words[0] and Path(words[0][:255]).is_dir():
        raise InputError(
            f"{words[0]} is a folder, and not a note", "name one run or folder of runs"
        )
    for run in runs:
        if remove is not None:
            notes = annotations.read_annotations(run)["notes"]
            if not 1 <= remove <= len(notes):
                raise InputError(f"{run} has no note {remove}", "`audit note RUN` lists its notes")
            annotations.remove_note(run, notes[remove - 1]["text"])
        elif words:
            annotations.add_note(run, " ".join(words))
    held = {str(run): annotations.read_annotations(run)["notes"] for run in runs}
    if as_json:
        say_json({"runs": [{"path": run, "notes": notes} for run, notes in held.items()]})
        return
    for name, notes in held.items():
        if notes:
            say(name)
        for number, each in enumerate(notes, 1):
            text = each["text"].replace("\n", "\n" + " " * 17)
            say(f"{number:>3}  {each['time'][:10]}  {text}")
    if not any(held.values()):
        note("no notes; add one with `audit note RUN TEXT`")


def _runs(path: Path, where: list[str] | None) -> list[Path]:
    from audit.tracker.finding import find_some
    from audit.tracker.listing import narrow

    found = find_some([path])
    if not found.folders:
        raise InputError(f"{found.bundles[0]} is a bundle, which must not change", "name its runs")
    return narrow(found._replace(bundles=[]), None, where).folders
