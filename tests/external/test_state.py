"""Whatever `track` accepts comes back as it was, and the rest is refused there."""

import enum
import io
import random
import threading
import tracemalloc
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from torch import nn
from torch.optim import lr_scheduler

import audit
from audit.base.hashing import sha256
from audit.runner.external.state.encoding import Encoder
from audit.runner.external.state.files import StateFile, read_state_file
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import Restorer
from tests.external.scripts import DECLARATION

Transition = namedtuple("Transition", "state action")


class Phase(enum.Enum):
    WARM, MAIN = 1, 2


@dataclass
class Statistics:
    count: int = 0
    mean: np.ndarray = field(default_factory=lambda: np.zeros(2))
    phase: Phase = Phase.WARM


class Slotted:
    __slots__ = ("total",)


def described(value):
    """Its types and values, at every depth."""
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, torch.Tensor):
        return type(value), value.dtype, value.requires_grad, value.stride(), str(value.tolist())
    if isinstance(value, dict):
        return type(value), [(described(k), described(v)) for k, v in value.items()]
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, value))
    if isinstance(value, list | tuple | deque):
        return type(value), getattr(value, "maxlen", None), list(map(described, value))
    if isinstance(value, Statistics | SimpleNamespace):
        return type(value), described(vars(value))
    return type(value), repr(value)


@contextmanager
def tracking(**things):
    """Tracks them, and leaves the run to be resumed from a checkpoint at the block's end."""
    with suppress(KeyboardInterrupt), audit.start(DECLARATION) as run:
        run.track(**{"model": None} | things)
        yield run
        run.checkpoint()
        raise KeyboardInterrupt


KEYS = st.integers() | st.text(max_size=3) | st.tuples(st.integers(), st.booleans())
LEAVES = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary()),
    *(st.complex_numbers(), st.sampled_from(Phase), st.sets(KEYS), st.frozensets(KEYS)),
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    arrays.from_dtype(np.dtype("float16")),
    arrays.arrays(np.float32, (2, 3)).map(lambda array: torch.tensor(array).T),
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.builds(Transition, inner, inner),
        st.builds(deque, st.lists(inner, max_size=3), st.none() | st.integers(1, 4)),
        st.dictionaries(KEYS, inner, max_size=3),
        st.dictionaries(KEYS, inner, max_size=3).map(OrderedDict),
        st.builds(SimpleNamespace, held=inner),
    ),
    max_leaves=8,
)


@given(VALUES, st.booleans())
@settings(max_examples=300)
def test_any_value_comes_back_through_its_file(tmp_path_factory, value, is_long):
    parts, held = {}, [value] + [0] * 1000 * is_long

    def add_part(data):
        parts[sha256(bytes(data))] = bytes(data)
        return sha256(bytes(data))

    encoder = Encoder(Known(), add_part, named_arrays=True)
    path = tmp_path_factory.getbasetemp() / "state.safetensors"
    path.write_bytes(b"".join(StateFile(encoder.encode(held, "x"), encoder.arrays).pieces()))
    file = read_state_file(path)
    assert described(Restorer(Known(), file.arrays, parts.get).restore(file.tree, [], "x")) == (
        described(held)
    )


def test_a_file_has_the_bytes_that_safetensors_would_write():
    held = {"b": np.ones(3, np.uint8), "é": np.zeros((2, 0)), "a": np.arange(4, dtype=np.int32)}
    encoder = Encoder(Known(), named_arrays=True)
    ours = b"".join(StateFile(encoder.encode(held, "x"), encoder.arrays).pieces())
    tree = '{"dict":[["b",{"new":{"array":"b"}}]]}'
    assert safetensors.numpy.load(ours).keys() == held.keys()
    file = StateFile({"dict": [["b", {"new": {"array": "b"}}]]}, encoder.arrays)
    assert b"".join(file.pieces()) == safetensors.numpy.save(held, {"tree": tree})


def test_nested_things_come_back_in_place_with_their_types():
    def make():
        weights = [np.zeros(2), torch.zeros(1, requires_grad=True)]
        return {
            "model": weights,
            "table": defaultdict(lambda: defaultdict(float)),
            "recent": [deque(maxlen=3)],
            "buffer": deque(),
            "statistics": Statistics(),
            "slotted": Slotted(),
            "visits": Counter(),
        }

    with tracking(**(old := make())):
        old["model"][0] += 1
        old["table"][1][2] += 3
        old["recent"][0].extend(range(5))
        old["buffer"].extend(Transition(np.float32([n]), n) for n in range(1500))
        old["statistics"].count, old["statistics"].phase = 4, Phase.MAIN
        old["statistics"].mean += 2
        old["slotted"].total = 5
        old["visits"][1, 2] += 1
    new = make()
    inner = *new["model"], new["recent"][0], new["statistics"].mean
    with tracking(**new):
        pass
    assert new.pop("slotted").total == old.pop("slotted").total
    assert described(new) == described(old)
    now = *new["model"], new["recent"][0], new["statistics"].mean
    assert list(map(id, inner)) == list(map(id, now))
    assert (new["table"][1][9], new["table"][8][9]) == (0, 0)


def sgd():
    return torch.optim.SGD(nn.Linear(2, 2).parameters(), 0.1, momentum=0.9)


def stepped(scheduler):
    scheduler.optimizer.step()
    scheduler.step()
    return scheduler.get_last_lr()


def sequential():
    optimizer = sgd()
    parts = [lr_scheduler.LinearLR(optimizer), lr_scheduler.CosineAnnealingLR(optimizer, 5)]
    return lr_scheduler.SequentialLR(optimizer, parts, [2])


def running_mean(statistics):
    statistics.update(np.arange(8.0).reshape(2, 4))
    return statistics.count, statistics.var.tolist()


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: lr_scheduler.MultiStepLR(sgd(), [1, 3]), stepped),
        (lambda: lr_scheduler.OneCycleLR(sgd(), 1, 10), stepped),
        (lambda: lr_scheduler.CyclicLR(sgd(), 0.1, 1), stepped),
        (lambda: lr_scheduler.LambdaLR(sgd(), lambda n: 1 / (n + 1)), stepped),
        (sequential, stepped),
        (lambda: nn.utils.spectral_norm(nn.Linear(2, 2)), lambda m: m(torch.ones(2)).tolist()),
        (lambda: nn.Linear(2, 2).bfloat16(), lambda module: module.weight.tolist()),
        (lambda: torch.rand(2, dtype=torch.complex128), lambda tensor: tensor.add_(1).tolist()),
        (torch.Generator, lambda each: torch.rand(1, generator=each).item()),
        (np.random.RandomState, lambda each: each.normal()),
        (lambda: np.random.Generator(np.random.Philox()), lambda each: each.random()),
        (random.Random, lambda each: each.gauss()),
        (lambda: gymnasium.wrappers.utils.RunningMeanStd(shape=(4,)), running_mean),
    ],
)
def test_it_goes_on_as_it_would_have(make, use):
    def things(thing):
        return {"thing": thing, "optimizer": getattr(thing, "optimizer", {})}

    with tracking(model=np.zeros(1), **things(old := make())):
        use(old)
    expected = [use(old) for _ in range(3)]
    with tracking(model=np.zeros(1), **things(new := make())):
        assert [use(new) for _ in range(3)] == expected


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        ({"log": [io.StringIO()]}, r"thing.log.0, which is a StringIO"),
        (SimpleNamespace(lock=threading.Lock()), "thing.lock"),
        ({"items": iter([1])}, "list_iterator"),
        ({"a": torch.eye(2).to_sparse()}, "no dense tensor"),
        (nn.LazyLinear(2), "not initialised"),
        (gymnasium.make("CartPole-v1"), "not recorded"),
    ],
)
def test_the_rest_is_refused_at_once_and_never_sent_to_a_dict(thing, message):
    with pytest.raises(audit.AuditError, match=message) as refusal, tracking(thing=thing):
        pass
    assert "in a dict" not in refusal.value.hint


@pytest.mark.parametrize("value", [3, 0.5, "text", (1, 2), np.float32(1), Phase.MAIN, Path("a")])
def test_the_hint_for_a_value_works(value):
    with pytest.raises(audit.AuditError, match="in place") as refusal, tracking(epoch=value):
        pass
    assert refusal.value.hint == "keep it in a dict: track(extra={'epoch': ...})"
    with tracking(extra={"epoch": value}):
        pass
    with tracking(extra=(extra := {})):
        assert described(extra) == described({"epoch": value})


def test_the_hints_for_a_lazy_module_an_environment_and_a_file_work():
    class Log:
        def __init__(self):
            self.file, self.lines = io.StringIO(), 0

        def state_dict(self):
            return {"lines": self.lines}

        def load_state_dict(self, state):
            self.lines = state["lines"]

    (lazy := nn.LazyLinear(2))(torch.ones(3))
    for lines in (0, 1):
        with suppress(KeyboardInterrupt), audit.start(DECLARATION) as run:
            env = run.record(gymnasium.make("CartPole-v1"))
            run.track(model=lazy, env=env, log=(log := Log()))
            assert log.lines == lines
            log.lines += 1
            run.checkpoint()
            raise KeyboardInterrupt


def test_the_networks_of_an_agents_own_object_are_the_model():
    def agent():
        network = nn.Linear(2, 2)
        return SimpleNamespace(net=network, optimizer=torch.optim.Adam(network.parameters()), n=0)

    with tracking(model=(old := agent())) as run:
        old.n = 7
    assert not run.claims["activity"]
    with tracking(model=(new := agent())) as run:
        assert (new.n, new.net.weight.tolist()) == (7, old.net.weight.tolist())
        new.net(torch.ones(2)).sum().backward()
        new.optimizer.step()
    assert run.claims["activity"]


def test_a_model_of_another_shape_is_named():
    with tracking(model=nn.Linear(2, 2)):
        pass
    with pytest.raises(audit.AuditError, match="size mismatch"), tracking(model=nn.Linear(2, 3)):
        pass


def test_a_checkpoint_copies_none_of_a_large_model():
    model = {str(n): np.ones(10 << 20, np.uint8) for n in range(5)}
    with audit.start(DECLARATION) as run:
        tracemalloc.start()
        run.track(model=model)
        run.checkpoint()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 10 << 20


@pytest.mark.parametrize("kind", ["array", "queue"])
def test_a_buffer_costs_the_disk_only_what_was_added(kind):
    draws = np.random.default_rng(0)
    buffer = deque(maxlen=30_000) if kind == "queue" else draws.random((30_000, 100))
    with tracking(buffer=buffer) as run:
        if kind == "queue":
            buffer.extend(draws.random((30_000, 100)))
        for turn in range(3):
            if kind == "queue":
                buffer.extend(draws.random((100, 100)))
            else:
                buffer[100 * turn :][:100] = draws.random((100, 100))
            run.checkpoint()
    files = [each.stat() for each in run.path.glob("checkpoints/*/parts/*")]
    on_disk = sum({each.st_ino: each.st_size for each in files}.values())
    assert on_disk < 0.5 * sum(each.st_size for each in files)
