"""Wrappers for the environment."""

from typing import Any, SupportsFloat

import gymnasium

from audit.base.errors import InputError
from audit.kanto.env import Info, KantoRedEnv
from audit.kanto.stream import COLOR, USER, Stream


class StreamWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Sends the position before each action to a relay. It changes nothing, and never waits.

    `rank` tells apart the environments of one training, counting from 0. Without a `url`, the
    positions go to the community's public map.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        username: str = USER,
        color: str = COLOR,
        sprite_id: int = 0,
        *,
        rank: int = 0,
        url: str | None = None,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, username=username, color=color, sprite_id=sprite_id, rank=rank, url=url
        )
        gymnasium.Wrapper.__init__(self, env)
        if not isinstance(game := env.unwrapped, KantoRedEnv):
            raise InputError(f"{game} has no positions to stream", "wrap a KantoRedEnv")
        self._game, self._rank = game, int(rank)
        self.stream = Stream(game.profile, url, username, color, int(sprite_id))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.stream.note(self._rank, None)
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        self.stream.note(self._rank, self._game.game_state.position)
        return self.env.step(action)

    def close(self) -> None:
        self.stream.close()
        self.env.close()
