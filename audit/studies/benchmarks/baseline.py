"""The declaration that a benchmark's configurations and a search's trials override."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.text import chosen, suggest
from audit.declare.reader import resolve
from audit.declare.rewards import REWARDS
from audit.declare.workspace import find_template
from audit.envs.gameboy.profile import Profile, shipped_profile
from audit.envs.spec import EnvironmentSpec
from audit.studies.benchmarks.parameters import REWARD_SCALE
from audit.studies.benchmarks.tiers import way_to
from audit.studies.variants import load_variants

SEED = 42

# KantoRL's settings for PPO and its reward, with the network of the red-ppo template.
_KANTO: dict[str, Any] = {
    "agent": {"kind": "ppo", "lanes": 16, "rollout": 128, "minibatches": 4, "epochs": 3}
    | {"episode": 163_840, "learning_rate": 3e-4, "anneal": False, "gamma": 0.995}
    | {"gae_lambda": 0.95, "entropy": 0.01, "channels": 32, "hidden": 256, "memory": 128},
    "reward": {term: weight * REWARD_SCALE for term, weight in REWARDS["default"].items()},
    "budget": {"actions": 2_000_000},
    "exams": {"every": 500_000},
    "checkpoints": {"every": 100_000},
}
_FIXED = {
    "game": "use --game",
    "variants": "list them under 'configs' in a file",
    "search": "a search writes it",
    "source": "write a declaration, and give it to `audit benchmark run`",
}


@dataclass(frozen=True)
class Baseline:
    profile: Profile
    tier: str
    values: Mapping[str, Any]


def choose_tier(profile: EnvironmentSpec, name: str | None) -> str:
    """The named tier, or the easiest."""
    if not profile.tiers:
        raise InputError(f"{profile.title} has no tiers", "add 'tiers' to its profile")
    if name is None:
        return next(iter(profile.tiers))
    if (tier := chosen(name, profile.tiers)) in profile.tiers:
        return tier
    raise InputError(f"{profile.title} has no tier '{name}'", suggest(name, profile.tiers))


def baseline(
    kind: str,
    profile: Profile,
    game: str | None,
    settings: Mapping[str, Any],
    overrides: Sequence[str],
) -> Baseline:
    """`game` is how the user named the profile. `settings` is a file's `benchmark`, or options."""
    tier = choose_tier(profile, settings.get("tier"))
    usual = _usual(profile, tier)
    agent = usual["agent"] | {"lanes": settings.get("n_envs", usual["agent"]["lanes"])}
    name = re.sub(r"[^A-Za-z0-9._-]", "-", f"{kind}-{profile.name}-{tier}")[:64]
    until = {"until": tier} if settings.get("early_stop", True) else {}
    values = {
        "name": settings.get("name", name),
        "question": f"Does PPO discover the {tier} tier of {profile.title}, "
        "and can a frozen policy then do it?",
        "game": profile.name if profile.is_shipped else str(Path(str(game)).expanduser().resolve()),
        "agent": agent,
        "sees": ["pixels", "recent_actions"],
        "assistance": ["shaped_reward"],
        "reward": dict(usual["reward"]),
        "budget": {"actions": settings.get("max_steps", usual["budget"]["actions"]), **until},
        "seeds": list(dict.fromkeys(settings.get("seeds", [SEED]))),
        "exams": {"every": usual["exams"]["every"], "attempts": settings.get("eval_episodes", 10)},
        "checkpoints": {"every": usual["checkpoints"]["every"]},
    }
    return Baseline(profile, tier, _overridden(values, overrides))


def _usual(profile: Profile, tier: str) -> dict[str, Any]:
    """The practice cartridge has a tuned template. A longer way gets longer episodes."""
    practice = shipped_profile("practice")
    if profile.rom != practice.rom:
        return _KANTO
    values = load_variants(find_template("practice-ppo"))[0].declaration.as_json()
    longer = len(way_to(profile, tier)) / len(way_to(practice, "bronze"))
    values["agent"]["episode"] = round(values["agent"]["episode"] * max(1, longer))
    values["agent"] = {"kind": "ppo"} | values["agent"]
    return values


def _overridden(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The declaration is not yet written, so `--set` edits it, and is no deviation from it."""
    for text in overrides:
        if (key := re.split(r"[.=]", text)[0].strip()) in _FIXED:
            raise InputError(f"--set cannot change a benchmark's {key}", _FIXED[key])
    document = Document("the command line", deepcopy(values))
    changes = resolve(document, overrides)
    document.findings = [replace(finding, line=None) for finding in document.findings]
    document.raise_findings()
    for change in changes:
        *parents, last = change.key.split(".")
        place = values
        for part in parents:
            place = place.setdefault(part, {})
        place[last] = change.used
        if change.used is None:
            del place[last]
    if isinstance(values.get("reward"), str):
        values["reward"] = REWARDS.get(values["reward"])
    if values["agent"]["kind"] != "ppo" or not isinstance(values.get("reward"), dict):
        hint = "for others, write a declaration and give it to `audit benchmark run`"
        raise InputError("this benchmark is for the ppo agent and the built-in rewards", hint)
    return values
