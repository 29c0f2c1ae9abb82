"""The learner families. None can import the referee."""
