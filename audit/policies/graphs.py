"""The ONNX graph of a policy file: what it may hold, and evaluating it one step at a time.

A graph from a stranger is input. `CappedGraph` reads and evaluates it in a worker, which is held to
a limit of memory and of processor time. docs/reference/limits.md has the figures.
"""

import json
import os
import resource
import signal
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from math import prod
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto

from audit.base.errors import WorkerError
from audit.base.schema import first_violation
from audit.base.workers import Worker
from audit.policies.actors import MAX_FILE_BYTES, PolicyError

DESCRIPTION = "playaudit"
"""The key of the model's metadata that says how to play it. schemas/policy-file.schema.json."""

_MAX_VALUES = 1 << 24  # in all the inputs of one step, and in its scores
_MAX_TRIPS = 1000
_MAX_DESCRIPTION = 1 << 20
_MEMORY, _MEMORY_PER_BYTE = 2 << 30, 8
_LOAD_SECONDS, _LOAD_BYTES_PER_SECOND, _STEP_SECONDS = 5, 10 << 20, 2

_STANDARD = ("", "ai.onnx", "ai.onnx.ml")
_RANDOM = ("Random", "Bernoulli", "Multinomial")


class GraphError(PolicyError):
    """A graph cannot be a policy file. The message begins with "its" or "it"."""


class Layout(NamedTuple):
    description: dict[str, Any]
    inputs: dict[str, tuple[str, tuple[int, ...]]]
    """The type and shape of each: the observations, the last action, and then the memory."""


def parts_of(message: Any) -> Iterator[Any]:
    """A part of a model and every part inside it, in subgraphs too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from parts_of(each)


def read_model(data: bytes) -> ModelProto:
    """Raises `GraphError` unless it is one whole model, with standard operators and an end."""
    if len(data) > MAX_FILE_BYTES:
        raise GraphError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    try:
        model: ModelProto = ModelProto.FromString(data)
    except Exception:  # protobuf's own error
        raise GraphError("it is no ONNX file, or a damaged one", "export it again") from None
    if model.functions:
        hint = "inline them with onnx.inliner.inline_local_functions"
        raise GraphError("it defines custom operators of its own", hint)
    with _blaming_the_graph("it is no valid ONNX model"):
        for part in parts_of(model):
            if isinstance(part, TensorProto):
                _check_tensor(part, len(data))
            elif isinstance(part, NodeProto):
                _check_node(part, model)
            elif isinstance(part, onnx.SparseTensorProto):
                raise GraphError("it has a sparse tensor", "store it as a dense one")
        onnx.checker.check_model(model)
    return model


class Graph:
    """Values go in and out as bytes, which cross to a worker at little cost."""

    def __init__(self, data: bytes, evaluator: str = "onnxruntime") -> None:
        model = read_model(data)
        self.layout = _layout(model)
        description = self.layout.description
        self._outputs = [*description["scores"], *description["memory"].values()]
        self._scores = len(description["scores"])
        self._memory = [self.layout.inputs[name] for name in description["memory"]]
        with _blaming_the_graph("it cannot be loaded"):
            library = _library(evaluator)
            if evaluator == "reference":
                self._run: _Run = library.ReferenceEvaluator(model).run
            else:
                self._run = _session(library, data)

    def run(self, inputs: Sequence[bytes]) -> list[bytes]:
        """From the layout's inputs to all the scores, as one array of float64, and the memory."""
        feeds = {}
        for (name, (dtype, shape)), data in zip(self.layout.inputs.items(), inputs, strict=True):
            values = np.frombuffer(data, dtype)
            if values.size != prod(shape):
                message = f"its input {name} has the shape {shape}, and is given {values.size:,}"
                raise GraphError(f"{message} values", "it is for another environment or wrappers")
            feeds[name] = values.reshape(shape)
        try:
            outputs = self._run(self._outputs, feeds)
            scores, memory = outputs[: self._scores], outputs[self._scores :]
            if sum(each.size for each in scores) > _MAX_VALUES:
                raise ValueError(f"it gives more than {_MAX_VALUES:,} scores")
            results = [b"".join([each.astype(np.float64).tobytes() for each in scores])]
            for values, (dtype, shape) in zip(memory, self._memory, strict=True):
                results.append(values.reshape(shape).astype(dtype, copy=False).tobytes())
        except Exception as error:
            raise _fault("it cannot be evaluated", error) from None
        return results


class CappedGraph:
    """A `Graph` in a worker, which ends when this object does."""

    def __init__(self, data: bytes, evaluator: str = "onnxruntime") -> None:
        self._worker = Worker(_CappedWorker)
        weakref.finalize(self, self._worker.close)
        self.layout: Layout = self._ask("load", data, evaluator)

    def run(self, inputs: Sequence[bytes]) -> list[bytes]:
        results: list[bytes] = self._ask("run", inputs)
        return results

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            self._worker.ask(method, *arguments)
            return self._worker.answer()
        except WorkerError as error:
            if signal.SIGPROF.name not in error.message:
                raise GraphError(f"it brought its evaluator down: {error.message}") from None
            doing = "load" if method == "load" else f"act, over {_STEP_SECONDS} s for one step"
            raise GraphError(f"it takes too long to {doing}") from None


class _CappedWorker:
    """The timer's signal ends the process, even inside an operator."""

    def load(self, data: bytes, evaluator: str) -> Layout:
        _library(evaluator)  # its import is not the graph's doing
        limit = _MEMORY + _MEMORY_PER_BYTE * len(data)
        with suppress(ValueError):  # the limit is lower already, or macOS has none
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        signal.setitimer(signal.ITIMER_PROF, _LOAD_SECONDS + len(data) / _LOAD_BYTES_PER_SECOND)
        self._graph = Graph(data, evaluator)
        return self._graph.layout

    def run(self, inputs: Sequence[bytes]) -> list[bytes]:
        signal.setitimer(signal.ITIMER_PROF, _STEP_SECONDS)
        return self._graph.run(inputs)


def input_types(model: ModelProto) -> dict[str, tuple[np.dtype[Any], list[int]]]:
    """The type and shape of each input that has no stored value. A size that may vary is 0."""
    stored = {each.name for each in model.graph.initializer}
    types = {}
    for each in model.graph.input:
        tensor = each.type.tensor_type
        if each.name not in stored:
            with _blaming_the_graph(f"its input {each.name} is no tensor"):
                dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
            types[each.name] = dtype, [size.dim_value for size in tensor.shape.dim]
    return types


def _layout(model: ModelProto) -> Layout:
    text = next((each.value for each in model.metadata_props if each.key == DESCRIPTION), "")
    with _blaming_the_graph("it does not say how it is played"):
        description = json.loads(text[:_MAX_DESCRIPTION])
        if violation := first_violation(description, "policy-file"):
            raise ValueError(violation)
    types, last_action = input_types(model), description["last_action"]
    names = [*description["observations"], *filter(None, [last_action]), *description["memory"]]
    if len(names) != len(types) or types.keys() != {*names}:
        raise GraphError("its inputs are not those that it describes")
    if any(
        dtype.kind not in "biuf" or min(shape, default=1) < 1 for dtype, shape in types.values()
    ):
        raise GraphError("its inputs are not numbers in fixed shapes")
    if sum(prod(shape) for _, shape in types.values()) > _MAX_VALUES:
        raise GraphError(f"its inputs are huge: more than {_MAX_VALUES:,} values")
    inputs = {name: (types[name][0].name, tuple(types[name][1])) for name in names}
    return Layout(description, inputs)


def _check_tensor(tensor: TensorProto, file_size: int) -> None:
    if tensor.data_location == TensorProto.EXTERNAL or tensor.external_data:
        raise GraphError(
            "it keeps weights in another file, as external data",
            "save it as one file: torch.onnx.export(..., external_data=False), or "
            "onnx.save(onnx.load(PATH), PATH)",
        )
    if prod(tensor.dims[:64]) > 4 * file_size:  # no type has fewer than two bits
        raise GraphError(f"its tensor {tensor.name!s:.60} is huge, and the file cannot hold it")


def _check_node(node: NodeProto, model: ModelProto) -> None:
    if node.domain not in _STANDARD:
        message = f"it has the custom operator {node.domain!s:.60}.{node.op_type!s:.60}"
        raise GraphError(message, "export it with ONNX's standard operators alone")
    if node.op_type.startswith(_RANDOM):
        hint = "give logits, or a mean and a standard deviation: the examiner draws the samples"
        raise GraphError(f"it draws random numbers, with {node.op_type!s:.60}", hint)
    if node.op_type == "Loop":
        stored = {each.name: each for each in model.graph.initializer}
        stored |= {
            each.output[0]: each.attribute[0].t
            for each in model.graph.node
            if each.op_type == "Constant" and each.output and each.attribute
        }
        with suppress(LookupError, TypeError, ValueError):
            count = stored[node.input[0]]
            _check_tensor(count, 1)
            if onnx.numpy_helper.to_array(count).item() <= _MAX_TRIPS:
                return
        message = f"it has an unbounded loop: one without a stored count of at most {_MAX_TRIPS:,}"
        raise GraphError(message, "export one step, with its memory as inputs and outputs")


_Run = Callable[[list[str], dict[str, Any]], Any]


def _library(evaluator: str) -> Any:
    if evaluator == "reference":
        from onnx import reference

        return reference
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import, and is on without this
    import onnxruntime

    return onnxruntime


def _session(onnxruntime: Any, data: bytes) -> _Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
    session.disable_fallback()
    run: _Run = session.run
    return run


@contextmanager
def _blaming_the_graph(what: str) -> Iterator[None]:
    try:
        yield
    except GraphError:
        raise
    except Exception as error:  # onnx and onnxruntime each have many of their own
        raise _fault(what, error) from None


def _fault(what: str, error: Exception) -> GraphError:
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError) or "bad_alloc" in text or "Failed to allocate" in text:
        return GraphError("it needs more memory than a policy file may have")
    return GraphError(f"{what}: {text:.300}")
