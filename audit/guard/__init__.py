"""The scanner for ROMs, saves, weights, credentials and private paths."""

from audit.guard.folders import scan_paths

__all__ = ["scan_paths"]
