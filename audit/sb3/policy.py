"""How a Stable-Baselines3 model sits its exams: as a policy file if it can, and else as code."""

import inspect
import warnings
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm

from audit.base.errors import InputError
from audit.policies.actors import EpisodeActor, ExportError, PolicyError, Unwrapped
from audit.policies.network import Network
from audit.policies.training_layers import added_layers
from audit.runner.external.examining import Exams

_MASKS = "action_masks"
_NOT_IN_PREDICT = {"NormalizeObservation", "TransformObservation", "VecFrameStack"}


def policy_of(model: BaseAlgorithm, deterministic: bool, exams: Exams) -> Any:
    """It is tried, so that one that cannot play fails before training."""
    from audit.policies.sb3_export import can_sample  # these import ONNX
    from audit.policies.training_env import read_pipeline

    deterministic = deterministic or not can_sample(model)
    try:
        if _MASKS in inspect.signature(model.predict).parameters:
            raise ExportError("a policy file cannot hold the code that masks actions", _GIVE_POLICY)
        exams.adopt(Network(model, sample=not deterministic))
    except ExportError as error:
        with exams.episode() as episode:
            pipeline = read_pipeline(model.get_env(), episode.gymnasium_env)
            added = {e.kind.__name__ for e in added_layers(model.get_env(), episode.gymnasium_env)}
        if pipeline.wrappers or added & _NOT_IN_PREDICT:
            raise  # `predict` would not see what it was trained on
        consequence = "so `predict` sits the exams, and a stranger cannot check them"
        warnings.warn(f"{error.message}; {consequence}", stacklevel=6)
        exams.adopt(Unwrapped(_Predictor(model, deterministic)))
    return exams.policy


_GIVE_POLICY = "pass policy= to AuditCallback"


class _Predictor:
    def __init__(self, model: BaseAlgorithm, deterministic: bool) -> None:
        self.model, self.deterministic = model, deterministic
        self.masked = _MASKS in inspect.signature(model.predict).parameters
        self._maskers: list[tuple[type, Any]] | None = None

    def begin(self, seed: int) -> "_Actor":
        return _Actor(self)

    def masks(self, env: Any) -> Any:
        """What the training environment's own code gives for the examiner's."""
        if self._maskers is None:
            self._maskers = self._read_maskers()
        for kind, function in self._maskers:
            env = kind(env, function)
        try:
            return env.get_wrapper_attr(_MASKS)()
        except AttributeError as error:
            message = f"the declared environment gives no mask of actions: {error}"
            hint = f"give it action_masks(), or use ActionMasker, or {_GIVE_POLICY}"
            raise PolicyError(message, hint) from error

    def _read_maskers(self) -> list[tuple[type, Any]]:
        from sb3_contrib.common.wrappers import ActionMasker

        env = self.model.get_env()
        if env is None or not env.has_attr("_action_mask_fn"):
            return []
        function = env.get_attr("_action_mask_fn", 0)[0]
        return [(ActionMasker, function.__name__ if inspect.ismethod(function) else function)]


class _Actor(EpisodeActor):
    def __init__(self, predictor: _Predictor) -> None:
        self._predictor, self._memory = predictor, None

    def __call__(self, observation: Any) -> Any:
        predictor = self._predictor
        model: Any = predictor.model
        options = {"deterministic": predictor.deterministic}
        if predictor.masked:
            options[_MASKS] = predictor.masks(self.episode.gymnasium_env)
        if normaliser := model.get_vec_normalize_env():
            observation = normaliser.normalize_obs(observation)
        try:
            action, self._memory = model.predict(observation, self._memory, **options)
        except ValueError as error:
            hint = f"if wrappers change what the model sees, {_GIVE_POLICY}"
            raise InputError(f"the model cannot read the environment: {error}", hint) from error
        return action
