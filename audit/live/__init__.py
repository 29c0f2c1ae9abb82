"""Live play: the recorded game, and the SDK for agents that use language models.

The public names are those below and `audit.live.llm`'s.
"""

from audit.live.sdk.agent import PokemonAgent

__all__ = ["PokemonAgent"]
