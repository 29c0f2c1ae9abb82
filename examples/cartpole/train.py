"""REINFORCE on CartPole in plain torch. Kill it at any moment and run it again: it ends the same.

python examples/cartpole/train.py [KEY=VALUE]...
audit publish runs --out evidence --weights
"""

import sys
from pathlib import Path

import gymnasium
import torch

import audit

torch.set_num_threads(1)

with audit.start(Path(__file__).with_name("experiment.yaml"), overrides=sys.argv[1:]) as run:
    settings = run.settings
    torch.manual_seed(run.seed)
    env = run.record(gymnasium.make("CartPole-v1"))
    model = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))
    optimizer = torch.optim.Adam(model.parameters(), settings["learning_rate"])
    run.track(model=model, optimizer=optimizer)  # in a resumed run, this restores them
    policy = audit.Network(model)  # its best action sits the exams, and a stranger can check that

    def choices(observations):
        return torch.distributions.Categorical(logits=model(observations))

    def play():
        """One episode, as rows of observation, action and the return from there on."""
        (observation, _), rows, over = env.reset(), [], False
        while not over:
            seen = torch.from_numpy(observation)
            rows.append([seen, int(choices(seen).sample())])
            observation, _, terminated, truncated, _ = env.step(rows[-1][1])
            over = terminated or truncated
        future = 1 / (1 - settings["gamma"]) if truncated else 0  # the pole was still up
        for row in reversed(rows):
            future = 1 + settings["gamma"] * future
            row.append(future)
        return rows

    # Between two turns no episode is under way, so the tracked objects are all the state there is.
    while run.keep_going(policy):
        rows = [row for _ in range(settings["episodes_per_update"]) for row in play()]
        seen, actions, returns = zip(*rows, strict=True)
        advantages = torch.tensor(returns) - torch.tensor(returns).mean()
        loss = -(choices(torch.stack(seen)).log_prob(torch.tensor(actions)) * advantages).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        run.log(loss=loss)

    print(run.finish(policy), run.path)
