"""The append-only decision register."""
