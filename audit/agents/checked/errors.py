"""What a learner can do wrong, in an error that names its line."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, RunError
from audit.base.findings import Finding


class ContractError(Exception):
    """A rule of the contract was broken. `what` follows the learner's name in a sentence."""

    def __init__(self, rule: str, what: str, hint: str) -> None:
        super().__init__(what)
        self.rule, self.what, self.hint = rule, what, hint


class LearnerError(RunError):
    """Its one finding says what the learner did, and where."""

    reason = "the learner failed"


@dataclass(frozen=True)
class LearnerSource:
    name: str
    files: tuple[Path, ...]
    """Its source, resolved. The first holds its class."""

    def finding(self, violation: ContractError, cause: BaseException | None = None) -> Finding:
        """Placed at the last of its own lines on the way to `cause`, if there is one."""
        frames = traceback.extract_tb(cause.__traceback__ if cause else None)
        places = [(Path(frame.filename).resolve(), frame.lineno) for frame in frames]
        file, line = next((p for p in places[::-1] if p[0] in self.files), (self.files[0], None))
        return Finding(file.name, violation.rule, f"it {violation.what}", line, hint=violation.hint)

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Around the learner's code. What that prints is progress, so it goes to stderr."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except AuditError:
            raise
        except (Exception, SystemExit) as error:
            what = f"raised {type(error).__name__}: {error}"
            violation = (
                error
                if isinstance(error, ContractError)
                else ContractError("error", what, "correct it")
            )
            message = f"the learner {self.name} went wrong"
            raise LearnerError(message, violation.hint, [self.finding(violation, error)]) from error


def whole_number(value: Any, what: str, least: int, most: int = sys.maxsize) -> int:
    """A plain `int` from any kind of whole number. `what` is as in "chose the button"."""
    try:
        if least <= (number := index(value)) <= most:
            return number
    except TypeError:
        pass
    limits = f"of {least} or more" if most == sys.maxsize else f"from {least} to {most}"
    raise ContractError("contract", f"{what} {value!r:.80}", f"give a whole number {limits}")
