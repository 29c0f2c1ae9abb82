"""A user's own learner. It goes round the buttons, and its model is how far it has come."""

import numpy as np
import safetensors.numpy

from audit.learner import ACTIONS, MODEL, Agent, Needs


class Counter(Agent):
    needs = Needs(sees=("pixels",))

    def advance(self, arena):
        for button in range(min(ACTIONS, arena.remaining)):
            arena.step([button])
        self.updates += 1
        arena.log(rounds=self.updates)

    def save(self):
        return {MODEL: safetensors.numpy.save({"rounds": np.array([self.updates])})}

    def load(self, files):
        self.updates = int(safetensors.numpy.load(files[MODEL])["rounds"][0])

    @classmethod
    def frozen(cls, setup, model):
        return lambda seed: lambda observation: ACTIONS - 1
