"""The scanner for ROMs, saves, weights, credentials and private paths."""
