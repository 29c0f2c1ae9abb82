"""PPO for discrete actions, on a vector of environments."""

import argparse
import random

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--total-steps", type=int, default=150_000)
parser.add_argument("--learning-rate", type=float, default=1e-3)
parser.add_argument("--envs", type=int, default=4)
parser.add_argument("--rollout-steps", type=int, default=128)
parser.add_argument("--epochs", type=int, default=4)
parser.add_argument("--minibatches", type=int, default=4)
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--gae-lambda", type=float, default=0.95)
parser.add_argument("--clip", type=float, default=0.2)
parser.add_argument("--entropy", type=float, default=0.01)
parser.add_argument("--vector", choices=["sync", "async"], default="sync")
args = parser.parse_args()


def mlp(inputs, outputs):
    hidden = [nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


random.seed(args.seed)
np.random.seed(args.seed)
torch.manual_seed(args.seed)
torch.set_num_threads(1)
writer = SummaryWriter(f"tensorboard/ppo-{args.seed}")

same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
envs = gym.make_vec("CartPole-v1", args.envs, args.vector, same_step)
envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
(width,) = envs.single_observation_space.shape
actor, critic = mlp(width, envs.single_action_space.n), mlp(width, 1)
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, args.learning_rate, eps=1e-5)

shape = (args.rollout_steps, args.envs)
observations, actions = torch.zeros(*shape, width), torch.zeros(shape, dtype=torch.long)
log_probs, values, rewards, dones = (torch.zeros(shape) for _ in range(4))
observation = torch.tensor(envs.reset(seed=args.seed)[0])
steps, updates = 0, args.total_steps // (args.envs * args.rollout_steps)

for update in range(updates):
    optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - update / updates)
    for t in range(args.rollout_steps):
        with torch.no_grad():
            choices = Categorical(logits=actor(observation))
            observations[t], actions[t] = observation, choices.sample()
            log_probs[t], values[t] = choices.log_prob(actions[t]), critic(observation)[:, 0]
        seen, reward, terminated, truncated, info = envs.step(actions[t].numpy())
        observation, steps = torch.tensor(seen), steps + args.envs
        rewards[t], dones[t] = torch.tensor(reward), torch.tensor(terminated | truncated)
        if "episode" in info:
            writer.add_scalar("charts/return", info["episode"]["r"][info["_episode"]].mean(), steps)

    with torch.no_grad():
        advantages, ahead, value = torch.zeros(shape), 0, critic(observation)[:, 0]
        for t in reversed(range(args.rollout_steps)):
            going = args.gamma * (1 - dones[t])
            error = rewards[t] + going * value - values[t]
            advantages[t] = ahead = error + going * args.gae_lambda * ahead
            value = values[t]
    columns = observations, actions, log_probs, advantages, advantages + values
    batch = [column.flatten(0, 1) for column in columns]

    for _ in range(args.epochs):
        for rows in np.array_split(np.random.permutation(len(batch[0])), args.minibatches):
            state, action, old_log_prob, advantage, target = (column[rows] for column in batch)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            choices = Categorical(logits=actor(state))
            ratio = (choices.log_prob(action) - old_log_prob).exp()
            clipped = ratio.clamp(1 - args.clip, 1 + args.clip)
            policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
            value_loss = (critic(state)[:, 0] - target).square().mean()
            optimizer.zero_grad()
            (policy_loss + 0.25 * value_loss - args.entropy * choices.entropy().mean()).backward()
            nn.utils.clip_grad_norm_(actor.parameters(), 0.5)
            nn.utils.clip_grad_norm_(critic.parameters(), 0.5)
            optimizer.step()
    writer.add_scalar("losses/policy", policy_loss.item(), steps)
    writer.add_scalar("losses/value", value_loss.item(), steps)

torch.save(actor.state_dict(), "weights.pt")
envs.close()
writer.close()
