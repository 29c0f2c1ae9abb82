"""playaudit turns "my agent learned to play" into a claim that a stranger can check.

The public Python names are those below, and those of `audit.kanto`, `audit.learner` and
`audit.sb3`. The rest is private.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from audit.base.errors import AuditError
    from audit.running.external.run import Run
    from audit.running.external.start import start

__version__ = "0.1.0"
__all__ = ["AuditError", "Run", "start"]

_HOMES = {
    "AuditError": "audit.base.errors",
    "Run": "audit.running.external.run",
    "start": "audit.running.external.start",
}


def __getattr__(name: str) -> Any:
    """Imports a public name when it is first used, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'audit' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
