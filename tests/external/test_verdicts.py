"""Version 2 of the rules, as a user's own loop meets it on Gymnasium."""

import json
import signal
import subprocess
import sys
from collections import defaultdict, deque
from contextlib import nullcontext

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch

import audit as toolkit
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder, find_runs
from tests.evidence import bundles
from tests.runs import forge, ledger_entries

EXPERT = np.array([0.05, 0.2, 3, 1])
SHORT = {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": 60}}


class Endless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, truncates=None, horizon=None):
        self.truncates, self.horizon = truncates, horizon

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(action), self.steps == self.horizon, self.steps == self.truncates, {}


gymnasium.register("Endless-v0", Endless)


def declared(game=SHORT, **more):
    values = {"name": "own", "question": "Did it learn?", "agent": {"kind": "external"}}
    return values | {"game": game, "budget": {"actions": 50}, "exams": {"attempts": 6}} | more


def linear(weights):
    return lambda seen: int(np.asarray(weights) @ seen > 0)


def play(env, policy, seed=None):
    (seen, _), over = env.reset(seed=seed), False
    while not over:
        seen, _, terminated, truncated, _ = env.step(policy(seen))
        over = terminated or truncated


def train(run, weights, **tracked):
    options = run._driver.recorder.spec.options
    env = run.record(gymnasium.make("CartPole-v1", **options))
    run.track(**tracked or {"model": weights})
    while run.keep_going():
        weights[:] = EXPERT
        play(env, linear(weights))


def learned(seed=1, **more):
    weights = np.zeros(4)
    with toolkit.start(declared(**more), seed) as run:
        train(run, weights)
        run.finish(linear(weights))
    return run


def record_of(run):
    return read_record(RunFolder(run.path))


def test_attempts_are_whole_episodes_that_their_seeds_reproduce(audit):
    run = learned(game={"gymnasium": "CartPole-v1"}, success={"return": 195}, exams={})
    assert (run.claims["retention"], run.claims["discovery"], run.mean_return) == (True, True, 500)
    assert audit("publish", "runs", "--out", "out").code == 0
    attempts, env = pd.read_parquet("out/attempts.parquet"), gymnasium.make("CartPole-v1")
    players = dict.fromkeys(("policy", "chance", "untrained", "rote", "blind"), 100)
    assert attempts.player.value_counts().to_dict() == players
    for row in attempts[attempts.number < 3].to_dict("records"):
        env.reset(seed=row["seed"])
        steps = [env.step(int(word[1:])) for word in row["steps"].split()]
        assert (row["return"], row["length"]) == (sum(step[1] for step in steps), len(steps))
        assert steps[-1][2] or steps[-1][3]
    report = (run.path.parents[2] / "out/report.md").read_text()
    for fact in ("time limit of 500 steps", "80 of 100 episodes with a return of at least 195"):
        assert fact in report
    assert "below the environment's reward threshold of 475" in audit("verify", "out").out


def test_a_sitting_needs_no_rule_and_the_threshold_decides_nothing(audit):
    run = learned()
    (shown,) = audit("show", run.path, "--json").json["runs"]
    assert (shown["claims"]["retention"], shown["mean_return"]) == (True, 60)
    assert "no rule of success" in shown["reasons"]["discovery"]
    assert shown["basis"]["retention"] == "publisher's word"
    assert "reward threshold is 475" in audit("show", run.path).out
    assert audit("report", run.path, "--out", "out").code == 0
    head = (
        (run.path.parents[2] / "out/report.md")
        .read_text()
        .replace("\\", "")
        .split("## What that rests on")[0]
    )
    for fact in ("max_episode_steps=60", "the environment's own", "from one seed", "may be easier"):
        assert fact in head
    verified = audit("verify", run.path, "--replay")
    assert (verified.code, "max_episode_steps=60" in verified.out) == (0, True)


def test_a_stated_rule_must_be_met_too():
    run = learned(success={"return": 61})
    assert run.reasons["retention"] == "below the pass mark: 0 of 12 passed, and 10 must"


def test_a_formula_is_told_why(capsys):
    unused = np.zeros(4)
    with toolkit.start(declared()) as run:
        train(run, unused)
        assert not run.finish(linear(EXPERT))["retention"]
    said = capsys.readouterr().err
    assert "no better than its untrained self: 60.0 against 60.0" in said
    assert "the very same actions" in said


@pytest.mark.parametrize(
    "tracked",
    [
        lambda w: {"q": w, "stats": {"episodes": 0}, "rng": np.random.default_rng()},
        lambda w: {"layers": [w, np.zeros(2)]},
        lambda w: {"pair": (w, np.zeros(2))},
        lambda w: {"agent": {"weights": w, "recent": deque(maxlen=2)}},
        lambda w: {"actor": torch.nn.Linear(1, 1), "head": torch.from_numpy(w)},
    ],
)
def test_a_model_counts_under_any_name_and_is_put_back(tracked):
    weights = np.zeros(4)
    with toolkit.start(declared()) as run:
        train(run, weights, **tracked(weights))
        assert run.finish(linear(weights))["retention"]
    assert np.array_equal(weights, EXPERT)


def test_ready_made_weights_do_not_earn_it_by_exploring_less():
    weights, exploring = EXPERT.copy(), {"epsilon": 1.0}
    with toolkit.start(declared()) as run:
        run.track(model=weights, exploring=exploring)
        weights *= 1.001
        exploring["epsilon"] = 0.0
        greedy = linear(weights)
        run.finish(lambda x: np.random.randint(2) if exploring["epsilon"] else greedy(x))
    assert "no better than its untrained self" in run.reasons["retention"]


def test_counters_beside_a_model_are_no_activity():
    stats = {"episodes": 0}
    with toolkit.start(declared()) as run:
        run.track(q=np.zeros(4), stats=stats)
        stats["episodes"] += 1
        assert not run.finish(linear(EXPERT))["activity"]
    assert "same as the first" in run.reasons["retention"]


def test_a_model_that_its_optimizer_did_not_change_is_still_activity():
    net = torch.nn.Linear(4, 1)
    with toolkit.start(declared()) as run:
        run.track(net=net, optimizer=torch.optim.SGD(net.parameters()))
        net.weight.data += 1
        assert run.finish(linear(EXPERT))["activity"]


@pytest.mark.parametrize(
    "use",
    [
        lambda run: run.track(stats={"step": 0}, rng=np.random.default_rng()),
        lambda run: run.track(optimizer=torch.optim.SGD([torch.zeros(1)])),
        lambda run: run.keep_going(),
    ],
)
def test_a_run_with_no_model_to_tell_is_refused_at_the_start(use):
    with pytest.raises(toolkit.AuditError) as refusal, toolkit.start(declared()) as run:
        use(run)
    assert "track(model=" in refusal.value.hint
    assert record_of(run).status == "failed"


def test_a_table_that_grows_when_it_is_read_has_not_changed():
    table = defaultdict(lambda: np.zeros(2))
    game = {"gymnasium": "Endless-v0", "options": {"horizon": 8}}
    with toolkit.start(declared(game)) as run:
        run.track(q=table)
        row = table[0]
        row[1] = 1
        assert run.finish(lambda seen: int(table[seen].argmax() + table["new"].sum()))["retention"]
    assert (list(table), table[0] is row) == ([0], True)


def test_leaving_the_block_examines_the_policy_that_keep_going_had():
    weights = np.zeros(4)
    with toolkit.start(declared()) as run:
        run.track(model=weights)
        run.keep_going(linear(weights))
        weights[:] = EXPERT
    assert run.claims["retention"]


def examined_later(**changes):
    weights = np.zeros(4)
    with toolkit.start(declared(**changes), if_changed="fork") as run:
        train(run, weights)
        return run.finish(linear(weights))


def test_a_run_that_was_given_no_policy_stays_open(audit):
    with pytest.warns(UserWarning, match="not examined"), toolkit.start(declared()) as run:
        train(run, np.zeros(4))
    assert "no policy was given" in audit("show", run.path).out
    assert audit("exam", run.path, "--final").code == 2
    assert examined_later(question="Edited?")["retention"]
    assert record_of(run).actions == 60
    assert audit("verify", run.path, "--replay-training").code == 0


def late(fault):
    """A policy that goes wrong only in the sitting's third episode."""

    def policy(weights):
        calls = iter(range(10**6))
        return lambda seen: fault(weights) if next(calls) == 150 else linear(weights)(seen)

    return policy


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda w: lambda seen: 1 / 0, "raised ZeroDivisionError"),
        (lambda w: lambda seen: 2, "returned 2, which is no action: it is outside Discrete"),
        (lambda w: lambda seen: 0.7, "returned 0.7"),
        (lambda w: lambda seen: (1, None), "returned"),
        (lambda w: lambda seen: {3: 1}[w[2]], "first checkpoint, raised KeyError"),
        (late(lambda w: 1 / 0), "raised ZeroDivisionError"),
        (late(lambda w: w.fill(1) or 0), "changed model while it played"),
    ],
)
def test_a_faulty_policy_is_named_and_loses_no_training(policy, message, audit):
    weights = np.zeros(4)
    run = toolkit.start(declared())
    train(run, weights)
    with pytest.raises(toolkit.AuditError, match=message) as refusal:
        run.finish(policy(weights))
    assert np.array_equal(weights, EXPERT)
    assert "AUDIT_IF_CHANGED=fork" in refusal.value.__notes__[-1]
    assert examined_later()["retention"]
    assert audit("verify", run.path, "--replay").code == 0


@pytest.mark.parametrize("action", [[2.5], [np.nan], [0.0, 0.0]])
def test_a_continuous_action_outside_the_space_is_refused_before_training(action):
    with toolkit.start(declared({"gymnasium": "Pendulum-v1"})) as run:
        run.track(model=np.zeros(1))
        with pytest.raises(toolkit.AuditError, match="which is no action"):
            run.keep_going(lambda seen: action)
        run.finish(lambda seen: [2.000001])


@pytest.mark.parametrize("name", ["Endless-v0", "CliffWalking-v1"])
def test_an_environment_with_no_time_limit_is_refused_before_there_is_a_run(name, tmp_path):
    with pytest.raises(toolkit.AuditError, match="has no time limit"):
        toolkit.start(declared({"gymnasium": name}))
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    "options", [{"truncates": 7}, {"horizon": 7}, {"max_episode_steps": 7}], ids=str
)
def test_an_environment_may_keep_its_own_limit(options):
    with toolkit.start(declared({"gymnasium": "Endless-v0", "options": options})) as run:
        run.track(model=None)
        run.finish(lambda seen: 1)
    assert run.mean_return == 7


def test_final_seeds_follow_from_training_and_are_the_same_if_it_was(tmp_path):
    def seeds(folder, trained_on):
        weights = np.zeros(4)
        with toolkit.start(declared(), runs=tmp_path / folder) as run:
            run.track(model=weights)
            weights[:] = EXPERT
            env = run.record(gymnasium.make("CartPole-v1", max_episode_steps=60))
            play(env, linear(weights), trained_on)
            run.finish(linear(weights))
        return {attempt.seed for attempt in record_of(run).final.attempts}

    first = seeds("a", 1)
    assert seeds("b", 1) == first
    assert not seeds("c", min(first)) & first


PROGRAM = f"""
import os, sys, gymnasium, numpy as np, audit
weights, calls, unseeded = np.zeros(4), iter(range(10**6)), np.random.default_rng()
def policy(seen):
    if next(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
    return int(weights @ seen + unseeded.normal(0, 0.1) > 0)
with audit.start({declared()}, settings={{"words": len(sys.argv)}}, if_changed="fork") as run:
    run.track(model=weights)
    while run.keep_going():
        weights[:] = {EXPERT.tolist()}
        break
    if len(sys.argv) > 2:
        weights *= 2
    run.finish(policy)
"""


@pytest.mark.parametrize("trains_on", [False, True])
def test_a_killed_final_sitting_is_no_second_try(trains_on, tmp_path, audit):
    def launch(*arguments):
        return subprocess.run([sys.executable, "-c", PROGRAM, *arguments]).returncode

    assert launch("200") == -signal.SIGKILL
    (folder,) = find_runs([tmp_path])
    entries = ledger_entries(folder)
    played = [entry["attempt"] for entry in entries if entry["type"] == "attempt"]
    assert entries[-len(played) - 1]["type"] == "final_started"
    assert len(played) >= 3
    if trains_on:
        assert launch("-1", "on") == 0
        (folder,) = set(find_runs([tmp_path])) - {folder}
    else:
        assert launch("-1") == 0
    final = [attempt.as_json() for attempt in read_record(folder).final.attempts]
    assert (final[: len(played)] == played) != trains_on
    told = "trained on after seeing 1 earlier" if trains_on else "interrupted once"
    assert audit("publish", "runs", "--out", "out").code == 0
    for said in (audit("show", folder.path), audit("verify", "out", "--replay")):
        assert (said.code, told in said.out) == (0, True)
    assert told in (tmp_path / "out/report.md").read_text().split("## What that rests on")[0]


def test_a_final_sitting_cannot_drop_what_was_played(audit):
    folder = RunFolder(learned().path)
    forge(folder, lambda entries: entries.insert(-2, json.loads(json.dumps(entries[-3]))))
    assert "not those that were played" in audit("verify", folder.path).out


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda row: row.update({"return": 1.0}), "has the return"),
        (lambda row: row.update({"return": None}), "has no return"),
        (lambda row: row.update(steps=row["steps"][:-3]), "stops before the episode's end"),
    ],
)
def test_a_weakened_control_is_found(change, fault, audit, tmp_path):
    learned()
    audit("publish", "runs", "--out", "out")
    pick = lambda tables: next(r for r in tables["attempts"] if r["player"] == "chance")  # noqa: E731
    bundles.forge(tmp_path / "out", lambda tables: change(pick(tables)))
    assert fault in audit("verify", "out", "--replay").out


def test_runs_with_no_rule_are_compared_by_return_and_a_missing_seed_has_none(audit):
    for seed in (1, 2):
        with toolkit.start(declared({"gymnasium": "Pendulum-v1"}, seeds=[1, 2, 3]), seed) as run:
            run.track(model=None)
            run.finish(lambda seen: [0.0])
    scores = {row["seed"]: row["score"] for row in audit("compare", "--json").json["seeds"]}
    assert scores[2] == run.mean_return
    assert (scores[3], scores[1] < -500) == (None, True)
    assert audit("compare", "--out", "out").code == 0


@pytest.mark.parametrize("then", ["finish", "checkpoint and loop", "loop", "warm up and loop"])
def test_weights_that_are_loaded_after_track_are_refused_each_time(then):
    def program(load_first):
        model, target = torch.nn.Linear(4, 1, bias=False), torch.nn.Linear(4, 1, bias=False)
        ready = {"weight": torch.tensor(EXPERT[None])}
        with toolkit.start(declared(), settings={"load_first": load_first}) as run:
            env = run.record(gymnasium.make("CartPole-v1", max_episode_steps=60))
            if load_first:
                model.load_state_dict(ready)
            run.track(model=model, target=target, optimizer=torch.optim.SGD(model.parameters()))
            model.load_state_dict(ready)
            target.load_state_dict(model.state_dict())
            if "checkpoint" in then:
                run.checkpoint()
            if "warm up" in then:
                play(env, linear(EXPERT))
            while "loop" in then and run.keep_going():
                play(env, linear(EXPERT))
            run.finish(lambda seen: int(model(torch.from_numpy(seen)) > 0))
        return run

    for _ in range(2):
        with pytest.raises(toolkit.AuditError, match="new weights after track"):
            program(load_first=False)
    assert not program(load_first=True).claims["retention"]


def test_an_unseeded_model_resumes_from_its_first_checkpoint_and_learns_offline():
    def program(crash):
        model = torch.nn.Linear(4, 1)
        untracked = torch.optim.SGD(model.parameters(), 0.1)
        with toolkit.start(declared()) as run:
            run.track(model=model)
            run.checkpoint()
            for _ in range(10 // (not crash)):
                model(torch.ones(4)).square().backward()
                untracked.step()
                untracked.zero_grad()
            return run.resumed, run.finish(linear(EXPERT))["activity"]

    with pytest.raises(ZeroDivisionError):
        program(crash=True)
    assert program(crash=False) == (True, True)


def test_a_long_sitting_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr("audit.runner.external.examining._QUIET_SECONDS", 0)
    learned()
    assert "the final sitting has played 12 attempts so far" in capsys.readouterr().err


class Halved(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation / 2


@pytest.mark.parametrize(
    ("wrapper", "refused"),
    [
        (gymnasium.wrappers.NormalizeObservation, True),
        (Halved, True),
        (gymnasium.wrappers.NormalizeReward, False),
    ],
)
def test_a_function_is_not_examined_without_the_wrappers_that_it_trained_behind(wrapper, refused):
    def start(policy, seed):
        declared = {"name": "wrapped", "question": "Is it?", "game": {"gymnasium": "CartPole-v1"}}
        declared |= {"agent": {"kind": "external"}, "budget": {"actions": 9}}
        with toolkit.start(declared | {"exams": {"attempts": 1}}, seed) as run:
            env = wrapper(run.record(gymnasium.make("CartPole-v1")))
            run.track(model=None)
            return run.keep_going(policy) and env

    assert start(toolkit.Unwrapped(lambda seen: 0), 1)
    with pytest.raises(toolkit.AuditError, match="wrappers") if refused else nullcontext():
        assert start(lambda seen: 0, 2)
