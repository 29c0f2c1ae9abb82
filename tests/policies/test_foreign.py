"""ONNX files as other frameworks write them."""

import gymnasium
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import audit
from audit.exams.run_record import read_record
from audit.policies.actors import PolicyError
from audit.policies.foreign import load_first_weights
from audit.record.folder import RunFolder
from tests.policies.making import exported, model_of

BALANCING = np.float32([[0, 0, 0, 0], [0.05, 0.2, 3, 1]])
DECLARATION = {
    "name": "foreign",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": 60}},
    "agent": {"kind": "external"},
    "budget": {"actions": 100},
    "exams": {"attempts": 5},
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(weights, ending="Identity(logits)", output="float[N, 2]", path="policy.onnx"):
    """With a batch of any size, transposed weights, and the author's path in its notes."""
    nodes = f"logits = MatMul(input, kernel) out = {ending}"
    model = model_of(f"model (float[N, 4] input) => ({output} out) {{ {nodes} }}", opset=13)
    model.graph.initializer.append(numpy_helper.from_array(weights.T.copy(), "kernel"))
    model.graph.node[0].doc_string = model.graph.name = "written in a private folder"
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("ending", "output"),
    [
        ("Identity(logits)", "float[N, 2]"),
        ("Softmax(logits)", "float[N, 2]"),
        ("ArgMax <axis = 1, keepdims = 0> (logits)", "int64[N]"),
    ],
)
def test_the_logits_are_found_behind_probabilities_and_actions(ending, output):
    file = exported(audit.Network(save(BALANCING, ending, output)), "CartPole-v1")
    assert file(0).scores(np.ones(4)) == pytest.approx([0, 4.25])
    assert b"private" not in file.data


def test_further_inputs_and_outputs_are_its_memory():
    text = """model (float[N, 4] seen, float[N, 2] total) => (float[N, 2] scores, float[N, 2] after)
        <int64[2] at = {0, 1}> {
            part = Gather <axis = 1> (seen, at)  after = Add(total, part)  scores = Neg(after) }"""
    onnx.save(model_of(text), "policy.onnx")
    actor = exported(audit.Network("policy.onnx"), "CartPole-v1")(0)
    assert [actor.scores(np.arange(4)).tolist() for _ in range(2)] == [[0, -1], [0, -2]]


@pytest.mark.parametrize(
    ("name", "ending", "message"),
    [
        ("Acrobot-v1", ["Identity(logits)"], r"shape \[0, 4\], and the observation has \[6\]"),
        ("CartPole-v1", ["Cast <to = 7> (logits)", "int64[N, 2]"], "chosen already"),
    ],
)
def test_one_that_does_not_fit_is_named(name, ending, message):
    with pytest.raises(PolicyError, match=f"policy.onnx cannot be a policy: .*{message}"):
        exported(audit.Network(save(BALANCING, *ending)), name)


def finish(first, policy):
    weights = first.copy()
    with audit.start(DECLARATION) as run:
        run.record(gymnasium.make("CartPole-v1", max_episode_steps=60))
        run.track(model=weights)
        weights[...] = BALANCING
        run.finish(policy(weights))
    return run


@pytest.mark.parametrize(("first", "learned"), [(0 * BALANCING, True), (0.5 * BALANCING, False)])
def test_its_untrained_self_has_the_first_checkpoints_weights(first, learned):
    run = finish(first, lambda weights: audit.Network(save(weights)))
    assert run.claims["retention"] == learned
    files = read_record(RunFolder(run.path)).final.policy_files
    untrained = onnx.load(RunFolder(run.path).policy_file(files["untrained"]))
    assert np.array_equal(numpy_helper.to_array(untrained.graph.initializer[0]), first.T)


def test_without_the_tracked_weights_it_needs_the_file_from_before_training():
    with pytest.raises(PolicyError, match="no untrained self"):
        finish(0 * BALANCING, lambda weights: audit.Network(save(2 * weights)))
    first = save(0 * BALANCING, path="first.onnx")
    run = finish(0 * BALANCING, lambda weights: audit.Network(save(2 * weights), untrained=first))
    assert run.claims["retention"]


def test_nor_may_some_of_its_weights_stay_trained():
    model = onnx.load(save(2 * BALANCING))
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1, 2]), "bias"))
    now = {"kernel": BALANCING, "bias": np.float32([1, 2])}
    with pytest.raises(PolicyError, match="no untrained self"):
        load_first_weights(model, now, {name: 0 * each for name, each in now.items()})
