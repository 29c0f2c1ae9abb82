"""Neuroevolution: `agent` breeds the small `network`, and `genealogy` records the births."""

from audit.agents.evolution.agent import EvolutionAgent

__all__ = ["EvolutionAgent"]
