"""A live run as the server offers it, whether or not it is open."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from audit.base.files import is_plain_file
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import Profile
from audit.live.game.live_game import LiveGame
from audit.live.game.reader import TraceReader, key_digest
from audit.live.game.refusals import Refusal
from audit.live.game.summary import control, summary
from audit.record.folder import RunFolder
from audit.server.session import AGENT_LOG, EXAM_ERROR, EXAM_LOG, GameSession

_LOG_BYTES = 64 * 1024


class GameHandle:
    def __init__(self, folder: RunFolder, path: Path, game_of: Callable[[Profile], Game]) -> None:
        """`path` is the run's, relative to the folder of runs."""
        self.folder, self.path = folder, path.as_posix()
        self.session: GameSession | None = None
        self._game_of = game_of
        self._reader: TraceReader | None = None
        self._loading = threading.Lock()

    @property
    def game(self) -> LiveGame | None:
        """None unless it is open here."""
        session = self.session
        return session.game if session and not session.released.is_set() else None

    @property
    def busy(self) -> bool:
        return self.session is not None and self.session.busy

    def reader(self) -> TraceReader:
        """Up to date. The first call reads the whole ledger."""
        if game := self.game:
            return game.recording
        with self._loading:
            reader = self._reader = self._reader or TraceReader(self.folder, self._game_of)
        reader.refresh()
        return reader

    def forget(self) -> None:
        """Frees the memory of a game that nobody is looking at."""
        if not self.busy:
            self._reader = self.session = None

    def ask(
        self, call: Callable[[LiveGame], dict[str, Any]], by: str, key: str | None
    ) -> dict[str, Any]:
        """Puts a request to the game. Once that is closed, only a retry is still answered."""
        if game := self.game:
            return call(game)
        reader = self.reader()
        if key is not None and (earlier := reader.trace.requests.get(key_digest(by, key))):
            return reader.answer(earlier[1]) | {"over": self._reason()}
        raise self._closed()

    def require_open(self) -> LiveGame:
        if game := self.game:
            return game
        raise self._closed()

    def _closed(self) -> Refusal:
        hint = "start another" if self.reader().history.finished else "resume it"
        return Refusal("over", f"the game is not open: {self._reason()}", hint)

    def status(self, stored: str) -> str:
        """`stored` is the run's own, which knows nothing of pauses or of who is writing."""
        if game := self.game:
            return str(game.control()["status"])
        if self.busy:
            return "examining"
        if stored != "running":
            return stored
        return "elsewhere" if self.folder.has_writer() else "dead"

    def control(self) -> dict[str, Any]:
        game = self.game
        return game.control() if game else control(self.reader(), self._reason())

    def summary(self) -> dict[str, Any]:
        game, session = self.game, self.session
        examining = not game and self.busy  # asked first, so that the ledger is no older than it
        result = game.summary() if game else summary(self.reader())
        if not game:
            result["status"] = "examining" if examining else self.status(result["status"])
        process = session.process if session and (game or session.process != "running") else None
        return result | {"path": self.path, "process": process, "problem": self._problem(process)}

    def _problem(self, process: str | None) -> str | None:
        if self.game and self.session and process == "died":
            return self.session.death
        error = self.folder.unsealed / EXAM_ERROR
        if not self.reader().history.finished and is_plain_file(error):
            return error.read_text(errors="replace")[:2000]
        return None

    def log(self) -> str:
        """The ends of the agent's log and of its exams'."""
        text = ""
        for path in (self.folder.unsealed / name for name in (AGENT_LOG, EXAM_LOG)):
            if is_plain_file(path) and not path.parent.is_symlink():
                with path.open("rb") as file:
                    if file.seek(max(0, path.stat().st_size - _LOG_BYTES)):
                        file.readline(_LOG_BYTES // 2)  # a cut line could hold half of a key
                    text += file.read(_LOG_BYTES).decode(errors="replace")
        return text

    def _reason(self) -> str:
        return self.reader().history.reason or "this server is not playing it"
