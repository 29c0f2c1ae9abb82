"""Wherever a script keeps its state, a resume brings it back or says that it could not."""

import json
import shutil
from pathlib import Path

import pytest

from tests.external.scripts import python, records, unbroken_and_resumed, write

HABITS = """
import json, logging, random, tqdm, helpers
from dataclasses import dataclass

@dataclass
class Progress:
    steps: int = 0

class Counted:
    calls = 0

def schedule():
    calls = 0
    def next_value():
        nonlocal calls
        calls += 1
        return calls
    return next_value

def levels():
    for _ in range(60):
        yield random.random()

def main():
    random.seed(1)
    run = audit.start(D)
    env, weights, progress = run.record(gymnasium.make("CartPole-v1")), np.zeros((2, 2)), Progress()
    run.track(model=weights, progress=progress)
    baseline, spare = float(weights.sum()), 0
    first = memory = np.zeros(1)
    done, grown, row = np.zeros(1), np.zeros(0), weights[0]
    episodes = [episode := []]
    beside_a_logger = {"log": logging.getLogger("x"), "file": sys.stderr, "count": 0}
    rate, bar = schedule(), tqdm.tqdm(file=open(os.devnull, "w"))
    for turn, level in run.loop(enumerate(levels())):
        env.reset(), env.step(0), signal_at(1, turn)
        memory = first if turn % 7 == 0 else memory + level
        done, grown = np.logical_or(done, turn % 2), np.append(grown, memory)
        row += random.random()
        row = weights[turn // 25 % 2]
        episode.append(turn)
        if turn % 9 == 0:
            episodes.append(episode := [])
        progress.steps, Counted.calls = progress.steps + 1, Counted.calls + 1
        beside_a_logger["count"] += helpers.count()
        bar.update(rate())
        try:
            1 / (turn - 45)
        except ZeroDivisionError:
            baseline += spare
        spare = turn if turn < 30 else spare
        last = turn
    between = last
    for turn in run.loop(range(60)):
        env.reset(), env.step(0), signal_at(2, turn)
        weights += between + baseline
    found = [weights, first, done, grown, episodes, progress.steps, Counted.calls, bar.n]
    print(json.dumps([*found, beside_a_logger["count"], baseline], default=np.ndarray.tolist))
main()
"""
HELPERS = "calls = 0\ndef count():\n    global calls\n    calls += 1\n    return calls\n"


def test_aliases_views_closures_classes_and_modules_come_back():
    Path("helpers.py").write_text(HELPERS)
    write(HABITS)
    expected, resumed = unbroken_and_resumed((1, 43), (2, 30))
    assert json.loads(resumed.stdout) == json.loads(expected), resumed.stderr
    assert records()[0].warm_starts == 0


@pytest.mark.parametrize(
    ("before", "inside", "named"),
    [
        ("held = types.SimpleNamespace()", "held.file = open(os.devnull)", "held"),
        ("held = {'count': itertools.count()}", "next(held['count'])", "held.count"),
        ("held = abs", "held(1); held = lambda number: turn", "held"),
    ],
)
def test_what_cannot_come_back_is_named(before, inside, named):
    write(f"""
        import itertools, types
        run = audit.start(D)
        env = run.record(gymnasium.make("CartPole-v1"))
        run.track(model=None)
        {before}
        for turn in run.loop(range(60)):
            env.reset(), env.step(0), signal_at(turn)
            {inside}
    """)
    assert f"warm start: {named} cannot be stored" in unbroken_and_resumed((50,))[1].stderr


@pytest.mark.parametrize("first", ["state['next']", "0"])
def test_a_loop_that_asks_at_the_end_of_its_turn_repeats_and_skips_nothing(first):
    write(f"""
        with audit.start(D) as run:
            env, state = run.record(gymnasium.make("CartPole-v1")), {{"next": 0, "played": []}}
            run.track(model=None, state=state)
            for episode in range({first}, 20):
                env.reset(seed=episode)
                while not env.step(0)[2]:
                    signal_at(episode)
                state["played"].append(episode)
                state["next"] = episode + 1
                if not run.keep_going():
                    break
        print(state)
    """)
    expected, resumed = unbroken_and_resumed((12,))
    assert (resumed.stdout == expected) == ("began again" not in resumed.stderr) == (first != "0")


def test_a_progress_bar_has_its_length_and_a_break_out_of_it_finishes_the_run():
    write("""
        import tqdm
        run = audit.start(D)
        run.track(model=None)
        bar = tqdm.tqdm(run.loop(range(9), lambda seen: 0))
        try:
            for _ in enumerate(bar):
                pass
        except audit.AuditError as error:
            print(error.hint)
        for _ in (bar := tqdm.tqdm(run.loop(range(9), lambda seen: 0))):
            break
        print(bar.total, run.finished)
    """)
    assert python().stdout == "put it inside: run.loop(enumerate(...))\n9 True\n"


def test_a_fork_trains_with_every_setting_that_it_records():
    write("""
        import argparse
        class Trainer:
            def __init__(self, args):
                self.args, self.scales, self.steps = args, np.full(2, args.rate), 0
        args = argparse.Namespace(**eval(os.environ["ARGS"]))
        trainer, run = Trainer(args), audit.start(D, settings=args)
        env = run.record(gymnasium.make("CartPole-v1"))
        run.track(model=None)
        for turn in run.loop(range(60)):
            env.reset(), env.step(0), signal_at(turn)
            trainer.steps += 1
        print(vars(trainer.args), trainer.scales.tolist(), trainer.steps)
    """)
    python(at=(50,), ARGS={"rate": 0.1, "double": False, "loss": "mse", "layers": [8, 8]})
    new = {"rate": 0.5, "double": True, "loss": "huber", "layers": [4]}
    assert python(ARGS=new, AUDIT_IF_CHANGED="fork").stdout == f"{new} [0.5, 0.5] 60\n"


def test_a_scripts_text_reaches_no_checkpoint_unless_training_changes_it():
    write("""
        token, run = "not-" + "for-others", audit.start(D)
        run.track(model=None)
        for _ in run.loop(range(2)):
            len(token)
    """)
    assert python().returncode == 0
    files = filter(Path.is_file, Path("runs").rglob("*"))
    assert not [each for each in files if b"not-for-others" in each.read_bytes()]


def test_gradients_that_are_accumulated_over_turns_come_back():
    write("""
        import torch
        torch.manual_seed(1)
        run = audit.start(D)
        env, model = run.record(gymnasium.make("CartPole-v1")), torch.nn.Linear(4, 1)
        table = torch.nn.Embedding(5, 4, sparse=True)
        optimizer = torch.optim.SGD([*model.parameters(), *table.parameters()], 0.01)
        run.track(model=model, table=table, optimizer=optimizer)
        for turn in run.loop(range(70)):
            seen = torch.from_numpy(env.reset(seed=turn)[0]) + table(torch.tensor(turn % 5))
            model(seen).sum().backward()
            env.step(0), signal_at(turn)
            if turn % 7 == 6:
                optimizer.step(), optimizer.zero_grad()
        print(model.weight.tolist(), table.weight.tolist())
    """)
    unbroken = python().stdout
    shutil.rmtree("runs")
    assert python(at=(50,)).returncode == -9
    assert python().stdout == unbroken != ""


def test_between_two_loops_a_resumed_program_has_the_buffers_that_it_had():
    write("""
        import hashlib
        run = audit.start(D)
        env, tracked, own = run.record(gymnasium.make("CartPole-v1")), [], np.zeros(300_000)
        run.track(model=None, buffer=tracked)
        for stage in range(3):
            for turn in run.loop(range(30)):
                tracked.append(float(env.reset(seed=turn)[0][0]))
                own[stage * 100_000 + turn] = turn
                env.step(0), signal_at(stage, turn)
            print(len(tracked), hashlib.sha256(own).hexdigest())
    """)
    unbroken = python().stdout
    shutil.rmtree("runs")
    assert python(at=(2, 25)).returncode == -9
    assert python().stdout == unbroken != ""
