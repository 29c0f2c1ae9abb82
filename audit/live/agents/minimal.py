"""The least that shows all of the SDK. It needs no model and no key."""

from random import Random
from typing import Any

from audit.live import PokemonAgent

DIRECTIONS = ("up", "down", "left", "right")


class MinimalAgent(PokemonAgent):
    """Presses A, then walks a few steps one way, and stops early if the screen stays the same."""

    name = "minimal"
    sees = ("pixels",)
    turns = 0

    def run(self) -> None:
        while not self.should_stop():
            with self.turn(goal="explore"):
                draw = Random(f"{self.seed} {self.turns}")
                direction, steps = draw.choice(DIRECTIONS), draw.randint(1, 6)
                self.emit("decision", {"action": direction, "reasoning": f"up to {steps} steps"})
                screen = self.press("a")["screen_sha256"]
                for _ in range(steps):
                    before, screen = screen, self.press(direction)["screen_sha256"]
                    if screen == before:
                        break
                self.turns += 1

    def serialize_history(self) -> Any:
        return {"turns": self.turns}

    def restore_history(self, data: Any) -> None:
        self.turns = data["turns"]
