"""PPO for continuous actions. Each environment normalises its own observations and rewards."""

import argparse
import random
from dataclasses import dataclass, fields

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Normal
from torch.utils.tensorboard import SummaryWriter


@dataclass
class Settings:
    seed: int = 1
    env_id: str = "Pendulum-v1"
    total_steps: int = 200_000
    learning_rate: float = 1e-3
    envs: int = 4
    rollout_steps: int = 256
    epochs: int = 10
    minibatches: int = 8
    gamma: float = 0.9
    gae_lambda: float = 0.95
    clip: float = 0.2


class Agent(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.mean, self.value = self.mlp(inputs, outputs), self.mlp(inputs, 1)
        self.log_std = nn.Parameter(torch.zeros(outputs))

    @staticmethod
    def mlp(inputs, outputs):
        hidden = [nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()]
        return nn.Sequential(*hidden, nn.Linear(64, outputs))

    def forward(self, observation):
        return Normal(self.mean(observation), self.log_std.exp()), self.value(observation)[:, 0]


def make_env(args):
    env = gym.wrappers.ClipAction(gym.make(args.env_id))
    env = gym.wrappers.NormalizeObservation(env)
    env = gym.wrappers.TransformObservation(env, lambda o: o.clip(-10, 10), env.observation_space)
    env = gym.wrappers.NormalizeReward(env, gamma=args.gamma)
    return gym.wrappers.TransformReward(env, lambda reward: np.clip(reward, -10, 10))


def improve(agent, optimizer, batch, args):
    for _ in range(args.epochs):
        for rows in torch.randperm(len(batch[0])).chunk(args.minibatches):
            state, action, old_log_prob, advantage, target = (column[rows] for column in batch)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            choices, value = agent(state)
            ratio = (choices.log_prob(action).sum(1) - old_log_prob).exp()
            clipped = ratio.clamp(1 - args.clip, 1 + args.clip)
            loss = -torch.min(ratio * advantage, clipped * advantage).mean()
            loss = loss + 0.25 * (value - target).square().mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()
    return loss.item()


def main(args):
    random.seed(args.seed)
    np.random.seed(args.seed)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    writer = SummaryWriter(f"tensorboard/ppo-normalized-{args.seed}")

    same_step = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.vector.SyncVectorEnv([lambda: make_env(args)] * args.envs, autoreset_mode=same_step)
    agent = Agent(envs.single_observation_space.shape[0], envs.single_action_space.shape[0])
    optimizer = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5)
    updates = args.total_steps // (args.envs * args.rollout_steps)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    observation = torch.tensor(envs.reset(seed=args.seed)[0], dtype=torch.float32)

    for update in range(updates):
        rollout = []
        with torch.no_grad():
            for _ in range(args.rollout_steps):
                choices, value = agent(observation)
                action = choices.sample()
                seen, reward, terminated, truncated, _ = envs.step(action.numpy())
                reward, done = torch.tensor(reward).float(), torch.tensor(terminated | truncated)
                log_prob = choices.log_prob(action).sum(1)
                rollout.append((observation, action, log_prob, value, reward, done))
                observation = torch.tensor(seen, dtype=torch.float32)
            rows, ahead, next_value = [], 0, agent(observation)[1]
            for state, action, log_prob, value, reward, done in reversed(rollout):
                going = args.gamma * ~done
                ahead = reward + going * next_value - value + going * args.gae_lambda * ahead
                rows.append((state, action, log_prob, ahead, ahead + value))
                next_value = value
        loss = improve(
            agent, optimizer, [torch.cat(each) for each in zip(*rows, strict=True)], args
        )
        scheduler.step()
        writer.add_scalar("losses/total", loss, (update + 1) * args.envs * args.rollout_steps)

    torch.save(agent.state_dict(), "weights.pt")
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field in fields(Settings):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=field.type, default=field.default)
    main(Settings(**vars(parser.parse_args())))
