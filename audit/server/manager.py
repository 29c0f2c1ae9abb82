"""All of a server's games: finding them, beginning them, and taking them up again."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, EvidenceError
from audit.base.stored import read_stored_json
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.rom import load_rom
from audit.live.game import saves
from audit.live.game.reader import ID_DIGITS
from audit.live.game.refusals import Refusal
from audit.record.folder import DECLARATION, RunFolder, find_runs
from audit.runner import lifecycle
from audit.runner.jobs import run_name, study_folder
from audit.server.agent_registry import AgentRegistry, AgentSpec, outsider
from audit.server.handle import GameHandle
from audit.server.session import GameSession, ServerConfig, Then
from audit.server.state import ServerState

MAX_OPEN = 16

_KEPT_IN_MEMORY = MAX_OPEN + 8
_STOP_PATIENCE = 5.0  # seconds that a request to stop waits for the game to be sealed


class GameManager:
    def __init__(
        self,
        runs: Path,
        game: Game,
        rom: Path | None,
        roster: AgentRegistry,
        premises: ServerState,
        notice: Callable[[str], None],
    ) -> None:
        self.runs, self.game, self.roster, self.premises = runs, game, roster, premises
        self.closing = threading.Event()
        self._house = ServerConfig(premises, runs / saves.FOLDER, rom, notice, self.closing)
        self._seats: dict[str, GameHandle] = {}
        self._looked_at: dict[str, None] = {}
        self._opening, self._seating = threading.RLock(), threading.Lock()

    def seat(self, game: str) -> GameHandle:
        if game not in self._seats:
            self.listing()
        if (seat := self._seats.get(game)) is None:
            raise Refusal("not_found", f"there is no game {game[:40]}", "list the games")
        self._looked_at.pop(game, None)
        self._looked_at[game] = None
        for old in list(self._looked_at)[:-_KEPT_IN_MEMORY]:
            self._seats[old].forget()
            self._looked_at.pop(old, None)
        return seat

    def listing(self) -> list[dict[str, Any]]:
        """Every live run inside the folder of runs, newest first, from its seal."""
        found: dict[str, tuple[float, dict[str, Any]]] = {}
        for folder in find_runs([self.runs]):
            with suppress(EvidenceError, OSError, KeyError, TypeError):
                agent = read_stored_json(folder.path / DECLARATION)["agent"]
                inside = folder.path.resolve().is_relative_to(self.runs.resolve())
                if inside and agent["kind"] == "live":
                    row = self._row(folder) | {"agent": agent.get("name")}
                    found.setdefault(row["id"], ((folder.path / DECLARATION).stat().st_mtime, row))
        return [row for _, row in sorted(found.values(), key=lambda pair: -pair[0])]

    def games_of(self, agent: str) -> list[str]:
        games = ((id, seat.game) for id, seat in list(self._seats.items()))
        return [id for id, game in games if game and game.control()["agent"].get("name") == agent]

    def begin(
        self,
        agent: str | None,
        changes: Mapping[str, Any],
        start: str | None = None,
        paused: bool = False,
        speed: str = "max",
        key: str | None = None,
    ) -> GameHandle:
        """Declares a run and opens it. `changes` are keys of an entry of agents.yaml."""
        entrant = outsider() if agent is None else self.roster.find(agent)
        experiment = self.roster.declare(entrant, changes)
        if start := start or entrant.values.get("start"):
            saves.SharedSaves(self._house.saves, self.game.profile).read(start)
        asked = [agent, dict(changes), start, paused, speed]
        with self._opening:
            if key is not None and (earlier := self.premises.begun_by(key, asked)):
                return self.seat(earlier)
            self._check_room()
            study = study_folder([experiment], self.runs)
            paths = ((seed, study / run_name(experiment.variant, seed)) for seed in count(1))
            seed, path = next(pair for pair in paths if not pair[1].exists())
            game = self._row(lifecycle.create(experiment, seed, path))["id"]
            seat = self.seat(game)
            attendant = self._open(seat, entrant if agent else None)
            try:
                if start:
                    attendant.game.load(start, by="system")
                attendant.game.set_speed(speed)
                attendant.game.set_paused(paused)
            finally:
                attendant.begin()
            if key is not None:
                self.premises.mark_begun(key, asked, game)
        self._house.notice(f"game {game}: begun in {path}")
        return seat

    def resume(self, seat: GameHandle) -> None:
        """Opens the game if it is closed, and launches its agent if that is not running."""
        with self._opening:
            if seat.attendant and seat.game:
                seat.attendant.launch()
            else:
                self._check_room()
                self._open(seat, self._entrant_of(seat)).begin()

    def resume_all(self) -> None:
        """Takes up each game that was open when the last server ended."""
        for game in self.premises.open_games():
            try:
                seat = self.seat(game)
                if seat.recording().history.finished:
                    self.premises.mark_closed(game)
                    continue
                self.resume(seat)
                self._house.notice(f"game {game}: resumed")
            except (AuditError, OSError) as error:
                self._house.notice(f"game {game}: not resumed: {error}")
                if isinstance(error, AuditError):
                    self._house.notice(f"hint: {error.hint}")
                    self.premises.mark_closed(game)

    def stop(self, seat: GameHandle, then: Then, by: str) -> None:
        """Ends play. Stopping twice is harmless, and a stopped game can still be closed."""
        with self._opening:
            attendant = seat.attendant if seat.game else None
            if attendant:
                attendant.stop(then, by)
            elif by == "agent" or then == "suspend" or seat.busy:
                return
            elif not seat.recording().history.finished:
                attendant = self._open(seat, self._entrant_of(seat, then == "exam"), exact=False)
                try:
                    attendant.stop(then, by)
                finally:
                    attendant.begin()
        if attendant and not (by == "agent" and attendant.process == "running"):
            attendant.released.wait(_STOP_PATIENCE)

    def close(self) -> None:
        """Suspends every open game, for the next server to take up."""
        with self._opening:
            self.closing.set()
        for seat in list(self._seats.values()):
            if attendant := seat.attendant:
                attendant.join()

    def _row(self, folder: RunFolder) -> dict[str, Any]:
        stored = folder.summary()
        game, path = stored["run"][:ID_DIGITS], folder.path.relative_to(self.runs)
        with self._seating:  # or a listing could replace the seat of a game that is beginning
            seat = self._seats.get(game)
            if seat is None or not (seat.busy or seat.folder.path.exists()):
                seat = self._seats[game] = GameHandle(folder, path, self._game_of)
        return {
            "id": game,
            "name": stored["name"],
            "status": seat.status(stored["status"]),
            "path": seat.path,
            "actions": stored["observed_actions"],
            "milestones": stored["milestones"] + stored["unsealed_milestones"],
        }

    def _open(self, seat: GameHandle, entrant: AgentSpec | None, exact: bool = True) -> GameSession:
        if self.closing.is_set():
            raise Refusal("conflict", "the server is stopping", "start it again")
        if seat.busy:
            raise Refusal("conflict", "the game is being examined", "wait for the result")
        recording = seat.recording()
        game = self._game_of(recording.profile)
        seat.attendant = GameSession(self._house, recording, game, entrant, exact)
        return seat.attendant

    def _check_room(self) -> None:
        if sum(seat.busy for seat in list(self._seats.values())) >= MAX_OPEN:
            raise Refusal("conflict", f"{MAX_OPEN} games are open already", "stop one")

    def _entrant_of(self, seat: GameHandle, needed: bool = True) -> AgentSpec | None:
        """What is launched comes from agents.yaml alone: a run never names code to execute."""
        recording = seat.recording()
        agent = recording.declaration.agent
        entrant = self.roster.entrants.get(agent.get("name", ""))
        if "module" not in agent:
            launched = recording.trace.launched and entrant and "command" in entrant.values
            return entrant if launched else None
        if entrant and entrant.values.get("module") == agent["module"]:
            return entrant
        if not needed:
            return None
        hint = "add it there, or use `audit resume` or `audit exam --final` on its run"
        raise Refusal(
            "conflict", f"agents.yaml does not list {agent['module']} by this game's name", hint
        )

    def _game_of(self, profile: Profile) -> Game:
        same_rom = profile.rom.sha256 == self.game.profile.rom.sha256
        return Game(profile, self.game.rom if same_rom else load_rom(profile))
