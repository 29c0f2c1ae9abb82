"""The conformance suite: what every learner, built in or a user's own, is held to."""
