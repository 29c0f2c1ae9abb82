"""The agents that ship: a minimal one, one that asks a model, and a planner that is assisted."""

from audit.live.agents.minimal import MinimalAgent
from audit.live.agents.model import ModelAgent
from audit.live.agents.navigator import Navigator
from audit.live.agents.planner import PlannerAgent

__all__ = ["MinimalAgent", "ModelAgent", "Navigator", "PlannerAgent"]
