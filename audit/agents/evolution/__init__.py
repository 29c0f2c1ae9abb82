"""Neuroevolution: `brain` is the network, `agent` breeds it, `genealogy` records the births."""

from audit.agents.evolution.agent import EvolutionAgent

__all__ = ["EvolutionAgent"]
