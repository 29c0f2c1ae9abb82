"""A pixel policy that learns from a planner on the map of its own play."""
