"""A study is variants × seeds, each an ordinary run."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from audit.base.errors import AuditError, EvidenceError, InputError
from audit.base.hashing import file_sha256, json_sha256
from audit.declare.declaration import DEFAULT
from audit.record.fingerprints import user_files
from audit.record.folder import RunFolder, is_run
from audit.record.writer import BusyError
from audit.runner.context import Context
from audit.runner.experiment import Experiment
from audit.runner.lifecycle import resume, start


@dataclass(frozen=True)
class Job:
    """One run of a study, which may or may not exist yet."""

    experiment: Experiment
    seed: int
    folder: RunFolder
    pause_at: int | None = None
    """A count of actions at which it stops, so that a search can decide whether it goes on."""

    @property
    def finished(self) -> bool:
        """By the ledger. A run that cannot be read is not skipped, so that it is reported."""
        try:
            return is_run(self.folder.path) and self.folder.read_history().finished
        except EvidenceError:
            return False

    def execute(self, context: Context) -> AuditError | None:
        """Starts or resumes the run. Returns its failure, which must not stop the other runs."""
        context = replace(context, pause_at=self.pause_at)
        try:
            if is_run(self.folder.path):
                resume(self.folder, lambda name: self.experiment.kind, context)
            else:
                start(self.experiment, self.seed, self.folder.path, context)
        except AuditError as error:
            return error
        except OSError as error:
            if error.errno == errno.ENOTEMPTY and is_run(self.folder.path):
                return BusyError(f"another process has begun {self.folder.path}", "wait for it")
            message = f"cannot write {self.folder.path}: {error.strerror or error}"
            return InputError(message, "check the path, its permissions and the free space")
        return None


def plan(variants: Sequence[Experiment], runs: Path, seeds: Sequence[int] = ()) -> list[Job]:
    """Seed by seed, so that a study cut short has run every variant about as often."""
    parent = study_folder(variants, runs)
    return [
        Job(each, seed, RunFolder(parent / run_name(each.variant, seed)))
        for seed in dict.fromkeys(seeds or variants[0].declaration.seeds)
        for each in variants
    ]


def study_folder(variants: Sequence[Experiment], runs: Path) -> Path:
    """Named by content too, so that a changed experiment is never mixed in with the old runs."""
    digest = json_sha256({each.variant: _content(each) for each in variants})
    return runs / f"{variants[0].declaration.name}-{digest[:8]}"


def twins(variants: Sequence[Experiment]) -> list[list[str]]:
    """Each group of variants whose settings come to the same."""
    groups: dict[str, list[str]] = {}
    for each in variants:
        groups.setdefault(each.declaration.sha256, []).append(each.variant)
    return [names for names in groups.values() if len(names) > 1]


def run_name(variant: str, seed: int) -> str:
    return f"seed-{seed}" if variant == DEFAULT else f"{variant}-seed-{seed}"


def _content(experiment: Experiment) -> list[object]:
    declaration, home = experiment.declaration, experiment.path.parent
    patterns = declaration.as_json()["source"]
    source = [file_sha256(file) for each in patterns for file in user_files(home, each)]
    source += experiment.cells.values()
    return [declaration.sha256, experiment.profile.sha256, experiment.script, source]
