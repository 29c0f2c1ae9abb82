"""The practice cartridge: Glowmoss, a small original Game Boy game, and the tools that build it."""

from pathlib import Path

IMAGE = Path(__file__).with_name("practice-1.gb")
SOURCE = Path(__file__).with_name("source")
LAYOUT = SOURCE / "layouts" / "practice-1.toml"


class BuildError(Exception):
    """A layout or drawing is faulty, or the compiler is missing or failed."""
