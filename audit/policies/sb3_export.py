"""From a Stable-Baselines3 model to a graph. Its own `forward` samples, so it does not export."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from audit.policies.actors import ExportError
from audit.policies.building import Draft
from audit.policies.files import PolicyFile
from audit.policies.preprocessing import Parts, parts_of_space
from audit.policies.sampling import describe_actions
from audit.policies.torch_export import (
    Scorer,
    check_agreement,
    evaluating,
    export,
    trial_observations,
)


class _Actor(nn.Module):
    """Gives logits or Q-values, or a mean and a standard deviation, as a batch of one."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy: Any = policy

    def forward(self, observation: Any, memory: Any = None) -> Any:
        policy = self.policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observation)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observation).mean(1)
        if hasattr(policy, "actor"):
            return self._off_policy(observation)
        if not hasattr(policy, "mlp_extractor"):  # ARS, which squashes in its last layer
            features = policy.extract_features(observation, policy.features_extractor)
            return (policy.action_net[:-1] if policy.squash_output else policy.action_net)(features)
        latent = policy.extract_features(observation)
        latent = latent if policy.share_features_extractor else latent[0]
        if memory is not None:
            outputs, memory = policy.lstm_actor(latent[None], memory)
            latent = outputs[0]
        latent = policy.mlp_extractor.forward_actor(latent)
        scores = policy.action_net(latent)
        if isinstance(policy.action_space, spaces.Box):
            scores = scores, _deviation(policy, policy.log_std, latent)
        return scores if memory is None else (scores, memory)

    def _off_policy(self, observation: Any) -> Any:
        actor = self.policy.actor
        if hasattr(actor, "get_action_dist_params"):
            mean, log_std, more = actor.get_action_dist_params(observation)
            return mean, _deviation(actor, log_std, more.get("latent_sde"))
        return actor.mu[:-1](actor.extract_features(observation, actor.features_extractor))


def can_sample(model: Any) -> bool:
    return hasattr(model.policy, "mlp_extractor") or hasattr(model, "target_entropy")


def export_model(
    model: Any, parts: Parts, action_space: spaces.Space[Any], sample: bool
) -> tuple[Draft, dict[str, Any]]:
    """The graph and its actions. Raises `ExportError` unless it acts as `predict` does."""
    policy, name = model.policy, type(model).__name__
    expected, given = _shapes(parts_of_space(policy.observation_space)), _shapes(parts)
    if expected != given:
        raise ExportError(
            f"the model reads observations of shape {expected}, and exams would show {given}",
            "a wrapper of your own stands between them: pass a policy= that does what it does",
        )
    if sample and not can_sample(model):
        raise ExportError(f"{name} has no distribution to sample from", "leave sample out")
    if not any(hasattr(policy, each) for each in ("action_net", "q_net", "quantile_net", "actor")):
        raise ExportError(f"the policy of {name} is of no known form", "give its torch module")
    memory = None
    if lstm := getattr(policy, "lstm_actor", None):
        zeros = partial(torch.zeros, lstm.num_layers, 1, lstm.hidden_size, device=policy.device)
        memory = zeros(), zeros()
    actions = describe_actions(action_space, policy.squash_output)
    deviations = sample and actions["kind"] == "continuous"
    draft = export(Scorer(_Actor(policy), parts, memory, deviations), actions)
    _compare_with_predict(policy, parts, PolicyFile(draft.write(actions, deviations)), actions)
    return draft, actions


def _compare_with_predict(
    policy: Any, parts: Parts, file: PolicyFile, actions: Mapping[str, Any]
) -> None:
    """A subclass may choose its actions in another way than the one that was exported."""
    actor, memory, exported, live = file(0), None, [], []
    with evaluating(policy):
        for each in trial_observations(parts):
            observation = each.get(None, each)
            action, memory = policy.predict(observation, memory, deterministic=True)
            scores = actor.scores(observation)
            near = file.head.nearly_chooses(scores, None, action)
            exported.append(action if near else file.head.choose(scores, None))
            live.append(action)
    if actions["kind"] == "continuous":  # a squashed action is rounded at the scale of its bounds
        bound = [each or 0.0 for each in actions["high"]]
        exported, live = [*map(np.ravel, exported), bound], [*map(np.ravel, live), bound]
    check_agreement(np.array(exported, float), np.array(live, float))


def _deviation(owner: Any, log_std: Tensor, latent: Any) -> Tensor:
    """State-dependent exploration has, at each step, a normal distribution too."""
    if not owner.use_sde:
        return log_std.exp()
    noise = owner.action_dist
    deviation: Tensor = (latent**2 @ noise.get_std(log_std) ** 2 + noise.epsilon).sqrt()
    return deviation


def _shapes(parts: Parts) -> Any:
    shapes = {key: space.shape for key, space in parts.items()}
    return shapes.get(None, shapes)
