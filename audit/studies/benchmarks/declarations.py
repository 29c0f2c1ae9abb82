"""A benchmark's declaration: one that is written where its runs will be, or the user's own."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from audit.base.document import parse_document
from audit.base.files import replace_file
from audit.declare.reader import FILE_NAMES
from audit.declare.writer import as_yaml
from audit.runner.experiment import Experiment
from audit.runner.jobs import study_folder
from audit.studies.benchmarks.baseline import choose_tier
from audit.studies.variants import load_variants, variants_of

_HEADER = "# Written by `audit benchmark`. It is an ordinary declaration: `audit run` takes it.\n"


def check_declaration(values: Mapping[str, Any]) -> list[Experiment]:
    """The variants that these values declare. Nothing is written."""
    document = parse_document(as_yaml(values), "the benchmark's declaration")
    return variants_of(document, Path(FILE_NAMES[0]))


def write_declaration(values: Mapping[str, Any], path: Path) -> list[Experiment]:
    """What is run is what reads back from the file."""
    replace_file(path, (_HEADER + as_yaml(values)).encode())
    return load_variants(path)


def declare_study(values: Mapping[str, Any], runs: Path) -> list[Experiment]:
    """Writes the declaration into the folder that `audit run` would give its runs."""
    folder = study_folder(check_declaration(values), runs)
    return write_declaration(values, folder / FILE_NAMES[0])


_KEYS = {"max_steps": "budget.actions", "n_envs": "agent.lanes", "name": "name"}


def load_declared(
    path: Path, settings: Mapping[str, Any], overrides: Sequence[str]
) -> tuple[list[Experiment], str]:
    """The variants, with the benchmark's options as deviations, and the tier to judge them by."""
    first = load_variants(path, overrides)[0]
    until = first.declaration.budget.until
    declared = until if until in first.profile.tiers else None
    tier = choose_tier(first.profile, settings.get("tier", declared))
    changes = {key: settings[name] for name, key in _KEYS.items() if name in settings}
    if settings.get("early_stop") is False:
        changes |= {"budget.until": None} if until else {}
    elif (declared or settings.get("early_stop")) and until != tier:
        changes["budget.until"] = tier
    more = [f"{key}={json.dumps(value)}" for key, value in changes.items()]
    variants = load_variants(path, [*overrides, *more])
    for experiment in variants:  # a variant may play another game
        choose_tier(experiment.profile, tier)
    return variants, tier
