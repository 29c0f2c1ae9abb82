"""Keeping a loop's wrappers and normalisation in its last checkpoint, to examine it later.

A program that only examines has new wrappers, whose statistics have seen nothing, or none at all.
"""

from typing import Any

from audit.policies.actors import PolicyError
from audit.policies.preprocessing import Normalize, Step
from audit.policies.training_env import Pipeline
from audit.runner.external import state

_STEPS: dict[str, Any] = {kind.__name__: kind for kind in Step.__subclasses__()}


def dump(pipeline: Pipeline) -> bytes:
    steps = [[type(step).__name__, vars(step)] for step in pipeline.steps]
    return state.dump({"wrappers": pipeline.wrappers, "steps": steps}, "wrappers")


def as_trained(live: Pipeline | None, stored: bytes | None, chosen: bool) -> Pipeline:
    """For the final sitting of a run that this program has not trained.

    Args:
        live: That of this program's environment, if it has one.
        stored: What `dump` gave when training ended, unless it was cut short.
        chosen: Whether the user named that environment as the network's.
    """
    normalises = live and any(isinstance(step, Normalize) for step in live.steps)
    if stored and (normalises or not chosen):
        tree = state.load(stored)
        return Pipeline(tree["wrappers"], [_STEPS[name](**each) for name, each in tree["steps"]])
    if live is None:
        hint = "record and wrap the environment as in training, or give audit.Network its env="
        raise PolicyError("the wrappers that the network was trained with are not known", hint)
    if normalises:
        hint = "run the training program again, so that it trains on and gathers them anew"
        raise PolicyError("no checkpoint has the statistics that normalised its observations", hint)
    return live
