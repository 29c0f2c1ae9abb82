"""All the runs of one declaration. Repeating it skips what is finished and resumes what is not."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.errors import AuditError, EvidenceError, RunError
from audit.base.hashing import file_sha256, json_sha256
from audit.record.fingerprints import user_files
from audit.record.folder import RunFolder, is_run
from audit.running.context import Context
from audit.running.experiment import Experiment
from audit.running.lifecycle import resume, start


@dataclass
class Study:
    runs: list[RunFolder] = field(default_factory=list)
    skipped: list[RunFolder] = field(default_factory=list)
    """Those of the runs that had already finished."""
    failures: list[AuditError] = field(default_factory=list)


def study_folder(experiment: Experiment, runs: Path) -> Path:
    """Named by content too, so that a changed experiment is never mixed in with the old runs."""
    declaration = experiment.declaration
    patterns = declaration.as_json()["source"]
    source = [file_sha256(f) for each in patterns for f in user_files(experiment.path.parent, each)]
    digest = json_sha256([declaration.sha256, experiment.profile.sha256, experiment.script, source])
    return runs / f"{declaration.name}-{digest[:8]}"


def run_study(
    experiment: Experiment, runs: Path, context: Context, seeds: Sequence[int] = ()
) -> Study:
    """One failed run does not stop the rest. A signal does."""
    study, parent = Study(), study_folder(experiment, runs)
    for seed in dict.fromkeys(seeds or experiment.declaration.seeds):
        if context.stop.reason:
            break
        folder = RunFolder(parent / f"seed-{seed}")
        try:
            if not is_run(folder.path):
                start(experiment, seed, folder.path, context)
            elif folder.summary()["status"] == "finished":
                study.skipped.append(folder)
            else:
                resume(folder, context)
        except (RunError, EvidenceError) as error:
            study.failures.append(error)
        study.runs.append(folder)
    return study
