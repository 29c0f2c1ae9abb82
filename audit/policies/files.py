"""Playing a policy file: an ONNX graph, whose metadata says all else that it needs to act."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from audit.base.hashing import sha256
from audit.policies.actors import View
from audit.policies.graphs import CappedGraph, Graph, GraphError
from audit.policies.sampling import Floats, head_of

_NEAR_TIES, _STEPS_PER_NEAR_TIE = 5, 200
"""How often rounding may decide an action. A graph that always ties would excuse any script."""


class PolicyFile:
    """A policy like any other: given a seed, it makes an actor.

    Args:
        data: The file. `GraphError` is raised if it is no policy file.
        capped: Whether to evaluate it in a worker, as one that was made elsewhere must be.
        evaluator: `onnxruntime`, or `reference` for ONNX's own in NumPy.
    """

    def __init__(self, data: bytes, capped: bool = False, evaluator: str = "onnxruntime") -> None:
        self.data, self.sha256 = data, sha256(data)
        self.graph = (CappedGraph if capped else Graph)(data, evaluator)
        self.description = self.graph.layout.description
        self.head = head_of(self.description)
        self.steps = 0
        """Of re-examination."""
        self.near_ties: dict[bytes, Any] = {}
        """The recorded actions that re-examination put down to rounding, by scores and noise."""

    def __call__(self, seed: int) -> "FileActor":
        """The actor takes the observations that the file's wrappers give."""
        return FileActor(self, seed)

    def play(self, seed: int, view: View) -> None:
        """Plays through the file's wrappers, until the view raises."""
        episode, recorded = view.episode, view.recorded
        actor = FileActor(self, seed, recorded and (lambda: episode.action(recorded())))
        if self.description["wrappers"]:
            from audit.policies.wrappers import play_wrapped  # Gymnasium is slow to import

            play_wrapped(self.description["wrappers"], view, seed, actor, actor.forget)
        while True:
            view.play(view.move(actor(view.observe())))

    def settle(self, scores: Floats, noise: Floats | None, own: Any, recorded: Any) -> Any:
        """The recorded action if another processor may have chosen it, and else its own."""
        self.steps += 1
        same = own == recorded if type(own) is int else np.array_equal(own, recorded)
        if same and not self.near_ties:
            return own
        key = scores.tobytes() + (b"" if noise is None else noise.tobytes())
        spare = len(self.near_ties) < _NEAR_TIES + self.steps // _STEPS_PER_NEAR_TIE
        if not same and spare and self.head.nearly_chooses(scores, noise, recorded):
            self.near_ties.setdefault(key, recorded)  # any processor chooses alike each time
        return self.near_ties.get(key, own)


class FileActor:
    def __init__(
        self, file: PolicyFile, seed: int, recorded: Callable[[], Any] | None = None
    ) -> None:
        self._file, self._recorded = file, recorded
        self._generator = np.random.default_rng(seed) if file.description["sample"] else None
        self._inputs = inputs = file.graph.layout.inputs
        observations = file.description["observations"].items()
        self._reads = [(key, inputs[name][0]) for name, key in observations]
        self._last_action = file.description["last_action"]
        self._memory: list[bytes]
        self._last: list[bytes]
        self.forget()

    def __call__(self, observation: Any) -> Any:
        file, scores = self._file, self.scores(observation)
        noise = None if self._generator is None else file.head.draw(self._generator)
        action = file.head.choose(scores, noise)
        if self._recorded:
            action = file.settle(scores, noise, action, self._recorded())
        if self._last_action:
            self._last = [np.asarray(action, self._inputs[self._last_action][0]).tobytes()]
        return action

    def scores(self, observation: Any) -> Floats:
        """Takes one step of the graph."""
        try:
            seen = [
                np.asarray(observation if key is None else observation[key], dtype).tobytes()
                for key, dtype in self._reads
            ]
        except (LookupError, TypeError, ValueError) as error:
            message = f"it cannot read the observation: {type(error).__name__}: {error!s:.100}"
            raise GraphError(message, "it is for another environment or wrappers") from None
        data, *self._memory = self._file.graph.run([*seen, *self._last, *self._memory])
        scores, size = np.frombuffer(data), self._file.head.size
        if len(scores) != size:
            raise GraphError(f"it gives {len(scores):,} scores, where its actions need {size:,}")
        return scores

    def forget(self) -> None:
        """Sets the memory and the last action to zeros."""

        def zeros(name: str) -> bytes:
            dtype, shape = self._inputs[name]
            return bytes(np.dtype(dtype).itemsize * prod(shape))

        self._memory = list(map(zeros, self._file.description["memory"]))
        self._last = [zeros(self._last_action)] if self._last_action else []
