"""The built-in networks as policy files, made from their stored weights with no torch.

Each graph computes what its family's network does, and tests/agents/test_graphs.py compares them.
A run of playaudit 0.1.0 has weights and no policy file, and is re-examined by these too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from audit.agents.contract import Setup
from audit.agents.screens import BLANK, PATCH, TILE
from audit.envs.gameboy.sights import DTYPES, SHAPES
from audit.envs.gameboy.steps import ACTIONS
from audit.policies.building import Draft
from audit.policies.files import PolicyFile

_BUTTONS = {"kind": "choices", "shape": [], "counts": [ACTIONS], "starts": [0]}
_FRAMES, _HEIGHT, _WIDTH = SHAPES["pixels"]

Weights = Mapping[str, Any]


def policy_file(setup: Setup, model: bytes, evaluator: str = "onnxruntime") -> PolicyFile:
    """Of a built-in family that has a model."""
    weights = safetensors.numpy.load(model)
    evolved = setup.settings["kind"] == "evolution"
    if len(weights["bias" if evolved else "dense.bias"]) != setup.settings["hidden"]:
        raise ValueError(
            f"they are not those of a network with {setup.settings['hidden']} hidden units"
        )
    draft = _evolved(weights, setup.settings["hidden"]) if evolved else _recurrent(weights, setup)
    return PolicyFile(draft.write(_BUTTONS, sample=not evolved), evaluator=evaluator)


def _recurrent(weights: Weights, setup: Setup) -> Draft:
    draft = Draft()
    op, settings = draft.op, setup.settings

    def linear(values: str, weight: Any, bias: Any) -> str:
        return op("Gemm", values, weight, bias, transB=1)

    def layer(values: str, name: str, suffix: str = "") -> str:
        return linear(values, weights[f"{name}.weight{suffix}"], weights[f"{name}.bias{suffix}"])

    def gates(values: str, suffix: str) -> list[str]:
        every = op("Reshape", layer(values, "gru", suffix), [3, 1, -1])
        return [op("Gather", every, np.int64(index)) for index in range(3)]

    pixels = _sight(draft, "pixels")
    if settings["kind"] == "hindsight":  # in an exam, its goal is a blank screen
        pixels = op("Concat", pixels, np.full((1, 1, _HEIGHT, _WIDTH), BLANK, "f"), axis=1)
    grid = op("Reshape", pixels, [-1, _HEIGHT // PATCH, PATCH, _WIDTH // PATCH, PATCH])
    patches = op("Flatten", op("Transpose", grid, perm=[1, 3, 0, 2, 4]), axis=2)
    scaled = op("Sub", np.float32(1), op("Div", patches, np.float32(127.5)))
    dense = layer(op("Flatten", op("Relu", layer(scaled, "patch")), axis=0), "dense")
    features = op(
        "Relu", op("LayerNormalization", dense, weights["norm.weight"], weights["norm.bias"])
    )
    others = [_other_sight(draft, name) for name in sorted(setup.sees) if name != "pixels"]
    shape = 1, settings["memory"]
    state = draft.add_input("memory", np.float32, shape)
    seen, kept = gates(op("Concat", features, *others, axis=1), "_ih"), gates(state, "_hh")
    reset, update = (op("Sigmoid", op("Add", seen[index], kept[index])) for index in (0, 1))
    new = op("Tanh", op("Add", seen[2], op("Mul", reset, kept[2])))
    after = op("Add", new, op("Mul", update, op("Sub", state, new)), output="next_memory")
    logits = layer(op("Concat", after, features, axis=1), "policy")
    scores = op("Div", logits, np.float32(settings["temperature"]), output="scores")
    draft.scores = [draft.add_output(scores, np.float32, (1, ACTIONS))]
    draft.memory[state] = draft.add_output(after, np.float32, shape)
    return draft


def _evolved(weights: Weights, hidden: int) -> Draft:
    draft = Draft()
    op = draft.op
    screen = op("Slice", _sight(draft, "pixels"), [_FRAMES - 1], [_FRAMES], [1])
    tiles = op("Floor", op("AveragePool", screen, kernel_shape=[TILE] * 2, strides=[TILE] * 2))
    brightness = op("Sub", op("Div", op("Flatten", tiles), np.float32(127.5)), np.float32(1))
    state = draft.add_input("memory", np.float32, (1, hidden))
    draft.last_action = draft.add_input("last_action", np.int64, (1,))
    drive = op(
        "Sum",
        op("MatMul", brightness, weights["screen"].T),
        op("MatMul", state, weights["memory"].T),
        op("Gather", weights["button"].T, draft.last_action),
        weights["bias"],
    )
    after = op("Tanh", drive, output="next_memory")
    scores = op("Gemm", after, weights["scores"], weights["score_bias"], transB=1, output="scores")
    draft.scores = [draft.add_output(scores, np.float32, (1, ACTIONS))]
    draft.memory[state] = draft.add_output(after, np.float32, (1, hidden))
    return draft


def _sight(draft: Draft, name: str) -> str:
    """As floats, in a batch of one."""
    draft.observations[name] = draft.add_input(name, DTYPES[name], (1, *SHAPES[name]))
    return draft.cast(name, np.float32)


def _other_sight(draft: Draft, name: str) -> str:
    values = _sight(draft, name)
    if name == "recent_actions":
        values = draft.op("Gather", np.eye(ACTIONS, dtype=np.float32), name)
    elif DTYPES[name] == "uint8":
        values = draft.op("Div", values, np.float32(255))
    return draft.op("Flatten", values)
