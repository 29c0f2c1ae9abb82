"""Policy files made without a run, small graphs written by hand, and what a policy plays."""

from contextlib import suppress

import numpy as np
from onnx import parser

from audit.envs.gymnasium.declared import find_spec
from audit.envs.gymnasium.environment import GymnasiumEnvironment
from audit.policies.actors import AttemptOverError, View
from audit.policies.building import Draft
from audit.policies.network import export

TWO_CHOICES = {"kind": "choices", "shape": [], "counts": [2], "starts": [0]}


def episode_of(name, **options):
    return GymnasiumEnvironment(find_spec({"gymnasium": name, "options": options}, {})).episode()


def exported(network, name, **options):
    with episode_of(name, **options) as episode:
        return export(network, episode)


def played(file, name, seed=3, steps=60, **options):
    """The actions that reach the declared environment in an attempt."""
    actions = []
    with episode_of(name, **options) as episode:

        def play(move):
            actions.append(episode.action(move))
            episode.play(move)
            if episode.over or len(actions) == steps:
                raise AttemptOverError

        episode.begin(seed=seed)
        with suppress(AttemptOverError):
            file.play(seed, View(episode, episode.observe, play))
    return np.array(actions)


def model_of(text, opset=18):
    return parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "mine": 1]> {text}')


def file_of(body, sample=False, wrappers=(), stored=""):
    """A policy file for CartPole, whose nodes lead from `x` to `y`."""
    model = model_of(f"policy (float[1, 4] x) => (float[1, 2] y) {stored} {{ {body} }}")
    return Draft(model, {"x": None}, ["y"]).write(TWO_CHOICES, sample, wrappers)


def linear(weights, **more):
    """Pushes right if the weighted observation is positive."""
    numbers = ", ".join(f"0.0, {float(each)!r}" for each in weights)
    return file_of("y = MatMul(x, w)", stored=f"<float[4, 2] w = {{{numbers}}}>", **more)
