"""The emulator, game profiles, the referee and the practice cartridge."""
