"""Taking up an ONNX file that another framework wrote."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from math import prod
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from audit.policies.building import Draft
from audit.policies.graphs import GraphError, input_types, parts_of
from audit.policies.preprocessing import Parts

_RESHAPING = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_AFTER_LOGITS = ("ArgMax", "Softmax")


def draft_of(
    model: ModelProto,
    parts: Parts,
    memory: Mapping[str, str] | None,
    outputs: Sequence[str] | None,
    wanted: int,
) -> Draft:
    """Tells which inputs and outputs are what, and fixes the inputs' shapes.

    Args:
        model: It is changed.
        parts: Of the observation that it is given.
        memory: Its recurrent inputs, each with its output. By default the inputs that are no
            observation, and as many of the last outputs.
        outputs: Those that are scores. By default the first.
        wanted: How many outputs are scores.
    """
    types, names = input_types(model), [each.name for each in model.graph.output]
    free = [name for name in types if name not in (memory or ())]
    observations: dict[str, str | None] = {name: name for name in free if name in parts}
    if None in parts:
        observations = dict.fromkeys(free[:1])
    if memory is None:
        rest = [name for name in types if name not in observations]
        memory = dict(zip(rest, names[wanted:][-len(rest) :], strict=False))
    if not observations or types.keys() != {*observations, *memory}:
        keys = "the observation" if None in parts else f"the observation's keys {list(parts)}"
        message = f"its inputs are {list(types)}, and must be {keys} and its memory"
        raise GraphError(message, "name the memory: audit.Network(..., memory={INPUT: OUTPUT})")
    scores = list(outputs or [name for name in names if name not in memory.values()][:wanted])
    if len(scores) < wanted or not {*scores, *memory.values()} <= {*names}:
        needs = "a mean and a standard deviation" if wanted > 1 else "its scores"
        hint = "name them: audit.Network(..., outputs=[NAME])"
        raise GraphError(f"its outputs are {names}, and must hold {needs}", hint)
    draft = Draft(model, observations, memory=dict(memory))
    for name, (dtype, shape) in types.items():
        if name in observations:
            shape = _fitted(name, shape, parts[observations[name]].shape or ())
        draft.remove_input(name)
        draft.add_input(name, dtype, [max(size, 1) for size in shape])
    draft.scores = [_logits_behind(model, name) for name in scores]
    return draft


def load_first_weights(model: ModelProto, now: Mapping[str, Any], first: Mapping[str, Any]) -> None:
    """Puts back the first value of each tracked array that the model holds, transposed or not."""
    changed = [name for name in now if name in first and not np.array_equal(now[name], first[name])]
    restored, unknown = set(), False
    for tensor in parts_of(model):
        if isinstance(tensor, TensorProto):
            values = numpy_helper.to_array(tensor)
            for name in sorted(now, key=lambda name: name not in changed):
                if (
                    now[name].size == values.size
                    and now[name].shape == first.get(name, values).shape
                ):
                    axes = _order_of(now[name].astype(values.dtype), values)
                    if axes is not None:
                        old = first.get(name, now[name]).transpose(axes).reshape(values.shape)
                        tensor.CopyFrom(
                            numpy_helper.from_array(old.astype(values.dtype), tensor.name)
                        )
                        restored.add(name)
                        break
            else:
                unknown |= values.dtype.kind == "f" and len(np.unique(values)) > 1
    # An exporter may have folded or reordered some, which would stay trained.
    if (left := {*changed} - restored) and (unknown or len(left) == len(changed)):
        raise GraphError(
            "it does not hold the tracked weights as they are now, so it has no untrained self",
            "export it again after training, or name the file from before training: "
            "audit.Network(PATH, untrained=FIRST_PATH)",
        )


def _order_of(array: Any, values: Any) -> tuple[int, ...] | None:
    orders = permutations(range(array.ndim))
    return next((o for o in orders if np.array_equal(array.transpose(o).flat, values.flat)), None)


def _fitted(name: str, declared: list[int], given: tuple[int, ...]) -> list[int]:
    """The input's shape for one observation, which it may take in a batch, or flat."""
    for shape in ([1, *given], [1, 1, *given], list(given), [1, prod(given)], [prod(given)]):
        sizes = zip(declared, shape, strict=False)
        if len(declared) == len(shape) and all(size in (0, fixed) for size, fixed in sizes):
            return shape
    message = f"its input {name} has the shape {declared}, and the observation has {list(given)}"
    raise GraphError(message, "give audit.Network the wrapped environment as env=")


def _logits_behind(model: ModelProto, output: str) -> str:
    """An output may be probabilities, or the chosen action. The examiner wants their source."""
    makers = {node.output[0]: node for node in model.graph.node if node.output}
    name = logits = output
    while (node := makers.get(name)) and node.op_type in _RESHAPING + _AFTER_LOGITS:
        name = node.input[0]
        logits = name if node.op_type in _AFTER_LOGITS else logits
    if logits == output:
        typed = next(each for each in model.graph.output if each.name == output).type.tensor_type
        if helper.tensor_dtype_to_np_dtype(typed.elem_type).kind != "f":
            hint = "export the logits or Q-values, from which the examiner chooses"
            raise GraphError(f"its output {output} is an action that is chosen already", hint)
        return output
    name = f"playaudit.logits.{output}"
    model.graph.node.append(helper.make_node("Flatten", [logits], ["flat." + name], axis=0))
    model.graph.node.append(
        helper.make_node("Cast", ["flat." + name], [name], to=TensorProto.FLOAT)
    )
    model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None]))
    return name
