"""The files of the script that is being run."""

import sys
from contextlib import suppress
from pathlib import Path

from audit.base.errors import InputError
from audit.declare.own_code import OwnName, source_files
from audit.runner.external.state.objects import is_installed


def calling_script() -> Path | None:
    """The program being run is part of the source, unless it is an installed tool."""
    named = getattr(sys.modules.get("__main__"), "__file__", None)
    if not named or not (script := Path(named).resolve()).is_file():
        return None
    return None if is_installed(str(script)) else script


def with_imports(script: Path) -> list[Path]:
    """The modules beside it that it imports are part of the program."""
    with suppress(InputError):
        names = source_files(OwnName("", script.stem, ""), script.parent)
        return list(dict.fromkeys([script, *(script.parent / name for name in names)]))
    return [script]
