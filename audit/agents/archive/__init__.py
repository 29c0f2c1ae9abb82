"""The archive family: `cells` tells situations apart, `store` keeps them, `agent` explores."""

from audit.agents.archive.agent import ArchiveAgent

__all__ = ["ArchiveAgent"]
