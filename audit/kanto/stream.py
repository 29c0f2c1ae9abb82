"""Players' positions, in the wire format of the community's live map of Kanto."""

import json
import re
from collections import defaultdict
from typing import Any, SupportsFloat

import gymnasium

from audit.base.errors import InputError
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.state import Position
from audit.kanto.env import Info, KantoRedEnv
from audit.kanto.relay import Relay

PUBLIC_RELAY = "wss://transdimensional.xyz/broadcast"
USER, COLOR = "playaudit", "#0033ff"
BATCH = 500

_ON_THE_PUBLIC_MAP = ("pokemon-red", "pokemon-blue")


class Stream:
    """Gathers each lane's positions into batches, and offers them to a relay."""

    def __init__(
        self,
        profile: Profile,
        url: str | None = None,
        user: str = USER,
        color: str = COLOR,
        sprite_id: int = 0,
    ) -> None:
        if url is None and profile.name not in _ON_THE_PUBLIC_MAP:
            hint = "give the address of a relay of your own (--stream-url)"
            raise InputError(f"the public map shows Kanto, and this is {profile.title}", hint)
        if not re.fullmatch(r"#?[0-9a-fA-F]{6}", color):
            raise InputError(f"{color!r} is not a colour", f"write it like '{COLOR}', in quotes")
        self.relay = Relay(PUBLIC_RELAY if url is None else url)
        self._user, self._color, self._sprite_id = user, f"#{color[-6:]}", sprite_id
        self._trails: dict[int, list[Position]] = defaultdict(list)

    def note(self, lane: int, position: Position | None) -> None:
        """None ends the lane's batch, so that no line is drawn from one episode to the next."""
        trail = self._trails[lane]
        if position is not None:
            trail.append(position)
        if trail and (position is None or len(trail) >= BATCH):
            metadata = {"user": f"{self._user}_{lane + 1}", "color": self._color, "env_id": lane}
            metadata |= {"extra": "", "sprite_id": self._sprite_id}
            self.relay.offer(json.dumps({"metadata": metadata, "coords": trail}))
            trail.clear()

    def close(self) -> None:
        for lane in self._trails:
            self.note(lane, None)
        self.relay.close()


class StreamWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Sends the position before each action to a relay. It changes nothing, and never waits.

    Args:
        env: A `KantoRedEnv`, which may be wrapped.
        username: Your name on the map.
        color: Your colour there, as `#RRGGBB`.
        sprite_id: The figure that the map draws for you.
        rank: Tells apart the environments of one training, counting from 0.
        url: The relay's WebSocket address. By default, that of the community's public map.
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
