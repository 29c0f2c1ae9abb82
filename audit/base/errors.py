"""Every refusal that a user can meet. Each names its cause and carries a remedy."""

from collections.abc import Sequence

from audit.base.findings import Finding
from audit.base.wording import count

MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What code raises when a stored value has another shape than the one that was written."""


class AuditError(Exception):
    """A refusal, shown as its message, its findings and a `hint:` line."""

    exit_code = 2

    def __init__(self, message: str, hint: str = "", findings: Sequence[Finding] = ()) -> None:
        super().__init__(message, hint, tuple(findings))
        self.message = message
        self.hint = hint
        self.findings = tuple(findings)
        if hint:  # for the traceback of a program that calls playaudit
            self.add_note(f"hint: {hint}")

    def __str__(self) -> str:
        return "\n".join([self.message, *map(str, self.findings)])


class InputError(AuditError):
    """Bad usage, or a file that cannot be used as given."""


class DocumentError(InputError):
    """A typed file has mistakes; `findings` lists all of them."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        places = " and ".join(dict.fromkeys(finding.path for finding in findings))
        hint = f"correct {'it' if len(findings) == 1 else 'them'} and try again"
        super().__init__(f"{count(len(findings), 'mistake')} in {places}", hint, findings)


class EvidenceError(AuditError):
    """Stored evidence is damaged, or does not match what it is bound to."""

    exit_code = 1


class RunError(AuditError):
    """A run cannot go on. What it had sealed is safe."""

    exit_code = 1
    reason = "an error"
    """The kind of failure, in words that are safe to publish."""
    waits = False
    """Whether it is no fault of the run's, which is then left stopped and not failed."""


class WorkerError(RunError):
    reason = "an emulator worker died"


class DivergedError(RunError):
    reason = "the loss was not finite"


class StoppedError(Exception):
    """Unwinds a sitting that was asked to stop. Its argument is the reason."""
