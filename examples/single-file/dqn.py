"""DQN with a target network, and a replay buffer that is a queue of named tuples."""

import argparse
import random
from collections import deque, namedtuple
from copy import deepcopy

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

Transition = namedtuple("Transition", "state action reward next_state terminated")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--total-steps", type=int, default=100_000)
parser.add_argument("--learning-rate", type=float, default=5e-4)
parser.add_argument("--buffer-size", type=int, default=20_000)
parser.add_argument("--batch-size", type=int, default=128)
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--learning-starts", type=int, default=1_000)
parser.add_argument("--train-every", type=int, default=4)
parser.add_argument("--target-every", type=int, default=500)
args = parser.parse_args()

random.seed(args.seed)
torch.manual_seed(args.seed)
torch.set_num_threads(1)
writer = SummaryWriter(f"tensorboard/dqn-{args.seed}")

env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
env.action_space.seed(args.seed)
hidden = [nn.Linear(*env.observation_space.shape, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
q_network = nn.Sequential(*hidden, nn.Linear(64, env.action_space.n))
target_network = deepcopy(q_network)
optimizer = torch.optim.Adam(q_network.parameters(), args.learning_rate)
buffer = deque(maxlen=args.buffer_size)
observation, _ = env.reset(seed=args.seed)

for step in range(args.total_steps):
    if random.random() < max(0.05, 1 - 4 * step / args.total_steps):
        action = env.action_space.sample()
    else:
        action = q_network(torch.tensor(observation)).argmax().item()
    seen, reward, terminated, truncated, info = env.step(action)
    buffer.append(Transition(observation, action, reward, seen, terminated))
    observation = seen
    if terminated or truncated:
        writer.add_scalar("charts/return", info["episode"]["r"], step)
        observation, _ = env.reset()

    if step >= args.learning_starts and step % args.train_every == 0:
        columns = zip(*random.sample(buffer, args.batch_size), strict=True)
        batch = Transition(*(torch.tensor(np.array(column)) for column in columns))
        with torch.no_grad():
            future = target_network(batch.next_state).amax(1) * ~batch.terminated
        chosen = q_network(batch.state).gather(1, batch.action[:, None])[:, 0]
        loss = nn.functional.smooth_l1_loss(chosen, batch.reward.float() + args.gamma * future)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            writer.add_scalar("losses/td", loss, step)
    if step % args.target_every == 0:
        target_network.load_state_dict(q_network.state_dict())

torch.save(q_network.state_dict(), "weights.pt")
writer.close()
