"""A user's own loop. `python pole.py SEED [ACTIONS]` stops after that many actions."""

import sys
from pathlib import Path

import gymnasium
import torch

import audit

seed, *stop = map(int, sys.argv[1:])
with audit.start(Path(__file__).with_name("pole.yaml"), seed, settings={}) as run:
    torch.manual_seed(run.seed)
    env, model = run.record(gymnasium.make("CartPole-v1")), torch.nn.Linear(4, 1)
    optimizer = torch.optim.Adam(model.parameters(), run.settings["learning_rate"])
    notes = {"episodes": 0, "shape": (4, 1)}
    run.track(model=model, optimizer=optimizer, notes=notes)

    def policy(observation):
        return int(observation[2] > 0)

    while run.keep_going(policy):
        (observation, _), over = env.reset(), False
        while not over:
            observation, _, over, _, _ = env.step(policy(observation))
        loss = model(torch.from_numpy(observation)).square().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        notes["episodes"] += 1
        run.log(loss=loss, undefined=float("nan"))
        if stop and run.actions >= stop[0]:
            sys.exit()
    run.finish(policy)
