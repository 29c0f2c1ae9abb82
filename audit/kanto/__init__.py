"""A Game Boy game as a Gymnasium environment, registered as `Kanto-v0`, and its rewards."""

import gymnasium

from audit.declare.rewards import REWARDS
from audit.envs.gameboy.state import GameState
from audit.kanto.env import KantoRedEnv
from audit.kanto.reward import RewardFunction, WeightedReward
from audit.kanto.stream import StreamWrapper

__all__ = [
    "REWARDS",
    "GameState",
    "KantoRedEnv",
    "RewardFunction",
    "StreamWrapper",
    "WeightedReward",
]

gymnasium.register("Kanto-v0", "audit.kanto.env:KantoRedEnv")
