"""`audit import`: a reader for each tool's logs, and what becomes of what they read."""
