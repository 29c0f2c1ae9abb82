"""Reading a run does not verify it. When a reader trips, verifying tells whose fault that is."""

from collections.abc import Iterable
from os.path import isdir
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.record.folder import find_runs, is_run
from audit.verify.levels import Options, Verification
from audit.verify.run import verify_run


def diagnose(paths: Iterable[Path]) -> EvidenceError | None:
    """The damage to the first run at, above or below these paths that has any."""
    homes = (next(filter(is_run, path.parents), path) for path in paths if isdir(path))  # noqa: PTH112
    for folder in find_runs(homes):
        verify_run(result := Verification(), folder, Options())
        if result.findings:
            hint = "restore it from a copy"
            return EvidenceError(f"{folder.path} is damaged", hint, result.findings)
    return None
