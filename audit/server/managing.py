"""The routes that begin and steer games. They take the server's token alone."""

from fastapi import APIRouter, Request, Response

from audit.base.version import VERSION
from audit.envs.gameboy.steps import BUTTONS
from audit.live.game.live_game import SPEEDS
from audit.live.game.refusals import Refusal
from audit.server import requests, responses
from audit.server.manager import GameManager
from audit.server.routing import GameId, answer, key_of, keyed


def managing_router(manager: GameManager) -> APIRouter:
    router = APIRouter(tags=["managing"])

    def go_back(id: str, seq: int, name: str | None, key: str | None) -> Response:
        return answer(
            manager.handle(id).ask(lambda game: game.rewind(seq, name, key=key), "human", key)
        )

    @router.get("/server", response_model=responses.Server)
    def describe_server() -> Response:
        """The version, and the game that new runs play."""
        profile = manager.game.profile
        milestones = [{"key": m.key, "label": m.label} for m in profile.milestones.values()]
        game = {"name": profile.name, "title": profile.title, "milestones": milestones}
        return answer(
            {
                "version": VERSION,
                "game": game | {"timing": profile.timing._asdict()},
                "buttons": BUTTONS,
                "speeds": list(SPEEDS),
            }
        )

    @router.get("/agents", response_model=responses.Agents)
    def list_agents() -> Response:
        """The agents of agents.yaml."""
        described = manager.registry.descriptions
        return answer({"agents": [a | {"games": manager.games_of(a["name"])} for a in described]})

    @router.get("/games", response_model=responses.Games)
    def list_games() -> Response:
        """Every live run in the folder of runs, newest first."""
        return answer({"games": manager.listing()})

    @router.post("/games", status_code=201, **keyed(responses.Begun))
    def begin_game(request: Request, body: requests.NewGame) -> Response:
        """Declares a run, and launches its agent if one is named."""
        changes = {name: value for name, value in body if value is not None}
        agent, start, paused, speed = (
            changes.pop(n, None) for n in ("agent", "start", "paused", "speed")
        )
        if agent is not None and "name" in changes:
            raise Refusal("invalid", "an agent of agents.yaml has a name already", "leave it out")
        summary = manager.begin(agent, changes, start, paused, speed, key_of(request)).summary()
        return answer(summary | {"token": manager.state.token_of(summary["id"])}, 201)

    @router.get("/games/{id}", response_model=responses.Summary)
    def read_game(id: GameId) -> Response:
        """A game's status, counts, spending and labels."""
        return answer(manager.handle(id).summary())

    @router.post("/games/{id}/pause", response_model=responses.Summary)
    def pause(id: GameId, body: requests.Pause) -> Response:
        """Holds the agent, or lets it go on. A person can press in a pause."""
        manager.handle(id).require_open().set_paused(body.paused)
        return read_game(id)

    @router.post("/games/{id}/speed", response_model=responses.Summary)
    def set_speed(id: GameId, body: requests.Pace) -> Response:
        """Slows the agent to a multiple of real time, for watching."""
        manager.handle(id).require_open().set_speed(body.speed)
        return read_game(id)

    @router.post("/games/{id}/resume", response_model=responses.Summary)
    def resume(id: GameId, body: requests.Resume) -> Response:
        """Opens a stopped game, launches its agent again if that died, and ends a pause.

        If the game's source has changed, it goes on in a child, whose summary this is.
        """
        handle = manager.resume(manager.handle(id), body.spend.limits)
        if (game := handle.game) and not game.over:
            game.set_paused(False)
        return answer(handle.summary())

    @router.post("/games/{id}/rewind", **keyed(responses.Restored))
    def rewind(request: Request, id: GameId, body: requests.Rewind) -> Response:
        """Takes the game and its agent's memory back to any event. Nothing is erased."""
        return go_back(id, body.seq, None, key_of(request))

    @router.post("/games/{id}/branch", **keyed(responses.Restored))
    def branch(request: Request, id: GameId, body: requests.Fork) -> Response:
        """As a rewind, with a name for the branch that it begins."""
        return go_back(id, body.seq, body.name, key_of(request))

    return router
