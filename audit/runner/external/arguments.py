"""What a program was asked to do, if it does not give us its settings."""

import re
import sys
from argparse import Namespace
from dataclasses import is_dataclass
from typing import Any

from audit.base.hashing import canonical
from audit.declare.design import is_incidental
from audit.runner.external.frames import Frames, outermost
from audit.runner.external.settings import SEED, describe
from audit.runner.external.state import objects

_SETTINGS = ("args", "arguments", "cfg", "config", "hparams", "options", "opts", "settings")
_NO_SETTINGS = ("out", "output", "quiet", "resume", "verbose")
_TIME = re.compile(r"[0-9][0-9_.:T-]{8,}[0-9]")


def program_arguments(frames: Frames) -> dict[str, Any]:
    """Its parsed arguments or, if it has none, the command line of a script."""
    parsed = {
        f"{name}.{key}": each
        for name, value in frames.everything()
        if _holds_arguments(name, value)
        for key, each in objects.attributes(value).items()
    }
    if not parsed:
        script = frame.f_globals if (frame := outermost()) else {}
        is_script = script.get("__name__") == "__main__" and "__file__" in script
        return {"the command line": repr(" ".join(sys.argv[1:]))} if is_script else {}
    return {
        path: _comparable(each)
        for path, each in parsed.items()
        if _is_plain(each) and _may_change_training(path)
    }


def _holds_arguments(name: str, value: Any) -> bool:
    if issubclass(kind := type(value), Namespace):
        return True
    return str(name).lower() in _SETTINGS and is_dataclass(kind)


def _is_plain(value: Any) -> bool:
    return all(
        type(each) in (bool, int, float, str, type(None))
        for each in (value if type(value) in (list, tuple) else [value])
    )


def _may_change_training(path: str) -> bool:
    key = path.partition(".")[2]
    return key == SEED or not (key in _NO_SETTINGS or is_incidental(path))


def _comparable(value: Any) -> Any:
    """A number, or text without the time that a script may have put in a name."""
    if isinstance(value, str):
        return repr(_TIME.sub("TIME", value))
    return value if isinstance(value, int | float) else canonical(describe(value)).decode()
