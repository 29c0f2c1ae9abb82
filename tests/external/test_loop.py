"""A user's own loop, on Gymnasium environments and on the practice cartridge."""

import json
import math
import random
import signal
import subprocess
import sys
from collections import deque

import gymnasium
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from gymnasium.vector import AutoresetMode

import audit as toolkit
from audit.base.files import PACKAGE
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.steps import LETTERS
from audit.envs.gymnasium.actions import read_action, write_action
from audit.envs.routes import length
from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.kanto import KantoRedEnv
from audit.record.folder import RunFolder, find_runs
from audit.record.metrics import series_of
from tests.runs import ROUTE, ending, forge, ledger_entries, run_past, until


class Drifting(gymnasium.Env):
    """Reaching 3 succeeds. With `noise` it ignores its seed, so nothing replays."""

    observation_space = gymnasium.spaces.Box(-100, 100, (1,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))
    noise = 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.float32([self.np_random.uniform(-3, 0)])
        return self.place.copy(), {}

    def step(self, action):
        self.place += action + np.float32(Drifting.noise * random.SystemRandom().random())
        arrived = bool(self.place[0] >= 3)
        return self.place.copy(), -1.0, arrived, False, {"arrived": arrived, "x": self.place[0]}


gymnasium.register("Drifting-v0", Drifting, max_episode_steps=12)


def declaration(game="CartPole-v1", **more):
    return {
        "name": "own",
        "question": "Does it hold?",
        "game": "practice" if game == "practice" else {"gymnasium": game},
        "agent": {"kind": "external"},
        "budget": {"actions": 1000},
        "exams": {"attempts": 4, "shorten": 300},
        **more,
    }


def balance(observation):
    return int(observation[2] + 0.5 * observation[3] + 0.05 * observation[1] > 0)


def metrics(run):
    found = {}
    for entry in ledger_entries(RunFolder(run.path)):
        for name, steps, values in series_of(entry) if entry["type"] == "metrics" else ():
            found.setdefault(name, []).extend(zip(steps, values, strict=True))
    return found


def findings(audit, path, *flags):
    return audit("verify", path, "--json", *flags).json["findings"]


def test_the_cartpole_example_resumes_exactly_and_earns_retention(tmp_path, audit):
    def launch(name):
        (tmp_path / name).mkdir(exist_ok=True)
        script = PACKAGE.parent / "examples/cartpole/train.py"
        brief = "budget.actions=30_000", "success.return=50", "exams={attempts: 10, every: 20000}"
        return subprocess.Popen([sys.executable, script, *brief], cwd=tmp_path / name)

    straight = launch("straight")
    for stop, actions in ((signal.SIGKILL, 7_000), (signal.SIGTERM, 14_000)):
        process = launch("broken")
        folder = run_past(tmp_path / "broken", actions)
        process.send_signal(stop)
        process.wait()
        assert folder.summary()["status"] == ("dead" if stop == signal.SIGKILL else "stopped")
    assert "run your script" in audit("resume", folder.path).err
    assert launch("broken").wait() == straight.wait() == 0
    assert ending(folder) == ending(find_runs([tmp_path / "straight"])[0])
    assert folder.summary()["claims"]["retention"]
    assert "./train.py" in read_record(folder).binding["source"]["files"]
    assert audit("publish", folder.path, "--out", "bundle", "--weights").code == 0
    result = audit("verify", "bundle", "--json").json
    assert [each["standing"] for each in result["levels"].values()] == ["passed"] * 4


def test_logging_takes_numpy_and_torch_scalars_nan_and_infinity(audit):
    with toolkit.start(declaration(), seed=1) as run:
        run.log(step=np.int64(3), a=np.float32(0.5), b=torch.ones(1, requires_grad=True).sum())
        run.log({"loss/x": math.inf, "a": np.array([2])}, step=4, c=math.nan, d=True)
        for wrong in ("text", torch.ones(2), None):
            with pytest.raises(toolkit.AuditError, match="'e' is not a number"):
                run.log(d=0, e=wrong)
    found = metrics(run)
    assert math.isnan(found.pop("c")[0][1])
    assert found == {
        "a": [(3, 0.5), (4, 2)],
        "b": [(3, 1)],
        "loss/x": [(4, math.inf)],
        "d": [(4, 1)],
    }
    assert RunFolder(run.path).summary()["status"] == "finished"
    assert audit("publish", run.path, "--out", "bundle").code == 0
    assert len(pd.read_parquet("bundle/metrics.parquet")) == 6
    with pytest.raises(toolkit.AuditError, match="has ended"):
        run.log(a=1)
    before = ledger_entries(RunFolder(run.path))
    with toolkit.start(declaration(), seed=1) as again:
        again.log(a=1)
    assert (again.finished, ledger_entries(RunFolder(run.path))) == (True, before)


def test_points_reach_the_ledger_unasked_and_survive_a_kill(tmp_path):
    program = (
        f"import audit, time; run = audit.start({declaration()}); run.log(step=7, loss=2)\n"
        "time.sleep(600)"
    )
    process = subprocess.Popen([sys.executable, "-c", program])
    try:
        ledger = until(lambda: next(tmp_path.glob("runs/*/seed-1/ledger.jsonl"), None))
        until(lambda: b'"loss"' in ledger.read_bytes())
    finally:
        process.kill()
        process.wait()
    assert metrics(RunFolder(ledger.parent)) == {"loss": [(7, 2.0)]}


def test_an_exception_fails_the_run_and_keeps_everything(audit):
    def crash():
        with toolkit.start(declaration()) as run:
            runs.append(run)
            env = run.record(gymnasium.make("CartPole-v1"))
            env.reset()
            env.step(0)
            run.log(loss=1.0)
            raise ZeroDivisionError("oops")

    runs = []
    with pytest.raises(ZeroDivisionError):
        crash()
    summary = RunFolder(runs[0].path).summary()
    assert (summary["status"], summary["observed_actions"]) == ("failed", 1)
    assert metrics(runs[0]) == {"loss": [(1, 1.0)]}
    assert "oops" in (runs[0].path / "unsealed/error.log").read_text()
    assert findings(audit, runs[0].path) == []


def test_all_that_is_tracked_comes_back_in_place():
    def things():
        model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
        optimizer = torch.optim.AdamW(model.parameters())
        extra = {"count": 0, "table": np.zeros((3, 2)), "recent": deque(maxlen=2), 5: {"x": None}}
        return {
            "model": model,
            "optimizer": optimizer,
            "scheduler": torch.optim.lr_scheduler.StepLR(optimizer, 1),
            "generators": {
                "a": np.random.default_rng(),
                "b": random.Random(),
                "c": torch.Generator(),
            },
            "extra": extra,
        }

    def work(model, optimizer, scheduler, generators, extra):
        optimizer.zero_grad()
        model(torch.randn(4, 2)).square().sum().backward()
        optimizer.step()
        scheduler.step()
        extra["count"] += 1
        extra["table"] = (extra["table"].T + np.random.rand(2, 3)).T
        extra["recent"].append((random.random(), np.float32(1), b"raw", math.inf))
        draws = generators["a"].random(), generators["b"].random()
        more = torch.rand(1, generator=generators["c"]).item(), scheduler.get_last_lr()
        return str(
            [
                model.state_dict(),
                extra["count"],
                extra["table"].tolist(),
                extra["recent"],
                draws,
                more,
            ]
        )

    first = things()
    run = toolkit.start(declaration())
    run.track(**first)
    work(**first)
    run.checkpoint()
    expected = work(**first)
    run.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)
    second = things()
    with toolkit.start(declaration()) as run:
        assert run.resumed
        run.track(**second)
        assert work(**second) == expected
    record = read_record(RunFolder(run.path))
    assert (record.updates, run.claims["activity"]) == (2, True)
    stored = safetensors.torch.load_file(max(run.path.glob("checkpoints/*/model.safetensors")))
    second["model"].load_state_dict(stored)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda run: run.track(epoch=3), "cannot be restored in place"),
        (lambda run: run.track(model=None, extra={"file": object()}), "cannot store extra.file"),
        (lambda run: run.record(gymnasium.make("Pendulum-v1")), "CartPole-v1 was declared"),
        (lambda run: run.track(model=None) or run.keep_going("policy"), "not a policy"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(toolkit.AuditError, match=message), toolkit.start(declaration()) as run:
        use(run)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_vector_environment_is_recorded_in_each_autoreset_mode(mode, audit):
    def make():
        return gymnasium.make_vec("CartPole-v1", 3, "sync", {"autoreset_mode": mode})

    with toolkit.start(declaration()) as run:
        env, plain, rewards = run.record(make()), make(), 0
        assert np.array_equal(env.reset(seed=5)[0], plain.reset(seed=5)[0])
        for step in range(60):
            actions = np.array([0, 1, step % 2])
            ours, theirs = env.step(actions), plain.step(actions)
            assert np.array_equal(ours[0], theirs[0])
            rewards += ours[1].sum()  # CartPole pays 1 for each real action
            if mode == AutoresetMode.DISABLED and ours[2].any():
                for each in (env, plain):
                    each.reset(seed=step, options={"reset_mask": ours[2].copy()})
    assert run.actions == RunFolder(run.path).summary()["actions"] == rewards
    assert len(metrics(run)["episode_return"]) > 8
    assert findings(audit, run.path, "--replay-training") == []


@pytest.mark.parametrize(
    "success",
    [{"terminated": True}, {"info": "arrived"}, {"info": "x", "at_least": 2}, {"return": -8}],
)
def test_continuous_attempts_replay_under_each_kind_of_success(success, audit):
    with toolkit.start(declaration("Drifting-v0", success=success)) as run:
        run.track(model=None)
        claims = run.finish(lambda seen: torch.tensor([0.9], dtype=torch.float64))
    record = read_record(RunFolder(run.path))
    (grade,) = record.grades(record.final)
    assert (grade.passes["policy"], grade.earned) == (8, True)
    assert claims == {
        "activity": False,
        "discovery": True,
        "retention": False,
        "composition": False,
    }
    assert findings(audit, run.path, "--replay") == []

    def flip(entries):
        attempts = next(e for e in entries if e["type"] == "sitting")["attempts"]
        next(a for a in attempts if a["player"] == "chance" and not a["passed"])["passed"] = True

    forge(RunFolder(run.path), flip)
    assert "is a pass that fails" in findings(audit, run.path, "--replay")[0]["message"]


def test_an_attempt_that_does_not_replay_is_reported_and_not_counted(monkeypatch, audit):
    with toolkit.start(declaration("Drifting-v0", success={"terminated": True})) as run:
        env = run.record(gymnasium.make("Drifting-v0"))
        run.track(model=None)
        env.reset()
        while not env.step(np.float32([1]))[2]:
            pass
        monkeypatch.setattr(Drifting, "noise", 2.0)
        run.finish(lambda seen: [0.0])
    record = read_record(RunFolder(run.path))
    played = [each for each in record.final.attempts if each.player == "policy"]
    assert record.grades(record.final)[0].passes["policy"] == sum(
        a.passed and a.replays for a in played
    )
    assert "did not replay" in audit("verify", run.path).out


def test_an_unregistered_environment_is_never_imported_by_a_record(tmp_path):
    with toolkit.start(declaration("Drifting-v0", success={"terminated": True})) as run:
        run.track(model=None)
        run.finish(lambda seen: [1.0])

    def verify(*flags):
        command = [sys.executable, "-m", "audit", "verify", run.path, "--replay", "--json", *flags]
        done = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True)
        return json.loads(done.stdout)["levels"]["replayed"]["standing"], done.returncode

    assert verify() == ("inconclusive", 1)
    assert verify("--import", __name__) == ("passed", 0)


def test_exams_leave_generators_alone_and_refuse_a_policy_that_learns():
    model = torch.nn.BatchNorm1d(4)

    def learning(seen):
        model(torch.rand(2, 4))
        return balance(seen)

    with toolkit.start(declaration(exams={"attempts": 1})) as run:
        run.track(model=model)
        before = torch.get_rng_state(), random.getstate()
        with pytest.raises(toolkit.AuditError, match="the policy changed model while it played"):
            run.finish(learning)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert random.getstate() == before[1]
    assert read_record(RunFolder(run.path)).sittings == ()


class Walker:
    """Plays the winning list from wherever it first sees the bedroom; it has a memory."""

    def __init__(self, buttons):
        self.buttons = buttons

    def reset(self):
        self.taken = 0

    def __call__(self, seen):
        assert {key: value.shape for key, value in seen.items()} == {"screens": (3, 72, 80)}
        self.taken += 1
        return self.buttons[(self.taken - 1) % len(self.buttons)]


def test_the_cartridge_gives_discoveries_exams_and_honest_labels(audit):
    buttons = [LETTERS.index(letter) for letter in read_script(ROUTE)][:45]
    with toolkit.start(declaration("practice", sees=["pixels"], exams={"attempts": 1})) as run:
        with pytest.raises(toolkit.AuditError, match="which 'sees' does not list"):
            run.record(KantoRedEnv())
        with pytest.raises(toolkit.AuditError, match="24 frames an action"):
            run.record(KantoRedEnv(sees=["screens"], frames=24)).reset()
        env = run.record(KantoRedEnv(sees=["screens"]))
        run.track(model=None)
        env.reset()
        for button in buttons:
            env.step(button)
        later = run.record(KantoRedEnv(sees=["screens"], start="after_intro", max_idle=255))
        later.reset()
        later.step(1)
        run.finish(Walker(buttons))
    record = read_record(RunFolder(run.path))
    assert (record.milestones, record.actions) == (["started", "downstairs", "outside"], 46)
    assert record.grades(record.final)[0].competent
    standings = {(each.key, each.phase): each.standing for each in labels(record)}
    assert (
        standings["pixels_only", "training"]
        == standings["from_scratch", "exams"]
        == "declared only"
    )
    assert standings["pixels_only", "exams"] == "declared only"
    assert standings["no_save_state_start", "training"] == "refuted"
    assert findings(audit, run.path, "--replay-training") == []


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"game": {"gymnasium": "CartPol-v1"}}, "game.gymnasium"),
        ({"agent": {"kind": "random"}}, "agent.kind"),
        ({"game": "practice", "success": {"return": 1}}, "success.return"),
    ],
)
def test_check_names_what_does_not_fit_the_game(changes, key, tmp_path, audit):
    (tmp_path / "e.json").write_text(json.dumps(declaration() | changes))
    assert [each["key"] for each in audit("check", "e.json", "--json").json["findings"]] == [key]


def test_exams_do_not_advance_a_tracked_generator():
    generator = np.random.default_rng(0)
    with toolkit.start(declaration(success={"return": 10})) as run:
        run.track(model=None, extra={"generator": generator})
        run.keep_going(lambda seen: generator.integers(2))
        run.finish(lambda seen: generator.integers(2))
    assert read_record(RunFolder(run.path)).final.attempts
    assert generator.random() == np.random.default_rng(0).random()


def test_other_options_than_the_declared_are_refused():
    game = {"gymnasium": "FrozenLake-v1", "options": {"is_slippery": False}}
    with toolkit.start(declaration() | {"game": game, "seeds": (np.int64(4),)}) as run:
        run.record(gymnasium.make("FrozenLake-v1", is_slippery=False))
        run.record(gymnasium.make_vec("FrozenLake-v1", 2, is_slippery=False))
        with pytest.raises(toolkit.AuditError, match="has is_slippery=True"):
            run.record(gymnasium.make("FrozenLake-v1"))
        with pytest.raises(toolkit.AuditError, match="this is Drifting"):
            run.record(Drifting())
    assert run.seed == 4
    with pytest.raises(toolkit.AuditError, match="cannot be made"):
        toolkit.start(declaration() | {"game": game | {"options": {"ice": 1}}})


def test_successes_that_do_not_replay_do_not_block_a_real_one(audit):
    declared = declaration("Drifting-v0", success={"terminated": True}, budget={"actions": 5})
    with toolkit.start(declared) as run:
        env = run.record(gymnasium.make("Drifting-v0"))
        run.track(model=None)
        for _ in range(5):
            env.reset()
            env.unwrapped.place += 9  # no replay has this head start
            env.step(np.float32([1]))
        env.reset()
        env.step(np.float32([0]))
        assert run.finish(lambda seen: [1.0])["discovery"]
    notes = " ".join(audit("verify", run.path, "--json").json["notes"])
    assert "3 discoveries did not replay" in notes
    assert "on a budget of 5" in notes
    assert audit("replay", run.path).code == 2


@pytest.mark.parametrize(
    ("error", "status", "reason"),
    [(SystemExit(0), "stopped", "sys.exit"), (FileNotFoundError(2, "gone"), "failed", "an error")],
)
def test_how_the_block_is_left_gives_the_status(error, status, reason):
    with pytest.raises(type(error)), toolkit.start(declaration()) as run:
        raise error
    summary = RunFolder(run.path).summary()
    assert (summary["status"], summary["reason"]) == (status, reason)


def test_a_loop_with_no_checkpoints_is_told():
    with toolkit.start(declaration(checkpoints={"every": 1})) as run:
        env = run.record(gymnasium.make("CartPole-v1"))
        env.reset()
        for _ in range(3):
            env.step(0)
        with pytest.warns(UserWarning, match="3 actions have no checkpoint"):
            env.reset()


def test_nested_and_text_actions_read_back():
    spaces = gymnasium.spaces
    pair = spaces.Tuple((spaces.Discrete(3), spaces.Box(0, 1, (2,))))
    space = spaces.Dict({"pair": pair, "say": spaces.Text(9, charset="ab =")})
    move = write_action(space, {"pair": [2, [0.5, 1]], "say": "a =b"}, short_floats=True)
    action = read_action(space, move)
    assert (len(move.split()), length(move), action["say"]) == (1, 1, "a =b")
    assert (action["pair"][0], action["pair"][1].tolist()) == (2, [0.5, 1])
