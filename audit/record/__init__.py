"""The ledger, checkpoints and fingerprints. Knows no emulator and imports no torch."""
