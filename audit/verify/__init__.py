"""Verifying runs, checkpoints and bundles, level by level."""
