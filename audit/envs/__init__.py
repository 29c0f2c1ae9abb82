"""What agents play: one interface, with a folder for each kind of environment."""
