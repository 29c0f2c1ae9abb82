"""Game Boy games: the emulator, profiles, the referee and routes."""
