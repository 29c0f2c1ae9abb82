"""From a torch module, or a function of tensors, to a graph that is known to compute the same."""

import gc
import inspect
import io
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from copy import deepcopy
from functools import cache
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from gymnasium import spaces
from onnx import helper
from torch import Tensor, distributions, nn

from audit.base.extras import require
from audit.policies.actors import ExportError, blaming
from audit.policies.building import OPSET, Draft
from audit.policies.files import PolicyFile
from audit.policies.preprocessing import Parts

_LIST_OF_OPERATORS = "torch.onnx._internal.exporter._registration.ONNXRegistry.from_torchlib"
_TRIAL_STEPS = 16
_AGREEMENT = 0.01
"""As a share of the largest output. It is to catch a wrong graph, and a GPU rounds coarsely."""


class Scorer(nn.Module):
    """Takes an observation's parts and the memory, and gives the scores and the next memory."""

    def __init__(
        self, function: Callable[..., Any], parts: Parts, memory: Any, deviations: bool
    ) -> None:
        super().__init__()
        self.networks = nn.ModuleList(modules_of(function))
        self.parts, self.deviations = parts, deviations
        self._function = (function,)  # in a tuple, so that torch does not take it for a second copy
        self._memory_is_tensor = isinstance(memory, Tensor)
        self._initial = [memory] if self._memory_is_tensor else list(memory or ())

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        seen = dict(zip(self.parts, tensors, strict=False))
        arguments = [seen.get(None, seen)]
        memory: Sequence[Tensor] = tensors[len(seen) :]
        if not memory:
            return (self._scores(self._function[0](*arguments)),)
        *memory, begun = memory  # a file's memory begins as zeros, and a network's may not
        state = tuple(map(torch.where, [begun > 0] * len(memory), memory, self._initial))
        output, after = self._function[0](*arguments, state[0] if self._memory_is_tensor else state)
        after = [after] if self._memory_is_tensor else after
        return self._scores(output), *after, torch.ones_like(begun)

    def inputs(self, observation: Mapping[str | None, Any]) -> list[Tensor]:
        """A batch of one. Whole numbers that stand for choices stay so, and all else is float."""
        own = modules_of(self._function[0], of_agents=False)
        agree = len({(each.dtype, each.device) for each in self.parameters()}) == 1
        weights = next((self if agree else nn.ModuleList(own)).parameters(), torch.zeros(()))
        return [
            torch.as_tensor(
                np.asarray(observation[key])[None],
                dtype=torch.int64 if _holds_choices(space) else weights.dtype,
                device=weights.device,
            )
            for key, space in self.parts.items()
        ]

    def no_memory(self) -> list[Tensor]:
        zeros = [torch.zeros_like(each) for each in self._initial]
        return [*zeros, zeros[0].new_zeros(1)] if zeros else []

    def _scores(self, output: Any) -> Tensor:
        if isinstance(output, distributions.Independent):
            output = output.base_dist
        if isinstance(output, distributions.Normal):
            output = output.loc, output.scale
        if isinstance(output, distributions.Categorical | distributions.Bernoulli):
            output = output.logits
        if isinstance(output, tuple | list):
            if all(isinstance(each, distributions.Categorical) for each in output):
                return torch.cat([each.logits.flatten() for each in output])
            if self.deviations:
                return torch.stack(torch.broadcast_tensors(*output[:2])).flatten()  # type: ignore[no-untyped-call]
            return self._scores(output[0])  # the rest is a value, or the like
        if self.deviations:
            raise ValueError("sampled play needs a mean and a standard deviation, or a Normal")
        if not (isinstance(output, Tensor) and output.is_floating_point()):
            raise ValueError("it must give logits, Q-values or a mean, and not the chosen action")
        return output.flatten()


def export(scorer: Scorer, actions: Mapping[str, Any]) -> Draft:
    """Raises `ExportError` unless the graph gives what the scorer does."""
    require("learn", "exporting a torch network", "onnxscript")
    observations, memory = list(trial_observations(scorer.parts)), scorer.no_memory()
    inputs = {"observation" if key is None else f"observation.{key}": key for key in scorer.parts}
    recurrent = {f"memory.{n}": f"next_memory.{n}" for n in range(len(memory))}
    shapes = ", ".join(str(tuple(each.shape)) for each in scorer.inputs(observations[0]))
    with evaluating(scorer):
        live, state = [], memory
        advice = "it is given a batch of one observation, as its environment's wrappers leave it"
        with blaming(f"the network, given {shapes},", advice, ExportError):
            for observation in observations:
                scores, *state = scorer(*scorer.inputs(observation), *state)
                live.append(scores.double().cpu().numpy())
        try:
            program = export_program(
                scorer,
                (*scorer.inputs(observations[0]), *memory),
                input_names=[*inputs, *recurrent],
                output_names=["scores", *recurrent.values()],
            )
        except Exception as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ExportError(
                f"the network cannot be exported to ONNX: {cause:.300}",
                "keep to torch's operators, with no NumPy and no branch on a tensor's value; "
                "or give a Python function as the policy, on your word",
            ) from error
    draft = Draft(program.model_proto, inputs, ["scores"], recurrent)
    actor = PolicyFile(draft.write(actions, scorer.deviations))(0)
    exported = [actor.scores(each.get(None, each)) for each in observations]
    check_agreement(np.array(exported), np.array(live))
    parts = len(actions.get("counts", ()))
    if parts and np.min(live) >= 0 and np.allclose(np.sum(live, axis=1), parts, atol=1e-3):
        # These are probabilities. The nodes that `op` adds would come too early to read them.
        dtype = helper.tensor_dtype_to_np_dtype(
            draft.model.graph.output[0].type.tensor_type.elem_type
        )
        draft.model.graph.node.append(helper.make_node("Log", ["scores"], ["playaudit.logits"]))
        draft.scores = [draft.add_output("playaudit.logits", dtype, live[0].shape)]
    return draft


def export_program(module: nn.Module, inputs: tuple[Tensor, ...], **names: Any) -> Any:
    with _quiet(), _without_collections(), _remembering_operators():
        return torch.onnx.export(
            module, inputs, opset_version=OPSET, dynamo=True, verbose=False, **names
        )


def check_agreement(exported: Any, live: Any) -> None:
    largest = np.abs(live[np.isfinite(live)]).max(initial=0.0)
    if not np.allclose(exported, live, rtol=0, atol=_AGREEMENT * largest + 1e-6, equal_nan=True):
        raise ExportError(
            "the exported network does not give what the live one does",
            "it must draw no random numbers, and keep no state but the memory that it is given",
        )


def trial_observations(parts: Parts) -> Iterator[dict[str | None, Any]]:
    copies = deepcopy(parts)
    for space in copies.values():
        space.seed(0)
    for _ in range(_TRIAL_STEPS):
        samples = {key: np.asarray(space.sample()) for key, space in copies.items()}
        # Some environments give the largest float as a bound, at which any network overflows.
        yield {k: v.clip(-255, 255) if v.dtype.kind == "f" else v for k, v in samples.items()}


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """As for play. Afterwards each of its modules is in the mode that it was in."""
    with ExitStack() as stack:
        for each in module.modules():
            stack.callback(setattr, each, "training", each.training)
        # Validating a distribution's arguments is a branch on their values.
        validate = distributions.Distribution.set_default_validate_args
        stack.callback(validate, distributions.Distribution._validate_args)
        validate(False)
        module.eval()
        with torch.no_grad():
            yield


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own insides, and prints whole graphs when it fails."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


@contextmanager
def _without_collections() -> Iterator[None]:
    """The exporter makes so many objects that collecting them takes a fifth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def _remembering_operators() -> Iterator[None]:
    """For each export, torch lists the operators anew, which takes longer than all the rest."""
    with ExitStack() as stack:
        with suppress(AttributeError, ImportError):  # it is private: another torch is only slower
            remembered = staticmethod(_remembered(_LIST_OF_OPERATORS))
            stack.enter_context(patch(_LIST_OF_OPERATORS, remembered))
        yield


@cache
def _remembered(function: str) -> Callable[..., Any]:
    return cache(resolve_name(function))


def modules_of(function: Any, of_agents: bool = True) -> list[nn.Module]:
    """Itself, those that a method belongs to or a function names, or an agent's."""
    found = [function, getattr(function, "__self__", None)]
    if inspect.isfunction(function):
        named = inspect.getclosurevars(function)
        found += [*named.nonlocals.values(), *named.globals.values()]
    agents = [e for e in found if not (isinstance(e, nn.Module | type) or inspect.ismodule(e))]
    agents = agents if of_agents else []
    found += (held for each in agents for held in getattr(each, "__dict__", {}).values())
    return [each for each in found if isinstance(each, nn.Module)]


def _holds_choices(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
