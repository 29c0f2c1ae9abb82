"""A search's Optuna study, kept in a journal that survives its process being killed."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.storages.journal._file import BaseJournalFileLock
from optuna.trial import FrozenTrial, Trial

from audit.base.errors import InputError
from audit.base.hashing import derive_seed
from audit.base.locks import try_lock
from audit.base.stored import damage, refuse_newer
from audit.studies.benchmarks.file import Range

JOURNAL = "journal.jsonl"
STUDY = "search"
VERSION = 1
"""Of what a search keeps in its study, as the study's attribute `version`."""
UNPRUNED_TRIALS = 3
"""No trial is pruned until this many have run to their end."""


class Journal:
    def __init__(self, path: Path, seed: str) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._seed = seed
        self._storage = JournalStorage(JournalFileBackend(str(path), _AlreadyHeld()))
        self.study = optuna.create_study(
            storage=self._storage,
            study_name=STUDY,
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=UNPRUNED_TRIALS),
            load_if_exists=True,
        )
        if "version" not in self.study.user_attrs:
            self.study.set_user_attr("version", VERSION)
        refuse_newer(path, self.study.user_attrs["version"], VERSION)

    @property
    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def reopen(self, number: int) -> Trial:
        """A trial that was running when the last command ended."""
        study = self._storage.get_study_id_from_name(STUDY)
        trial = self._storage.get_trial_id_from_study_id_trial_number(study, number)
        return Trial(self.study, trial)

    def parameters(self, trial: Trial, space: Mapping[str, Range]) -> dict[str, Any]:
        """Draws those that the trial does not have yet.

        Each draw has a seed of its own, so a search that is resumed draws what it would have.
        """
        for name, span in sorted(space.items()):
            seed = derive_seed(self._seed, trial.number, name) % 2**32
            self.study.sampler = optuna.samplers.TPESampler(seed=seed, multivariate=False)
            if span["type"] == "categorical":
                trial.suggest_categorical(name, span["choices"])
            else:
                suggest = trial.suggest_int if span["type"] == "int" else trial.suggest_float
                suggest(name, span["low"], span["high"], log=span.get("log", False))
        return {name: trial.params[name] for name in space}


@contextmanager
def opened(folder: Path, seed: str) -> Iterator[Journal]:
    """One command at a time holds a search, by a lock that the system frees when it dies."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / JOURNAL
    with path.open("a+b") as file:
        if not try_lock(file):
            hint = "wait for it; to do more trials at a time, use --workers or --cluster"
            raise InputError(f"another command is running the search {folder}", hint)
        file.truncate(path.read_bytes().rfind(b"\n") + 1)  # a line that a crash cut short
        try:
            for line in path.read_bytes().splitlines():
                json.loads(line)  # Optuna would skip a bad last line, and append after it
            journal = Journal(path, seed)
        except (AssertionError, KeyError, TypeError, ValueError):
            raise damage(path, "altered", "not the journal that was written") from None
        yield journal


class _AlreadyHeld(BaseJournalFileLock):
    """Optuna's own lock is a file, which a killed process would leave behind."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass
