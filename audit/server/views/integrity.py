"""What `audit verify` finds in one run."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from audit.base.errors import EvidenceError
from audit.base.findings import Finding
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder
from audit.server.views.game import rom_for
from audit.server.views.models import ViewModel

Depth = Literal["intact", "replayed", "re-examined"]


class IntegrityLevel(ViewModel):
    name: str
    standing: str
    """`passed`, `failed`, `inconclusive` or `not checked`."""
    details: list[str]


class Integrity(ViewModel):
    levels: list[IntegrityLevel]
    findings: list[Finding]
    notes: list[str]


def integrity(folder: RunFolder, rom: Path | None, depth: Depth) -> Integrity:
    from audit.verify.levels import Options, Verification
    from audit.verify.run import verify_run

    result = Verification()
    if depth != "intact":
        with suppress(EvidenceError):  # which verification is about to report
            rom = rom_for(read_record(folder).profile, rom)
    options = Options(replay=depth != "intact", reexamine=depth == "re-examined", rom=rom)
    verify_run(result, folder, options)
    return Integrity(
        levels=[
            IntegrityLevel(name=name, standing=level.standing, details=level.details)
            for name, level in result.levels.items()
            if name != "signed"  # only a bundle is
        ],
        findings=result.findings,
        notes=result.notes,
    )
