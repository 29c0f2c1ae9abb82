"""SAC with a learned temperature, and a replay buffer of arrays. Its actions are float64."""

import argparse
from copy import deepcopy

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter


def mlp(inputs, outputs, width):
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


class Actor(nn.Module):
    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.layers = mlp(inputs, 2 * outputs, width)

    def forward(self, observation):
        return self.layers(observation).chunk(2, -1)[0]

    def sample(self, observation):
        mean, log_std = self.layers(observation).chunk(2, -1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-5, 2).exp())
        draw = normal.rsample()
        action = draw.tanh()
        return action, (normal.log_prob(draw) - (1 - action.square() + 1e-6).log()).sum(-1)


class Critics(nn.ModuleList):
    def forward(self, observation, action):
        return torch.cat([critic(torch.cat([observation, action], -1)) for critic in self], -1)


class ReplayBuffer:
    def __init__(self, size, widths, seed):
        self.columns = [np.zeros((size, width), np.float32) for width in widths]
        self.size, self.added, self.generator = size, 0, np.random.default_rng(seed)

    def add(self, *values):
        for column, value in zip(self.columns, values, strict=True):
            column[self.added % self.size] = value
        self.added += 1

    def sample(self, count):
        rows = self.generator.integers(min(self.added, self.size), size=count)
        return [torch.tensor(column[rows]) for column in self.columns]


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def main(args):
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    writer, explorer = (
        SummaryWriter(f"tensorboard/sac-{args.seed}"),
        np.random.default_rng(args.seed),
    )

    env = gym.make(args.env_id)
    (inputs,), (outputs,) = env.observation_space.shape, env.action_space.shape
    actor = Actor(inputs, outputs, args.width)
    critics = Critics(mlp(inputs + outputs, 1, args.width) for _ in range(2))
    targets, log_alpha = deepcopy(critics), torch.zeros(1, requires_grad=True)
    learned = actor.parameters(), critics.parameters(), [log_alpha]
    optimizers = [torch.optim.Adam(each, args.learning_rate) for each in learned]
    buffer = ReplayBuffer(args.buffer_size, (inputs, outputs, 1, inputs, 1), args.seed)
    observation, _ = env.reset(seed=args.seed)

    for step in range(args.total_steps):
        action = explorer.uniform(-1, 1, outputs)
        if step >= args.learning_starts:
            action = actor.sample(torch.tensor(observation).float())[0].detach().double().numpy()
        seen, reward, terminated, truncated, _ = env.step(action * env.action_space.high)
        buffer.add(observation, action, reward, seen, terminated)
        observation = env.reset()[0] if terminated or truncated else seen
        if step < args.learning_starts:
            continue

        states, actions, rewards, next_states, ended = buffer.sample(args.batch_size)
        alpha = log_alpha.exp().item()
        with torch.no_grad():
            next_actions, log_probs = actor.sample(next_states)
            future = targets(next_states, next_actions).amin(1) - alpha * log_probs
            wanted = rewards + args.gamma * (1 - ended) * future[:, None]
        critic_loss = (critics(states, actions) - wanted).square().mean()
        descend(optimizers[1], critic_loss)
        actions, log_probs = actor.sample(states)
        descend(optimizers[0], (alpha * log_probs - critics(states, actions).amin(1)).mean())
        descend(optimizers[2], -(log_alpha * (log_probs.detach() - outputs)).mean())
        for target, source in zip(targets.parameters(), critics.parameters(), strict=True):
            target.data.lerp_(source.data, args.tau)
        if step % 100 == 0:
            writer.add_scalars("losses", {"critic": critic_loss.item(), "alpha": alpha}, step)

    torch.save(actor.state_dict(), "weights.pt")
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--env-id", default="Pendulum-v1")
    parser.add_argument("--total-steps", type=int, default=15_000)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--buffer-size", type=int, default=1_000_000)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--gamma", type=float, default=0.99)
    parser.add_argument("--tau", type=float, default=0.005)
    parser.add_argument("--learning-starts", type=int, default=1_000)
    main(parser.parse_args())
