"""What is looked at every day: curves, settings, tags, notes, media, and runs of other tools."""
