"""`audit.Network`: a policy that becomes a policy file."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit.base.errors import InputError
from audit.base.text import read_bytes
from audit.envs.environment import Episode
from audit.policies.actors import MAX_FILE_BYTES, ExportError, View

if TYPE_CHECKING:  # ONNX and torch wait until a network is exported
    from audit.policies.building import Draft
    from audit.policies.files import PolicyFile
    from audit.policies.preprocessing import Parts
    from audit.policies.training_env import Pipeline

AnyPath = str | os.PathLike[str]
FirstWeights = tuple[Mapping[str, Any], Mapping[str, Any]]
"""The tracked model's arrays as they are now, and as the run's first checkpoint has them."""


class Network:
    """A policy that a stranger can check. The examiner plays its ONNX graph, and not its code.

    Args:
        source: A torch module or a function of tensors, a Stable-Baselines3 model, or the path of
            an ONNX file. From a batch of one observation, it gives logits or Q-values, or a
            continuous action's mean. It is read anew for each sitting.
        sample: Whether to draw each action, and not take the best. For continuous actions the
            source then gives a mean and a standard deviation.
        memory: For a recurrent module, its state at an episode's start: a tensor, or a tuple of
            them. It is called as `output, memory = source(observation, memory)`. For an ONNX file,
            the name of each recurrent input, with that of its output.
        squash: Whether a continuous action goes through tanh, scaled to the space's bounds.
            Otherwise it is clipped to them.
        env: The wrapped environment that it reads, whose wrappers and normalisation go into the
            file. By default the recorded one with all around it, or the model's own.
        outputs: The outputs of an ONNX file to act by, if they are not its first.
        untrained: The ONNX file from before training, if the tracked weights are not in `source`
            as they are.
    """

    def __init__(
        self,
        source: Any,
        *,
        sample: bool = False,
        memory: Any = None,
        squash: bool = False,
        env: Any = None,
        outputs: Sequence[str] | None = None,
        untrained: AnyPath | None = None,
    ) -> None:
        self._is_file = isinstance(source, str | os.PathLike)
        self._is_sb3 = hasattr(source, "get_vec_normalize_env")
        if not (self._is_file or self._is_sb3 or callable(source)):
            hint = "give a torch module, a Stable-Baselines3 model or the path of an ONNX file"
            raise InputError(f"a {type(source).__name__} is no network", hint)
        if not self._is_file and (outputs or untrained):
            raise InputError("outputs and untrained are for an ONNX file", "leave them out")
        self._source: Any = Path(source).expanduser().absolute() if self._is_file else source
        self._untrained = untrained and Path(untrained).expanduser().absolute()
        self._outputs = [outputs] if isinstance(outputs, str) else outputs
        self._sample, self._memory, self._squash = bool(sample), memory, bool(squash)
        self._env = env


def pipeline_of(
    network: Network | None, episode: Episode, recorded_env: Callable[[], Any] = lambda: None
) -> "Pipeline | None":
    """What stands between the declared environment and a network. None if it has no environment.

    `recorded_env` gives the one that it was trained on, unless it names another.
    """
    from audit.policies.training_env import read_pipeline

    env = network and network._env
    if env is None and network and network._is_sb3:
        env = network._source.get_env()  # one that was loaded from a file has none
    if env is None:
        env = recorded_env()
    return None if env is None else read_pipeline(env, episode.gymnasium_env)


def writes_to(policy: object) -> int | None:
    """How often the parameters of a torch network have been written. None for any other policy."""
    if not isinstance(policy, Network) or policy._is_file:
        return None
    from audit.policies.torch_export import modules_of

    parameters = (each for module in modules_of(policy._source) for each in module.parameters())
    writes = [each._version for each in parameters if not each.is_inference()]
    return sum(writes) if writes else None


def export(
    network: Network,
    episode: Episode,
    pipeline: "Pipeline | None" = None,
    first: Callable[[], FirstWeights] | None = None,
) -> "PolicyFile":
    """The network as it is now. Raises `PolicyError` if it cannot be a policy file.

    Args:
        network: What to export.
        episode: One of those that it will play, for its spaces.
        pipeline: What stands before it, if not that of its own environment.
        first: For the untrained control. A module has had its first weights loaded already.
    """
    from audit.policies.files import PolicyFile
    from audit.policies.graphs import GraphError
    from audit.policies.preprocessing import parts_after, parts_of_space, prepend
    from audit.policies.training_env import Pipeline
    from audit.policies.wrappers import wrap

    pipeline = pipeline or pipeline_of(network, episode) or Pipeline()
    wrapped = wrap(pipeline.wrappers, View(episode, episode.observe, episode.play))
    parts = parts_of_space(deepcopy(wrapped.observation_space))
    try:
        draft, actions = _draft(
            network, parts_after(parts, pipeline.steps), wrapped.action_space, first
        )
        prepend(draft, parts, pipeline.steps)
        data = draft.write(actions, network._sample, pipeline.wrappers)
        return PolicyFile(data, capped=network._is_file)
    except GraphError as error:
        name = network._source if network._is_file else "the network"
        raise ExportError(f"{name} cannot be a policy: {error.message}", error.hint) from None


def _draft(
    network: Network, parts: "Parts", action_space: Any, first: Callable[[], FirstWeights] | None
) -> tuple["Draft", dict[str, Any]]:
    from audit.policies.sampling import describe_actions

    if network._is_sb3:
        from audit.policies.sb3_export import export_model

        return export_model(network._source, parts, action_space, network._sample)
    actions = describe_actions(action_space, network._squash)
    deviations = network._sample and actions["kind"] == "continuous"
    if network._is_file:
        from audit.policies.foreign import draft_of, load_first_weights
        from audit.policies.graphs import read_model

        path = (first and network._untrained) or network._source
        model = read_model(_read(Path(path)))
        if first and not network._untrained:
            load_first_weights(model, *first())
        wanted = 2 if deviations else 1
        return draft_of(model, parts, network._memory, network._outputs, wanted), actions
    from audit.base.extras import require

    require("learn", "a network that is no ONNX file")
    from audit.policies import torch_export

    scorer = torch_export.Scorer(network._source, parts, network._memory, deviations)
    return torch_export.export(scorer, actions), actions


def _read(path: Path) -> bytes:
    try:
        return read_bytes(path, MAX_FILE_BYTES)
    except InputError as error:
        raise ExportError(error.message, error.hint) from None
