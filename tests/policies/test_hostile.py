"""A graph from a stranger is input. Each of these is tried in the capped worker."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from audit.policies.actors import PolicyError
from audit.policies.files import PolicyFile
from tests.policies.making import file_of, linear, played

SOUND = linear([0.05, 0.2, 3, 1])
FIRST_TWO = "at = Constant <value_ints = [0, 1]> ()  two = Gather <axis = 1> (x, at)"


def edited(change):
    model = onnx.load_from_string(SOUND)
    change(model)
    return model.SerializeToString()


def described(**changes):
    def change(model):
        (entry,) = model.metadata_props
        entry.value = json.dumps(json.loads(entry.value) | changes)

    return edited(change)


def external(model):
    (weights,) = model.graph.initializer
    weights.ClearField("float_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights.bin")


def loop(count):
    return file_of(f"""{FIRST_TWO} yes = Constant <value = bool {{1}}> ()
        count = Constant <value = int64 {{{count or 0}}}> ()
        y = Loop({"count" if count else '""'}, yes, two) <body = b (int64 i, bool c, float[1, 2] v)
            => (bool d, float[1, 2] w) {{ d = Identity(c)  w = Neg(v) }}>""")


def filled(side, work):
    """It computes with a square of numbers that depend on the observation."""
    return file_of(f"""{FIRST_TWO} shape = Constant <value_ints = [{side}, {side}]> ()
        one = ReduceSum <keepdims = 0> (x)  m = Expand(one, shape)  {work}
        all = ReduceSum <keepdims = 0> (n)  y = Add(two, all)""")


SLOW = "a = MatMul(m, m)  b = MatMul(a, a)  c = MatMul(b, b)  n = MatMul(c, c)"
STACK = {"name": "FrameStackObservation", "arguments": {"stack_size": 64}}
HOSTILE = {
    "external data": edited(external),
    "custom operator mine.Evil": file_of("y = mine.Evil(x)"),
    "No Op registered for Evil": file_of("y = Evil(x)"),
    "draws random numbers": file_of(f"{FIRST_TWO} y = RandomNormalLike(two)"),
    "unbounded loop: one": loop(None),
    "unbounded loop": loop(10**15),
    "is huge": edited(lambda model: model.graph.initializer[0].dims.append(10**12)),
    "inputs are huge": edited(
        lambda model: model.graph.input[0].type.tensor_type.shape.dim.add(dim_value=10**12)
    ),
    "more memory": filled(40_000, "n = Neg(m)"),
    "too long to act": filled(7_000, SLOW),
    "damaged": SOUND[: len(SOUND) // 2],
    "no valid ONNX": b"",
    "does not say how": edited(lambda model: model.ClearField("metadata_props")),
    "wrappers.*name": described(wrappers=[{"name": "os.system", "arguments": {}}]),
    "stack_size": described(wrappers=[STACK | {"arguments": {"stack_size": 10**9}}]),
    "gives more than": described(wrappers=[STACK] * 16),
    "not those that it describes": described(observations={"other": None}),
    "not finite": file_of(f"{FIRST_TWO} zero = Sub(two, two)  y = Div(zero, zero)"),
}


@pytest.mark.parametrize("message", HOSTILE)
def test_it_is_refused_with_the_cause(message, capfd):
    with pytest.raises(PolicyError, match=message):
        played(PolicyFile(HOSTILE[message], capped=True), "CartPole-v1")
    assert capfd.readouterr().err == ""


def test_a_short_loop_and_a_sound_file_play():
    assert len(played(PolicyFile(loop(3), capped=True), "CartPole-v1")) > 5
    assert len(played(PolicyFile(SOUND, capped=True), "CartPole-v1")) == 60


def test_any_damage_is_a_refusal_or_another_policy():
    generator, refused = random.Random(1), 0
    for _ in range(400):
        data = bytearray(SOUND)
        data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            PolicyFile(bytes(data))(0)(np.ones(4))
        except PolicyError:
            refused += 1
    assert 200 < refused < 400


@pytest.mark.parametrize("capped", [False, True])
def test_telemetry_is_off_before_onnxruntime_is_imported(capped, tmp_path):
    """Every interpreter notes the variable at the moment of that import."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def note(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        with open('seen', 'a') as file:\n"
        "            print(os.environ.get('ORT_DISABLE_TELEMETRY'), file=file)\n"
        "        os.environ['ORT_DISABLE_TELEMETRY'] = '1'\n"
        "sys.addaudithook(note)\n"
    )
    (tmp_path / "policy.onnx").write_bytes(SOUND)
    program = (
        "from audit.policies.files import PolicyFile\n"
        f"PolicyFile(open('policy.onnx', 'rb').read(), capped={capped})"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "seen").read_text() == "1\n"
