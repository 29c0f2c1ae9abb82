"""Frozen policies, as the examiner plays them: policy files, and Python functions."""
