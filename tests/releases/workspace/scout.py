"""A user's live agent, with turns, a memory, a model call and a save that it goes back to."""

from audit.live import PokemonAgent


class Scout(PokemonAgent):
    name = "scout"
    turns = 0

    def run(self):
        while not self.should_stop():
            with self.turn(goal="start the game"):
                self.emit("model_call", {"input_tokens": 10, "output_tokens": 2, "cost": 0.001})
                self.sequence(["noop", "noop", "noop", "start"])
                self.turns += 1
            if self.turns == 6:
                self.save_state("begun")
                self.press("down")
                self.load_state("begun")

    def serialize_history(self):
        return {"turns": self.turns}

    def restore_history(self, data):
        self.turns = data["turns"]
