"""Reading runs for publishing: each is verified, redacted and made into rows, on every core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from audit.base.errors import EvidenceError, InputError
from audit.base.findings import Finding
from audit.base.wording import count
from audit.base.workers import parallel_map
from audit.bundle.layout import Row
from audit.bundle.rows import to_rows
from audit.privacy.redaction import Redaction
from audit.record.folder import RunFolder, is_run
from audit.record.history import History
from audit.verify.levels import Options, Verification
from audit.verify.run import verify_record

_RUNS_A_JOB = 20


class Run(NamedTuple):
    folder: RunFolder
    history: History
    rows: dict[str, list[Row]]
    """Its part of the tables that say what the records say."""
    redaction: Redaction


def read_runs(
    paths: Sequence[Path],
    folders: Sequence[RunFolder],
    weights: bool,
    public: Sequence[str],
    on_phase: Callable[[str], None],
) -> list[Run]:
    """Each run once, in an order that does not depend on where it lies. Running ones stay out."""
    going = [each for each in folders if each.summary_or_damage()["status"] == "running"]
    if named := next((each for each in going if each.path in filter(is_run, paths)), None):
        hint = f"wait for it, or stop it by creating the file {named.path}/STOP"
        raise InputError(f"{named.path} is still running", hint)
    ended = [each for each in folders if each not in going]
    if not ended:
        what = "every run is still running" if folders else "there is no run"
        raise InputError(f"{what} in {', '.join(map(str, paths))}", "`audit ls` lists runs")
    on_phase(f"reading {count(len(ended), 'run') if ended[1:] else ended[0].path}")
    jobs = [("read", ended[n : n + _RUNS_A_JOB]) for n in range(0, len(ended), _RUNS_A_JOB)]
    parts = parallel_map(jobs, _Reader, weights, public)
    if findings := [finding for _, own in parts for finding in own]:
        hint = "restore it from a copy, or name only the sound runs: the report then lists the rest"
        message = "a run that does not verify cannot be published or reported"
        raise EvidenceError(message, hint, findings)
    runs: dict[str, Run] = {}
    for run in (run for own, _ in parts for run in own):
        twin = runs.setdefault(run.history.run, run)
        if twin.history.position != run.history.position:
            both = f"{twin.folder.path} and {run.folder.path}"
            raise InputError(f"{both} are copies of one run that now differ", "publish one of them")
    return sorted(runs.values(), key=lambda run: _order(run.history))


@dataclass
class _Reader:
    weights: bool
    public: Sequence[str]

    def read(self, folders: Sequence[RunFolder]) -> tuple[list[Run], list[Finding]]:
        result, runs = Verification(), []
        for folder in folders:
            if verified := verify_record(result, folder, Options()):
                history, record = verified
                redaction = Redaction.of(history, self.public)
                public = replace(redaction.record(record), weights=self.weights)
                runs.append(Run(folder, history, to_rows([public]), redaction))
        return runs, result.findings


def _order(history: History) -> tuple[str, str, int, int, str]:
    start = history.start
    name = start["declaration"]["name"]
    return name, start["variant"], start["seed"], len(history.starts), history.run
