"""Recurrent PPO. One unit of work is a rollout in every lane, and the update that follows it.

Every episode starts at power-on, after a random number of idle frames, so the policy cannot rely on
the game's random events being the same each time.

Metrics: `policy_loss`, `value_loss` and `entropy` are means over an update's minibatches, and
`approx_kl` is the mean KL divergence from the rollout's policy to the one being trained.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from audit.agents import network
from audit.agents.chance import GENERATORS
from audit.agents.contract import Agent, Arena, Feedback, Policy, Setup, Start
from audit.agents.graphs import policy_file
from audit.base.errors import DivergedError, InputError
from audit.base.hashing import canonical
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.steps import MAX_IDLE
from audit.record import fingerprints
from audit.record.checkpoint import MODEL, OPTIMIZER

_MEMORY = "memory.safetensors"
_ANNEALED = 0.02  # the share of the learning rate that annealing ends at


class Score(NamedTuple):
    """What one action came to in each lane."""

    rewards: NDArray[np.float32]
    settled: NDArray[np.bool_]
    """The lane's task was won or lost here, so no later reward is credited to this action."""
    over: NDArray[np.bool_]
    """The episode ends here. Unless it is settled, the value that was left is credited."""


class Rollout(NamedTuple):
    """Each field is indexed by time, then lane."""

    patches: Tensor
    others: Tensor
    keep: Tensor
    buttons: Tensor
    log_probabilities: Tensor
    values: Tensor
    rewards: Tensor
    discounts: Tensor


class PPOAgent(Agent):
    """Other families override `_see`, `_start`, `_score` and the two losses."""

    libraries = ("torch",)
    frames = network.FRAMES
    """In the `pixels` that `_see` returns."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        settings = self._settings = setup.settings
        self._device = _device(settings["device"])
        self._network = network.build_network(settings, setup.sees, setup.seed, self.frames)
        self._network.to(self._device)
        self._optimizer = torch.optim.Adam(self._network.parameters(), eps=1e-5, fused=True)
        self._generator = np.random.default_rng(setup.seed)
        self._state = torch.zeros(self.lanes, settings["memory"], device=self._device)
        self._keep = torch.ones(self.lanes, device=self._device)
        # First episodes differ in length, so that the lanes are never all at the same stage.
        self._ages = np.arange(self.lanes) * settings["episode"] // self.lanes
        """The actions in each lane's episode so far."""
        self._discounts = np.empty(self.lanes, np.float32)
        """Of the action just played in each lane: `gamma`, unless `_score` changes it."""

    def begin(self, arena: Arena) -> None:
        self._restart(arena, range(self.lanes))

    def advance(self, arena: Arena) -> None:
        steps = min(self._settings["rollout"], arena.remaining // self.lanes)
        if not steps:  # the last few actions of the budget: too few to learn from
            with torch.no_grad():
                buttons = network.sample(self._forward(arena)[1], self._generator)
            arena.step(buttons[: arena.remaining].tolist())
            return
        state = self._state
        with torch.no_grad():
            rows = [self._step(arena) for _ in range(steps)]
            rollout = Rollout(*(torch.stack(column) for column in zip(*rows, strict=True)))
            advantages = self._advantages(rollout, self._forward(arena)[2])
        arena.log(**self._update(rollout, state, advantages, arena.progress))
        self.updates += 1

    def save(self) -> dict[str, bytes]:
        memory = {"state": self._state, "keep": self._keep, "ages": torch.from_numpy(self._ages)}
        return {
            MODEL: network.save_tensors(self._network.state_dict().items()),
            OPTIMIZER: network.save_optimizer(self._optimizer),
            _MEMORY: network.save_tensors(memory.items()),
            GENERATORS: canonical({"numpy": self._generator.bit_generator.state}),
        }

    def load(self, files: Mapping[str, bytes]) -> None:
        self._network.load_state_dict(safetensors.torch.load(files[MODEL]))
        network.load_optimizer(self._optimizer, files[OPTIMIZER])
        memory = safetensors.torch.load(files[_MEMORY])
        self._state, self._keep = memory["state"].to(self._device), memory["keep"].to(self._device)
        self._ages = memory["ages"].numpy().copy()
        self._generator.bit_generator.state = json.loads(files[GENERATORS])["numpy"]

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return policy_file(setup, model or b"")

    @classmethod
    def platform(cls, settings: Mapping[str, Any], training: bool) -> dict[str, Any]:
        device = _device(settings["device"])
        return fingerprints.numerics() | {
            "cpu_capability": torch.backends.cpu.get_cpu_capability(),
            "threads": settings["threads"],
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        }

    def _see(self, arena: Arena) -> Observation:
        """What the network is given, with one row for each lane."""
        return arena.observe()

    def _start(self, arena: Arena, lane: int) -> Start:
        """Where the lane's next episode begins."""
        return Start(idle=int(self._generator.integers(MAX_IDLE + 1)))

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        """Called after each action, before the lanes whose episodes are over start again."""
        over = self._ages >= self._settings["episode"]
        return Score(np.array(feedback.rewards, np.float32), np.zeros_like(over), over)

    def _side_loss(self) -> Tensor | float:
        """Added to PPO's loss in each minibatch."""
        return 0.0

    def _rollout_loss(self, logs: Tensor, states: Tensor, lanes: Tensor) -> Tensor | float:
        """Likewise, from these lanes' log-probabilities and memories, by time and lane."""
        return 0.0

    def _forward(self, arena: Arena) -> tuple[network.Inputs, Tensor, Tensor, Tensor]:
        """The inputs, log-probabilities, values and next memory for what the lanes now show."""
        inputs = network.to_inputs(self._see(arena), self._device)
        log_probabilities, values, state = self._network(inputs, self._state, self._keep[None])
        return inputs, log_probabilities[0], values[0], state

    def _step(self, arena: Arena) -> Rollout:
        """Plays one action in every lane. The result has no time index yet."""
        keep = self._keep
        inputs, log_probabilities, values, self._state = self._forward(arena)
        chosen = network.sample(log_probabilities, self._generator)
        pressed = chosen.tolist()
        feedback = arena.step(pressed)
        self._ages += 1
        self._discounts[:] = self._settings["gamma"]
        paid, settled, over = self._score(arena, pressed, feedback)
        # An exam clears the memory in the middle of the game, so training sometimes does too.
        remembers = self._generator.random(self.lanes) >= self._settings["forget"]
        future = self._discounts * ~settled
        columns = np.stack((paid, future * over, future * ~over, remembers & ~over))
        rewards, cut_short, discounts, self._keep = torch.from_numpy(columns).to(self._device)
        if over.any():
            rewards += values * cut_short
            self._ages[over] = 0
            self._restart(arena, over.nonzero()[0].tolist())
        buttons = torch.from_numpy(chosen).to(self._device)[:, None]
        taken = log_probabilities.gather(1, buttons)[:, 0]
        return Rollout(*inputs, keep, buttons, taken, values, rewards, discounts)

    def _restart(self, arena: Arena, lanes: Iterable[int]) -> None:
        arena.restart({lane: self._start(arena, lane) for lane in lanes})

    def _advantages(self, rollout: Rollout, next_values: Tensor) -> Tensor:
        """Generalised advantage estimation."""
        decay = self._settings["gae_lambda"]
        advantages, running = torch.zeros_like(rollout.values), torch.zeros_like(next_values)
        for time in reversed(range(len(advantages))):
            future = rollout.discounts[time] * (next_values + decay * running)
            advantages[time] = running = rollout.rewards[time] + future - rollout.values[time]
            next_values = rollout.values[time]
        return advantages

    def _update(
        self, rollout: Rollout, state: Tensor, advantages: Tensor, progress: float
    ) -> dict[str, float]:
        settings = self._settings
        returns = advantages + rollout.values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        share = max(_ANNEALED, 1 - progress) if settings["anneal"] else 1.0
        self._optimizer.param_groups[0]["lr"] = settings["learning_rate"] * share
        bonus = settings["entropy"] * max(share, settings["entropy_floor"])
        patches, drawn = network.distinct(rollout.patches)
        screens, shown = network.distinct(drawn)
        measures = []
        for _ in range(settings["epochs"]):
            order = torch.from_numpy(self._generator.permutation(self.lanes)).to(self._device)
            for lanes in order.tensor_split(min(settings["minibatches"], self.lanes)):
                features = self._network.read_distinct(patches, screens, shown[:, lanes])
                others, keep = rollout.others[:, lanes], rollout.keep[:, lanes]
                logs, values, states = self._network.decide(features, others, state[lanes], keep)
                taken = logs.gather(2, rollout.buttons[:, lanes])[..., 0]
                log_ratio = taken - rollout.log_probabilities[:, lanes]
                ratio, advantage = log_ratio.exp(), advantages[:, lanes]
                clipped = ratio.clamp(1 - settings["clip"], 1 + settings["clip"])
                policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
                value_loss = (values - returns[:, lanes]).square().mean()
                entropy = -(logs.exp() * logs).sum(-1).mean()
                loss = policy_loss + settings["value"] * value_loss - bonus * entropy
                loss = loss - settings["spread"] * logs.mean() + self._side_loss()
                self._optimize(loss + self._rollout_loss(logs, states, lanes))
                divergence = (ratio - 1 - log_ratio).mean()
                measures.append(
                    torch.stack((policy_loss, value_loss, entropy, divergence)).detach()
                )
        names = ("policy_loss", "value_loss", "entropy", "approx_kl")
        return dict(zip(names, torch.stack(measures).mean(0).tolist(), strict=True))

    def _optimize(self, loss: Tensor) -> None:
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        parameters = self._optimizer.param_groups[0]["params"]
        norm = torch.nn.utils.clip_grad_norm_(
            parameters, self._settings["max_grad_norm"], foreach=True
        )
        if not (loss + norm).isfinite():
            raise DivergedError(
                f"the loss was {loss.item()} and its gradient {norm.item()} "
                f"in update {self.updates + 1}",
                "an exact resume repeats this, so lower agent.learning_rate or the rewards",
            )
        self._optimizer.step()


def _device(name: str) -> torch.device:
    device = torch.device(name)
    present = {
        "cpu": True,
        "cuda": torch.cuda.is_available() and (device.index or 0) < torch.cuda.device_count(),
        "mps": torch.backends.mps.is_available(),
    }
    if not present[device.type]:
        raise InputError(f"torch finds no device '{name}' here", "use --set agent.device=cpu")
    return device
