"""Writing a policy file: a network's graph, the steps before it, and how it is played."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import ModelProto, helper, numpy_helper

from audit.base.hashing import canonical
from audit.policies.graphs import DESCRIPTION, parts_of

OPSET, _IR_VERSION = 18, 8

_PRIVATE = ("doc_string", "metadata_props", "producer_name", "producer_version", "denotation")
"""Where exporters leave stack traces, and so the paths of the author's files."""


@dataclass
class Draft:
    """A graph, and which of its inputs and outputs are what. `op` adds to it."""

    model: ModelProto = field(
        default_factory=lambda: helper.make_model(
            helper.make_graph([], "policy", [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
        )
    )
    observations: dict[str, str | None] = field(default_factory=dict)
    """For each input, the key that it takes of an observation, or None for the whole."""
    scores: list[str] = field(default_factory=list)
    memory: dict[str, str] = field(default_factory=dict)
    """For each input, the output that it is given at the next step. It begins as zeros."""
    last_action: str | None = None
    _added: int = 0

    def op(self, kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds a node, after those added so far and before the rest. Returns its output's name.

        An input is a name, or else a value to be stored.
        """
        graph, names = self.model.graph, []
        for each in inputs:
            if not isinstance(each, str):
                name = f"playaudit.stored.{len(graph.initializer)}"
                graph.initializer.append(numpy_helper.from_array(np.asarray(each), name))
                each = name
            names.append(each)
        output = output or f"playaudit.{self._added}"
        graph.node.insert(self._added, helper.make_node(kind, names, [output], **attributes))
        self._added += 1
        return output

    def cast(self, name: str, dtype: Any) -> str:
        return self.op("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def add_input(self, name: str, dtype: Any, shape: Sequence[int]) -> str:
        self.model.graph.input.append(_typed(name, dtype, shape))
        return name

    def remove_input(self, name: str) -> None:
        inputs = self.model.graph.input
        inputs.remove(next(each for each in inputs if each.name == name))

    def add_output(self, name: str, dtype: Any, shape: Sequence[int]) -> str:
        self.model.graph.output.append(_typed(name, dtype, shape))
        return name

    def write(
        self, actions: Mapping[str, Any], sample: bool, wrappers: Sequence[Mapping[str, Any]] = ()
    ) -> bytes:
        """The policy file. Equal drafts give equal bytes."""
        model = ModelProto()
        model.CopyFrom(self.model)
        for part in parts_of(model):
            for name in _PRIVATE:
                if name in part.DESCRIPTOR.fields_by_name:
                    part.ClearField(name)
        _rename(model)
        description = {
            "version": 1,
            "observations": self.observations,
            "last_action": self.last_action,
            "memory": self.memory,
            "scores": self.scores,
            "actions": actions,
            "sample": sample,
            "wrappers": wrappers,
        }
        model.metadata_props.add(key=DESCRIPTION, value=canonical(description).decode())
        data: bytes = model.SerializeToString(deterministic=True)
        return data


def _rename(model: ModelProto) -> None:
    """Exporters name things after the author's code. Only inputs and outputs keep their names."""
    names = {each.name: each.name for each in (*model.graph.input, *model.graph.output)} | {"": ""}

    def new(name: str) -> str:
        return str(names.setdefault(name, f"playaudit.value.{len(names)}"))

    for part in parts_of(model):
        match part.DESCRIPTOR.name:
            case "NodeProto":
                part.input[:], part.output[:] = [*map(new, part.input)], [*map(new, part.output)]
                part.ClearField("name")
            case "TensorProto" | "ValueInfoProto":
                part.name = new(part.name)
            case "GraphProto":
                part.name = "policy"
            case "Dimension" if part.dim_param:
                part.dim_param = new(part.dim_param)


def _typed(name: str, dtype: Any, shape: Sequence[int]) -> Any:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, list(map(int, shape)))
