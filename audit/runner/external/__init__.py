"""Runs whose training is a loop of the user's own."""
