"""From SB3's and KantoRL's parameter names to the keys of a declaration."""

from collections.abc import Mapping
from typing import Any

AGENT_KEYS = {
    "learning_rate": "learning_rate",
    "gamma": "gamma",
    "gae_lambda": "gae_lambda",
    "clip_range": "clip",
    "ent_coef": "entropy",
    "vf_coef": "value",
    "max_grad_norm": "max_grad_norm",
    "n_envs": "lanes",
    "n_steps": "rollout",
    "n_epochs": "epochs",
    "max_steps": "episode",
    "device": "device",
}
REWARD_SCALE = 0.5
EXPLORE_WEIGHT = 0.1
"""These two are the values that the baseline's reward stands for."""

_USUAL_TILE = 0.0025  # for a baseline that pays nothing for tiles


def translate(config: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """The variant of the declaration `base` that a configuration stands for."""
    agent = {ours: config[theirs] for theirs, ours in AGENT_KEYS.items() if theirs in config}
    if "batch_size" in config:
        agent["minibatches"] = _minibatches(config["batch_size"], base["agent"] | agent)
    reward = {}
    scale = config.get("reward_scale", REWARD_SCALE) / REWARD_SCALE
    if "reward_scale" in config:
        reward = {term: weight * scale for term, weight in base["reward"].items()}
    if "explore_weight" in config:
        tile = base["reward"].get("tile") or _USUAL_TILE
        reward["tile"] = tile * scale * config["explore_weight"] / EXPLORE_WEIGHT
    reward = {term: float(f"{weight:.12g}") for term, weight in reward.items()}
    return {key: part for key, part in (("agent", agent), ("reward", reward)) if part}


def inexact_batch(config: Mapping[str, Any], base: Mapping[str, Any]) -> str | None:
    """Says so if a configuration's batch_size cannot be had exactly."""
    if "batch_size" not in config:
        return None
    agent = base["agent"] | translate(config, base)["agent"]
    lanes, rollout, parts = agent["lanes"], agent["rollout"], agent["minibatches"]
    sizes = sorted({lanes // parts * rollout, -(-lanes // parts) * rollout})
    if sizes == [config["batch_size"]]:
        return None
    return (
        f"batch_size {config['batch_size']:,} becomes {' or '.join(f'{n:,}' for n in sizes)}, "
        f"as a minibatch holds whole rollouts of {rollout:,} actions and there are {lanes}"
    )


def _minibatches(batch_size: int, agent: Mapping[str, Any]) -> int:
    lanes: int = agent["lanes"]
    return max(1, min(lanes, round(lanes * agent["rollout"] / batch_size)))
