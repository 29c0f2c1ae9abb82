"""playaudit turns "my agent learned to play" into a claim that a stranger can check.

The public Python names are those below, and those in `__all__` of `audit.kanto`, `audit.learner`,
`audit.live`, `audit.live.agents`, `audit.live.llm` and `audit.sb3`. The rest is private.
"""

from typing import TYPE_CHECKING

from audit.base.version import VERSION

if TYPE_CHECKING:
    from audit.base.errors import AuditError
    from audit.policies.actors import Unwrapped
    from audit.policies.network import Network
    from audit.runner.external.run import Run
    from audit.runner.external.start import start
    from audit.tracker.frames import load

__version__ = VERSION
__all__ = ["AuditError", "Network", "Run", "Unwrapped", "load", "start"]


def __getattr__(name: str) -> object:
    """Imports a public name when it is first used, so that commands and workers start quickly."""
    if name == "Run":
        from audit.runner.external.run import Run

        return Run
    if name == "Network":
        from audit.policies.network import Network

        return Network
    if name == "Unwrapped":
        from audit.policies.actors import Unwrapped

        return Unwrapped
    if name == "start":
        from audit.runner.external.start import start

        return start
    if name == "load":
        from audit.tracker.frames import load

        return load
    if name == "AuditError":
        from audit.base.errors import AuditError

        return AuditError
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
