"""The cross-entropy method on CartPole, in NumPy, with an ONNX file as its policy.

python train.py [RUNS_DIR]
"""

import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import onnx

import audit

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
policy (float[1, 4] observation) => (float[1, 2] scores) { scores = MatMul(observation, weights) }
"""


def episode_return(env, weights):
    observation, total, over = env.reset()[0], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step((observation @ weights).argmax())
        total, over = total + reward, terminated or truncated
    return total


def export(weights, path):
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, path)
    return path


def main(runs="runs"):
    with audit.start(Path(__file__).with_name("experiment.yaml"), runs=runs) as run:
        env = run.record(gymnasium.make("CartPole-v1"))
        generator = np.random.default_rng(run.seed)
        mean = generator.normal(0, 0.1, (4, 2)).astype(np.float32)
        spread = np.ones_like(mean)
        run.track(model=mean, spread=spread, generator=generator)
        while run.keep_going():
            tried = generator.normal(mean, spread, (run.settings["population"], *mean.shape))
            returns = [episode_return(env, weights) for weights in tried]
            elites = tried[np.argsort(returns, kind="stable")[-run.settings["elites"] :]]
            mean[:], spread[:] = elites.mean(0), elites.std(0) + 0.05
            run.log(population_return=np.mean(returns))
        with tempfile.TemporaryDirectory() as folder:
            run.finish(audit.Network(export(mean, Path(folder) / "policy.onnx")))


if __name__ == "__main__":
    main(*sys.argv[1:])
