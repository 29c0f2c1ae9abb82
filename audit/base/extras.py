"""Optional dependencies, and the exact command that installs each."""

import json
import shlex
import sys
from importlib.util import find_spec

from audit.base.errors import InputError

MODULES = {
    "learn": "torch",
    "atari": "ale_py",
    "sb3": "stable_baselines3",
    "mlflow": "mlflow",
    "tensorboard": "tensorboard",
    "search": "optuna",
    "cluster": "distributed",
    "live": "websockets",
    "mcp": "mcp",
    "openai": "openai",
}


class MissingExtraError(InputError):
    """An optional dependency is not installed."""


def installed(extra: str) -> bool:
    return find_spec(MODULES[extra]) is not None


def require(extra: str, purpose: str, module: str | None = None) -> None:
    """`module` is the part of the extra that is needed, if not the one that stands for it."""
    if find_spec(module := module or MODULES[extra]) is None:
        raise MissingExtraError(
            f"{purpose} needs {module}, from the extra '{extra}', which is not installed",
            f"run: {install_command(extra)}",
        )


def install_command(extra: str) -> str:
    """Installs the extra from wherever playaudit itself came, never a namesake from an index."""
    from importlib.metadata import distribution
    from urllib.parse import quote, unquote, urlparse

    origin = json.loads(distribution("playaudit").read_text("direct_url.json") or "{}")
    target = [f"playaudit[{extra}]"]
    if vcs := origin.get("vcs_info"):
        url = quote(origin["url"], safe="%/:@[]${}")  # pip stores a folder's spaces as they are
        url = url.replace("file:///", "file://localhost/", 1)  # Python 3.11's pip wants a host
        target[0] += f" @ {vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif origin.get("dir_info", {}).get("editable"):
        target = ["-e", f"{unquote(urlparse(origin['url']).path)}[{extra}]"]
    elif "url" in origin:
        target[0] += f" @ {origin['url']}"
    return shlex.join([sys.executable, "-m", "pip", "install", *target])
