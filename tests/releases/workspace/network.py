"""A single-file trainer with a network. `python network.py SEED [TURN]` is killed at that turn."""

import os
import sys
from pathlib import Path

import gymnasium
import numpy as np
import torch

import audit

seed, *stop = map(int, sys.argv[1:])
torch.manual_seed(seed)
env, model = gymnasium.make("CartPole-v1"), torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
run = audit.start(Path(__file__).with_name("network.yaml"), seed, settings={"note": "private"})
run.record(env)
run.track(model=model, optimizer=optimizer)
seen, _ = env.reset(seed=seed)
for turn in run.loop(range(300), audit.Network(model)):
    if [turn] == stop:
        os._exit(9)
    wanted = int(seen[2] + 0.5 * seen[3] > 0)
    loss = torch.nn.functional.cross_entropy(model(torch.from_numpy(seen)), torch.tensor(wanted))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    seen, _, *ends, _ = env.step(wanted)
    if any(ends):
        seen, _ = env.reset()
    if turn == 0:
        run.log_image("pattern", np.eye(4))
        run.log_text("remark", "It begins.")
print(model.weight.tolist())
