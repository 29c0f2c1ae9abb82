"""An environment is refused with what differs, or recorded so that it verifies and resumes."""

import itertools
import random
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from torch.utils.tensorboard import SummaryWriter

import audit as toolkit
from audit.kanto import KantoRedEnv
from tests.external.scripts import DECLARATION, records
from tests.external.test_loop import metrics


class Noisy(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.float32([0]), {}

    def step(self, action):
        return np.float32([random.SystemRandom().random()]), 1.0, False, False, {}


gymnasium.register("Noisy-v0", Noisy, max_episode_steps=30)


def on(name):
    if name == "practice":
        return DECLARATION | {"game": name, "sees": ["pixels"], "exams": {"shorten": 0}}
    return DECLARATION | {"game": {"gymnasium": name}}


def pole(**options):
    return gymnasium.make("CartPole-v1", **options)


def lighter():
    (env := pole()).unwrapped.gravity = 1.0
    return env


@pytest.mark.parametrize(
    ("make", "difference"),
    [
        (lambda: pole(max_episode_steps=5), "time limit of 5 steps"),
        (lambda: wrappers.TimeLimit(wrappers.ClipReward(pole(), 0, 1), 9), "time limit of 9"),
        (lambda: pole().unwrapped, "no time limit"),
        (lambda: pole(sutton_barto_reward=True), "sutton_barto_reward=True"),
        (lighter, "gravity=1.0, and not 9.8"),
        (lambda: gymnasium.vector.SyncVectorEnv([pole, lighter]), "gravity"),
        (lambda: gymnasium.vector.AsyncVectorEnv([pole, lighter]), "gravity"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2, max_episode_steps=5), "time limit of 5"),
    ],
)
def test_another_task_is_refused_with_what_differs(make, difference):
    env = make()
    with pytest.raises(toolkit.AuditError, match=difference), toolkit.start(DECLARATION) as run:
        run.record(env)
    env.close()


def train(name, make, stop_at=None, runs="runs", action_type=None):
    """Returns a digest of all that it saw."""
    env, seen = make(), np.zeros(1)
    env.action_space.seed(1)
    with suppress(KeyboardInterrupt), toolkit.start(on(name), runs=runs) as run:
        run.record(env)
        env.reset(seed=1)
        run.track(model=seen)
        for step in run.loop(range(450)):
            action = env.action_space.sample()
            action = action.astype(action_type) / 3 if action_type else action
            observation, reward, *over, _ = env.step(action)
            seen[:] = seen / 2 + np.sum(observation) + np.sum(reward)
            if isinstance(env, gymnasium.Env) and any(over):
                env.reset()
            if step == stop_at:
                raise KeyboardInterrupt
        raise KeyboardInterrupt
    env.close()
    return seen.item()


def normalised():
    return wrappers.FrameStackObservation(
        wrappers.NormalizeReward(wrappers.NormalizeObservation(pole())), 2
    )


def cartridge():
    return wrappers.FlattenObservation(KantoRedEnv(sees=["screens"], max_steps=70, max_idle=255))


@pytest.mark.parametrize(
    ("name", "make", "action_type"),
    [
        ("CartPole-v1", normalised, None),
        (
            "CartPole-v1",
            lambda: wrappers.StickyAction(wrappers.MaxAndSkipObservation(pole(), 2), 0.3),
            None,
        ),
        ("CartPole-v1", lambda: gymnasium.vector.SyncVectorEnv([normalised] * 2), None),
        ("CartPole-v1", lambda: gymnasium.vector.AsyncVectorEnv([normalised] * 2), None),
        (
            "CartPole-v1",
            lambda: wrappers.vector.NormalizeObservation(gymnasium.make_vec("CartPole-v1", 3)),
            None,
        ),
        ("Pendulum-v1", lambda: gymnasium.make("Pendulum-v1"), np.float64),
        ("practice", cartridge, None),
        ("FrozenLake-v1", lambda: gymnasium.make("FrozenLake-v1"), None),
    ],
)
def test_what_is_accepted_resumes_exactly_and_verifies(name, make, action_type, audit):
    expected = train(name, make, runs="unbroken", action_type=action_type)
    for stop_at in (97, 333):
        train(name, make, stop_at, action_type=action_type)
    assert train(name, make, action_type=action_type) == expected
    assert records()[0].warm_starts == 0
    assert audit("verify", "runs", "--replay-training").code == 0


def test_returns_are_the_declared_environments():
    with toolkit.start(DECLARATION) as run:
        env = run.record(wrappers.TransformReward(pole(), lambda reward: 100 * reward))
        env.reset(seed=1)
        steps = next(n for n in itertools.count(1) if env.step(0)[2])
    assert metrics(run)["episode_return"] == [(steps, steps)]


def test_an_environment_that_is_not_deterministic_makes_a_recorded_warm_start(capsys, audit):
    train("Noisy-v0", lambda: gymnasium.make("Noisy-v0"), 97)
    train("Noisy-v0", lambda: gymnasium.make("Noisy-v0"))
    assert "warm start: the environment is not deterministic" in capsys.readouterr().err
    assert (records()[0].warm_starts, records()[0].actions) == (1, 450)
    assert "1 warm start" in audit("show", "runs").out


@pytest.mark.parametrize("cause", ["the loop over turn began again", "items cannot be stored"])
def test_what_else_cannot_come_back_makes_one_too(cause, capsys):
    for _ in range(2):
        with suppress(KeyboardInterrupt), toolkit.start(DECLARATION) as run:
            env, items = run.record(pole()), itertools.count() if "items" in cause else None
            run.track(model=None)
            for turn in range(50):
                run.keep_going()
                env.reset(), env.step(turn % 2), items and next(items)
            raise KeyboardInterrupt
    assert cause in capsys.readouterr().err


def test_a_counter_around_the_loop_is_refused_and_the_hint_works():
    with toolkit.start(DECLARATION) as run:
        run.track(model=None)
        with pytest.raises(toolkit.AuditError, match=r"run.loop\(enumerate"):
            for _ in enumerate(run.loop("ab")):
                pass
        assert list(run.loop(enumerate("ab"))) == [(0, "a"), (1, "b")]


def test_tensorboards_scalars_are_picked_up_and_the_writer_is_left_as_it_was():
    plain = SummaryWriter.add_scalar
    with SummaryWriter("board") as writer, toolkit.start(DECLARATION) as run:
        run.track(model=None, writer=writer)
        writer.add_scalar("charts/a", np.float32([2]), 5)
        writer.add_scalar(tag="charts/a", scalar_value=3, global_step=6)
        writer.add_scalars("losses", {"b": 4}, 7)
    assert metrics(run) == {"charts/a": [(5, 2), (6, 3)], "losses/b": [(7, 4)]}
    assert SummaryWriter.add_scalar is plain
