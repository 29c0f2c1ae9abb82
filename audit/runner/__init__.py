"""One run: its life cycle, its recorder, and the drivers that train in it."""
