"""A short own loop that logs, and balances a pole."""

import gymnasium
import numpy as np

import audit

DECLARED = {
    "name": "pole",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": 40}},
    "agent": {"kind": "external"},
    "budget": {"actions": 10_000},
    "exams": {"final_attempts": 6},
}


def train(runs, seed=1, during=None, declared=None, overrides=(), **settings):
    """`during(run)` is called after 60 steps."""
    declared = DECLARED | (declared or {})
    with audit.start(declared, seed, runs=runs, settings=settings, overrides=overrides) as run:
        env = run.record(gymnasium.make("CartPole-v1", **declared["game"].get("options", {})))
        weights = np.zeros(4)
        run.track(model=weights)
        env.reset(seed=seed)
        for step in range(60):
            if any(env.step(step % 2)[2:4]):
                env.reset()
            run.log(loss=settings.get("rate", 1) / (1 + step))
        weights += [0, 0, 3 + seed / 10, settings.get("rate", 1)]
        if during:
            during(run)
        run.finish(lambda seen: int(weights @ seen > 0))
    return run
