"""playaudit turns "my agent learned to play" into a claim that a stranger can check.

The public Python names are those below, and those in `__all__` of `audit.kanto`, `audit.learner`,
`audit.live`, `audit.live.agents`, `audit.live.llm` and `audit.sb3`. The rest is private.
"""

from typing import TYPE_CHECKING

from audit.base.lazy import lazy_names
from audit.base.version import VERSION

if TYPE_CHECKING:
    from audit.base.errors import AuditError
    from audit.runner.external.run import Run
    from audit.runner.external.start import start

__version__ = VERSION
__all__ = ["AuditError", "Run", "start"]

_HOMES = {
    "AuditError": "audit.base.errors",
    "Run": "audit.runner.external.run",
    "start": "audit.runner.external.start",
}
__getattr__ = lazy_names(__name__, _HOMES)
