"""What the server keeps in its folder of runs, so that it can go on after a crash.

.serve/lock       held by the one server of these runs
.serve/token      the server's token, from which each game's is derived
.serve/url        the address that it printed, while it runs
.serve/open/ID    one for each game that it must take up again when it starts
.serve/begun/KEY  the game that a request with this idempotency key began, and a digest of it
"""

import hmac
import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from audit.base.errors import InputError
from audit.base.files import children, replace_file
from audit.base.hashing import json_sha256
from audit.base.locks import try_lock
from audit.live.game.refusals import reused_key

FOLDER = ".serve"
TOKEN_VARIABLE = "AUDIT_TOKEN"

_TOKEN = re.compile(r"[\w.~-]{16,200}", re.ASCII)


class ServerState:
    """Holds the lock until it is closed."""

    def __init__(self, runs: Path, origin: str) -> None:
        self.origin, self._folder = origin, runs / FOLDER
        (self._folder / "open").mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        replace_file(self._folder / ".gitignore", b"*\n")
        self._lock = (self._folder / "lock").open("ab")
        try:
            self._take_lock(runs)
            self.token = self._token()
            self.url = f"{origin}/?token={self.token}"
            self._keep("url", self.url)
        except BaseException:
            self._lock.close()
            raise

    def close(self) -> None:
        (self._folder / "url").unlink(missing_ok=True)
        self._lock.close()

    def token_of(self, game: str) -> str:
        return hmac.new(self.token.encode(), game.encode(), "sha256").hexdigest()

    def environment(self, game: str) -> Mapping[str, str]:
        """For the processes of one game, which never get the server's own token."""
        ours = {"AUDIT_URL": self.origin, "AUDIT_GAME": game, TOKEN_VARIABLE: self.token_of(game)}
        return os.environ | ours

    def open_games(self) -> list[str]:
        return [path.name for path in children(self._folder / "open")]

    def mark_open(self, game: str) -> None:
        replace_file(self._folder / "open" / game, b"", self._folder)

    def mark_closed(self, game: str) -> None:
        (self._folder / "open" / game).unlink(missing_ok=True)

    def begun_by(self, key: str, asked: object) -> str | None:
        path = self._folder / "begun" / json_sha256(key)
        if not path.is_file():
            return None
        game, _, digest = path.read_text().partition(" ")
        if digest != json_sha256(asked):
            raise reused_key()
        return game

    def mark_begun(self, key: str, asked: object, game: str) -> None:
        text = f"{game} {json_sha256(asked)}"
        replace_file(self._folder / "begun" / json_sha256(key), text.encode())

    def _take_lock(self, runs: Path) -> None:
        if not try_lock(self._lock):
            hint = f"its address is in {self._folder / 'url'}; stop it, or give other --runs"
            raise InputError(f"another server is serving {runs}", hint)

    def _token(self) -> str:
        if given := os.environ.get(TOKEN_VARIABLE, "").strip():
            if not _TOKEN.fullmatch(given):
                hint = "use 16 to 200 letters, digits, hyphens and underscores, or unset it"
                raise InputError(f"{TOKEN_VARIABLE} cannot be a token", hint)
            return given
        path = self._folder / "token"
        kept = path.read_text(errors="replace").strip() if path.is_file() else ""
        if not _TOKEN.fullmatch(kept):
            self._keep("token", kept := secrets.token_hex(24))
        return kept

    def _keep(self, name: str, text: str) -> None:
        replace_file(self._folder / name, f"{text}\n".encode())
        (self._folder / name).chmod(0o600)
