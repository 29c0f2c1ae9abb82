"""A model names a tile, and a navigator walks there. Its results are labelled as assisted."""

from typing import Any

from audit.live.agents.model import ModelAgent, tool
from audit.live.agents.navigator import Navigator
from audit.live.llm.buttons import last_object

_EDGES = range(-1, 256)  # one tile beyond a map leads to the next


class PlannerAgent(ModelAgent):
    """Its model may also name a tile, and a `Navigator` walks there."""

    name = "planner (assisted)"
    sees = ("pixels", "position")
    assistance = ("navigator",)
    prompt = ModelAgent.prompt + (
        ' To walk further, answer {"reasoning": "one sentence", "goto": [x, y]}, and a navigator '
        "takes you to that tile of this map, around obstacles. A tile is a tenth of the screen's "
        "width. The navigator cannot read or close text."
    )

    tools = (
        *ModelAgent.tools,
        tool(
            "goto",
            "Walks to the tile [x, y] of this map.",
            goto={"type": "array", "items": {"type": "integer"}},
        ),
    )

    def prepare(self) -> None:
        super().prepare()
        self.navigator = Navigator(self)

    def parse(self, reply: str) -> Any:
        if (tile := (last_object(reply) or {}).get("goto")) is None:
            return super().parse(reply)
        if not isinstance(tile, list) or [type(coordinate) for coordinate in tile] != [int, int]:
            raise ValueError("goto is not [x, y], in whole numbers")
        if not all(coordinate in _EDGES for coordinate in tile):
            raise ValueError("goto is outside every map")
        if (position := self.state()["position"]) in (None, {"x": tile[0], "y": tile[1]}):
            raise ValueError("you are there already" if position else "the game has not started")
        return {"goto": tile}

    def act(self, move: Any) -> str:
        if not isinstance(move, dict):
            return super().act(move)
        outcome = self.navigator.go(*move["goto"])
        self.emit("navigation", move | {"outcome": outcome})
        return outcome

    def serialize_history(self) -> Any:
        return {"history": self.history, "walls": self.navigator.walls}

    def restore_history(self, data: Any) -> None:
        self.history, self.navigator.walls = data["history"], data["walls"]
