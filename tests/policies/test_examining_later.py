"""A network that is examined later sees what it saw in training."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import DelayObservation, NormalizeObservation

import audit
from audit.exams.run_record import read_record
from audit.policies.actors import PolicyError
from audit.policies.files import PolicyFile
from audit.record.folder import RunFolder

DECLARATION = {
    "name": "later",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "budget": {"actions": 1000},
    "exams": {"attempts": 1},
}


def wrapped(run):
    return NormalizeObservation(DelayObservation(run.record(gymnasium.make("CartPole-v1")), 1))


def train(run, model):
    env = wrapped(run)
    run.track(model=model)
    env.reset()
    while not any(env.step(0)[2:4]):
        model.weight.data += 0.1
    return env


@pytest.mark.parametrize("tracks_first", [False, True])
def test_its_wrappers_statistics_come_from_the_checkpoint(tmp_path, tracks_first):
    model = torch.nn.Linear(4, 2)
    with pytest.warns(match="not examined"), audit.start(DECLARATION, runs=tmp_path) as run:
        statistics = train(run, model).obs_rms
    with audit.start(DECLARATION, runs=tmp_path) as run:
        if tracks_first:
            run.track(model=model)
        env = wrapped(run)
        if not tracks_first:
            run.track(model=model)
        run.finish(audit.Network(model, env=env))
    folder = RunFolder(run.path)
    file = PolicyFile(
        folder.policy_file(read_record(folder).final.policy_files["policy"]).read_bytes()
    )
    assert [each["name"] for each in file.description["wrappers"]] == ["DelayObservation"]
    seen = np.float32(-statistics.mean / np.sqrt(statistics.var + 1e-8))
    assert file(0).scores(np.zeros(4)) == pytest.approx(
        model(torch.tensor(seen)).tolist(), abs=1e-4
    )


def crash(run, model):
    train(run, model)
    run.checkpoint()
    raise ZeroDivisionError


def examine(runs, model, make):
    with audit.start(DECLARATION, runs=runs) as run:
        run.track(model=model)
        run.finish(audit.Network(model, env=make(run)))


def test_without_them_it_is_refused_and_the_run_stays_open(tmp_path):
    model = torch.nn.Linear(4, 2)
    with pytest.raises(ZeroDivisionError), audit.start(DECLARATION, runs=tmp_path) as run:
        crash(run, model)
    with pytest.raises(PolicyError, match="are not known"):
        examine(tmp_path, model, lambda run: None)
    with pytest.raises(PolicyError, match="are not known"):
        examine(tmp_path, model, lambda run: NormalizeObservation(gymnasium.make("CartPole-v1")))
    assert read_record(RunFolder(run.path)).final is None
