"""An ordinary declaration, run as a benchmark."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from audit.runner.experiment import Experiment, load_variants
from audit.studies.benchmarks.baseline import choose_tier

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
    for each in variants:  # a variant may play another game
        choose_tier(each.profile, tier)
    return variants, tier
