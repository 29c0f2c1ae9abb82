"""What the guard objects to, and what to do about each."""

from enum import Enum
from typing import NamedTuple

_ALLOW = "`audit guard --allow FILE --reason TEXT`"


class Rule(Enum):
    """Each value is a summary and a remedy."""

    ROM = "A cartridge image", "keep it out of git, and record only its hash"
    CARTRIDGE_SAVE = "A cartridge's saved memory", "keep it out of git"
    SAVE_STATE = "An emulator state", "keep it out of git, and share the route that reaches it"
    CHECKPOINT = "Model weights", "keep them out of git, and record their hash"
    PICKLE = "A Python pickle", "keep it out of git: it can hold anything, and loading it runs code"
    TRAINING_DATA = "Raw arrays or logs of training", "keep them out of git, and publish a summary"
    TRACKING_DATABASE = "An experiment tracker's store", "keep it out of git, and publish a summary"
    RECORDING = "A video or an animated game screen", f"remove it or, if it is yours, use {_ALLOW}"
    SCREENSHOT = "A game screen", f"remove it or, if the game is yours, use {_ALLOW}"
    CREDENTIAL = "An API key or token", "revoke it, and read the new one from the environment"
    PRIVATE_KEY = "A private key", "replace the key, and keep the new one outside the repository"
    URL_PASSWORD = "A password in a URL", "change it, and read the new one from the environment"
    ENV_FILE = "A filled-in .env file", "have git ignore it, and commit a copy without the values"
    PRIVATE_PATH = "A path in someone's home", "use a relative path, ~ or an environment variable"
    PRIVATE_SYMLINK = "A link into someone's home", "remove the link, or make it relative"
    UNREADABLE = "Content that cannot be opened", f"unpack or repair it, or check it and {_ALLOW}"
    LIMIT = "Content beyond the guard's limits", f"unpack or split it, or check it and {_ALLOW}"

    def __init__(self, summary: str, remedy: str) -> None:
        self.summary = summary
        self.remedy = remedy

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")


class Hit(NamedTuple):
    """A broken rule, before it has a file.

    `secret` is the text that must not be printed. A file's repeats of it are reported once.
    """

    rule: Rule
    message: str
    line: int | None = None
    secret: bytes = b""
