"""The game as a learning environment: its state, what an actor may see, and rewards.

The public names are imported when first used, because every emulator worker imports this package
and none of them needs Gymnasium.
"""

from typing import TYPE_CHECKING

from audit.base.lazy import lazy_names
from audit.kanto.registration import register

if TYPE_CHECKING:
    from audit.declare.rewards import REWARDS
    from audit.envs.gameboy.state import GameState
    from audit.kanto.env import KantoRedEnv
    from audit.kanto.reward import RewardFunction, WeightedReward
    from audit.kanto.wrappers import StreamWrapper

__all__ = [
    "REWARDS",
    "GameState",
    "KantoRedEnv",
    "RewardFunction",
    "StreamWrapper",
    "WeightedReward",
]

_HOMES = {
    "REWARDS": "audit.declare.rewards",
    "GameState": "audit.envs.gameboy.state",
    "KantoRedEnv": "audit.kanto.env",
    "RewardFunction": "audit.kanto.reward",
    "StreamWrapper": "audit.kanto.wrappers",
    "WeightedReward": "audit.kanto.reward",
}
__getattr__ = lazy_names(__name__, _HOMES)

register()
