"""Drafting a decision in the user's editor. What they typed is never thrown away."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import wrap

from audit.base.errors import AuditError, InputError
from audit.base.git import ask_git
from audit.base.schema import load_schema
from audit.decisions.draft import Flags

_HEADER = """\
# A decision, in YAML. Only title, status and choice are required.
# Put text that contains ': ' or ' #' in quotes. To give up, leave this file as it is.
"""
_WITHOUT = "or do without: `audit decide --file FILE`, or --title, --status and --choice"


@contextmanager
def edited_draft(flags: Flags, file: Path | None, register: Path) -> Iterator[Path]:
    """Opens `file`, or a form filled in from the flags, and yields its path once it is saved.

    A form is deleted if the block succeeds, or if nothing was typed into it.
    """
    command = _editor()
    form = _form(flags).encode()
    path = file or _new_file(form)
    recorded = False
    try:
        _run(command, path)
        if not flags and not file and _holds(path, form):
            hint = "save the draft first; an editor that opens a window needs its --wait option"
            raise InputError("the draft was left as it was, so nothing was recorded", hint)
        yield path
        recorded = True
    except (AuditError, OSError) as error:
        if _holds(path, form) or not path.exists():
            raise
        again = ["audit", "decide", "--edit", "--file", str(path), "--register", str(register)]
        hint = f"the draft is kept; go on with `{shlex.join(again)}`"
        if isinstance(error, OSError):
            raise InputError(str(error), hint) from None
        error.hint = hint
        raise
    finally:
        if not file and (recorded or _holds(path, form)):
            path.unlink(missing_ok=True)


def _editor() -> str:
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if command := chosen or ask_git(Path(), "config", "core.editor"):
        return command
    if os.isatty(0):
        return "vi"
    raise InputError("there is no terminal to open an editor in", f"set EDITOR, {_WITHOUT}")


def _form(flags: Flags) -> str:
    lines = [_HEADER]
    for key, field in load_schema("decision-draft")["properties"].items():
        lines += [f"# {line}" for line in wrap(field["description"], 96)]
        if field["type"] == "array":
            items = [_quoted(item) for item in flags.get(key, ())]
            lines += [f"{key}:", *(f"  - {item}" for item in items or [""]), ""]
        else:
            lines += [f"{key}: {_quoted(str(flags[key])) if key in flags else ''}", ""]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _new_file(form: bytes) -> Path:
    """In the working folder, where it is seen and outlives a restart, if that can be written."""
    folder = Path() if os.access(Path(), os.W_OK) else Path(tempfile.gettempdir())
    descriptor, name = tempfile.mkstemp(".yaml", "decision-draft-", folder)
    with os.fdopen(descriptor, "wb") as file:
        file.write(form)
    return folder / Path(name).name


def _run(command: str, path: Path) -> None:
    """Runs the editor through the shell, as git does, and keeps its output out of piped data."""
    sys.stdout.flush()
    line = ["sh", "-c", f'{command} "$@"', "editor", str(path.absolute())]
    code = subprocess.run(line, stdout=None if os.isatty(1) else 2, check=False).returncode
    if code:
        message = f"the editor `{command}` ended with status {code}, so nothing was recorded"
        raise InputError(message, f"check VISUAL and EDITOR, {_WITHOUT}")


def _holds(path: Path, form: bytes) -> bool:
    return path.is_file() and path.read_bytes() == form
