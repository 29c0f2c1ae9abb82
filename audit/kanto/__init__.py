"""The game as a learning environment: its state, what an actor may see, and rewards."""
