"""All of a server's games: finding them, beginning them, and taking them up again."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, EvidenceError
from audit.base.stored import read_stored_json
from audit.declare.kinds import KINDS
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.rom import load_rom
from audit.live.forking import fork, has_changed
from audit.live.game import saves
from audit.live.game.reader import ID_DIGITS
from audit.live.game.refusals import Refusal
from audit.live.game.spending import Limits
from audit.record.folder import DECLARATION, RunFolder, find_runs
from audit.runner import lifecycle
from audit.runner.jobs import run_name, study_folder
from audit.server.agent_registry import AgentRegistry, AgentSpec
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
        registry: AgentRegistry,
        state: ServerState,
        notice: Callable[[str], None],
    ) -> None:
        self.runs, self.game, self.registry, self.state = runs, game, registry, state
        self.closing = threading.Event()
        self._config = ServerConfig(state, runs / saves.FOLDER, rom, notice, self.closing)
        self._handles: dict[str, GameHandle] = {}
        self._looked_at: dict[str, None] = {}
        self._opening, self._handles_lock = threading.RLock(), threading.Lock()

    def handle(self, game: str) -> GameHandle:
        if game not in self._handles:
            self.listing()
        if (handle := self._handles.get(game)) is None:
            raise Refusal("not_found", f"there is no game {game[:40]}", "list the games")
        self._looked_at.pop(game, None)
        self._looked_at[game] = None
        for old in list(self._looked_at)[:-_KEPT_IN_MEMORY]:
            self._handles[old].forget()
            self._looked_at.pop(old, None)
        return handle

    def listing(self) -> list[dict[str, Any]]:
        """Every live run inside the folder of runs, newest first, from its seal."""
        found: dict[str, tuple[float, dict[str, Any]]] = {}
        for folder in find_runs([self.runs]):
            with suppress(EvidenceError, OSError, KeyError, TypeError):
                agent = read_stored_json(folder.path / DECLARATION)["agent"]
                inside = folder.path.resolve().is_relative_to(self.runs.resolve())
                if inside and KINDS[agent["kind"]].plays_live:
                    row = self._row(folder) | {"agent": agent.get("name")}
                    begun = (folder.path / DECLARATION).stat().st_mtime
                    row["begun"] = datetime.fromtimestamp(begun, UTC).isoformat(timespec="seconds")
                    found.setdefault(row["id"], (begun, row))
        return [row for _, row in sorted(found.values(), key=lambda pair: -pair[0])]

    def games_of(self, agent: str) -> list[str]:
        games = ((id, handle.game) for id, handle in list(self._handles.items()))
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
        spec = AgentSpec({}, Path("(request)")) if agent is None else self.registry.find(agent)
        experiment = self.registry.declare(spec, changes)
        if start := start or spec.values.get("start"):
            saves.SharedSaves(self._config.saves, self.game.profile).read(start)
        asked = [agent, dict(changes), start, paused, speed]
        with self._opening:
            if key is not None and (earlier := self.state.begun_by(key, asked)):
                return self.handle(earlier)
            self._check_room()
            study = study_folder([experiment], self.runs)
            paths = ((seed, study / run_name(experiment.variant, seed)) for seed in count(1))
            seed, path = next(pair for pair in paths if not pair[1].exists())
            game = self._row(lifecycle.create(experiment, seed, path))["id"]
            handle = self.handle(game)
            session = self._open(handle, spec if agent else None)
            try:
                if start:
                    session.game.load(start, by="system")
                session.game.set_speed(speed)
                session.game.set_paused(paused)
            finally:
                session.begin()
            if key is not None:
                self.state.mark_begun(key, asked, game)
        self._config.notice(f"game {game}: begun in {path}")
        return handle

    def resume(self, handle: GameHandle, spend: Limits, forks: bool = True) -> GameHandle:
        """Opens the game if it is closed, and launches its agent if that is not running.

        If its source has changed, this returns the child in which it goes on.
        """
        with self._opening:
            session = handle.session if handle.game else None
            if session and session.process == "died" and has_changed(handle.folder):
                session.stop("suspend", "human")
                session.released.wait()
                session = None
            if session:
                session.game.allow(spend)
                session.launch()
                return handle
            self._check_room()
            spec = self._spec_of(handle)
            handle = self._as_it_is_now(handle) if forks else handle
            session = self._open(handle, spec)
            try:
                session.game.allow(spend)
            finally:
                session.begin()
            return handle

    def resume_all(self) -> None:
        """Takes up each game that was open when the last server ended."""
        for game in self.state.open_games():
            try:
                handle = self.handle(game)
                if handle.reader().history.finished:
                    self.state.mark_closed(game)
                    continue
                self.resume(handle, {}, forks=False)
                self._config.notice(f"game {game}: resumed")
            except (AuditError, OSError) as error:
                self._config.notice(f"game {game}: not resumed: {error}")
                if isinstance(error, AuditError):
                    self._config.notice(f"hint: {error.hint}")
                    self.state.mark_closed(game)

    def stop(self, handle: GameHandle, then: Then, by: str, spend: Limits) -> GameHandle:
        """Ends play. Stopping twice is harmless, and a stopped game can still be closed.

        If the agent that is to be examined has changed, this returns the child that is examined.
        """
        with self._opening:
            session = handle.session if handle.game else None
            examined = then == "exam" and "module" in handle.reader().declaration.agent
            if session and examined and by == "human" and has_changed(handle.folder):
                session.stop("suspend", by)
                session.released.wait()
                session = None
            if session:
                with suppress(Refusal):  # it has just been sealed
                    session.game.allow(spend)
                session.stop(then, by)
            elif by == "agent" or then == "suspend" or handle.busy:
                return handle
            elif not handle.reader().history.finished:
                spec = self._spec_of(handle, then == "exam")
                handle = self._as_it_is_now(handle) if examined else handle
                session = self._open(handle, spec, exact=False)
                try:
                    session.game.allow(spend)
                    session.stop(then, by)
                finally:
                    session.begin()
        if session and not (by == "agent" and session.has_child):
            session.released.wait(_STOP_PATIENCE)
        return handle

    def close(self) -> None:
        """Suspends every open game, for the next server to take up."""
        with self._opening:
            self.closing.set()
        for handle in list(self._handles.values()):
            if session := handle.session:
                session.join()

    def _as_it_is_now(self, handle: GameHandle) -> GameHandle:
        if handle.busy or not has_changed(handle.folder):
            return handle
        child = fork(handle.folder, self._game_of(handle.reader().profile), self._config.rom)
        game = self._row(child)["id"]
        self._config.notice(f"game {game}: goes on from {handle.path}, whose source has changed")
        return self.handle(game)

    def _row(self, folder: RunFolder) -> dict[str, Any]:
        stored = folder.summary()
        game, path = stored["run"][:ID_DIGITS], folder.path.relative_to(self.runs)
        # Without the lock, a listing could replace the handle of a game that is beginning.
        with self._handles_lock:
            handle = self._handles.get(game)
            if handle is None or not (handle.busy or handle.folder.path.exists()):
                handle = self._handles[game] = GameHandle(folder, path, self._game_of)
        return {
            "id": game,
            "name": stored["name"],
            "status": handle.status(stored["status"]),
            "path": handle.path,
            "actions": stored["observed_actions"],
            "milestones": stored["milestones"] + stored["unsealed_milestones"],
        }

    def _open(self, handle: GameHandle, spec: AgentSpec | None, exact: bool = True) -> GameSession:
        if self.closing.is_set():
            raise Refusal("conflict", "the server is stopping", "start it again")
        if handle.busy:
            raise Refusal("conflict", "the game is being examined", "wait for the result")
        reader = handle.reader()
        game = self._game_of(reader.profile)
        handle.session = GameSession(self._config, reader, game, spec, exact)
        return handle.session

    def _check_room(self) -> None:
        if sum(handle.busy for handle in list(self._handles.values())) >= MAX_OPEN:
            raise Refusal("conflict", f"{MAX_OPEN} games are open already", "stop one")

    def _spec_of(self, handle: GameHandle, needed: bool = True) -> AgentSpec | None:
        """What is launched comes from agents.yaml alone: a run never names code to execute."""
        reader = handle.reader()
        agent = reader.declaration.agent
        spec = self.registry.specs.get(agent.get("name", ""))
        if "module" not in agent:
            launched = reader.trace.launched and spec and "command" in spec.values
            return spec if launched else None
        if spec and spec.values.get("module") == agent["module"]:
            return spec
        if not needed:
            return None
        hint = "add it there, or use `audit resume` or `audit exam --final` on its run"
        raise Refusal(
            "conflict", f"agents.yaml does not list {agent['module']} by this game's name", hint
        )

    def _game_of(self, profile: Profile) -> Game:
        same_rom = profile.rom.sha256 == self.game.profile.rom.sha256
        return Game(profile, self.game.rom if same_rom else load_rom(profile))
