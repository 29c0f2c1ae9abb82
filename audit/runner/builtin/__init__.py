"""The driver of built-in learners and of a user's own learner."""
