"""The loop of one run."""
