"""Holding a learner to the contract, and saying which of its lines broke it."""
