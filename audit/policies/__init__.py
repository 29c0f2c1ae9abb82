"""Frozen policies, in the form in which the examiner plays them."""
