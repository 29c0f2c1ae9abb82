"""The agent breeds small recurrent networks. Each plays one episode from power-on.

Fitness is the count of milestones, then the declared reward. An archive keeps the fittest of each
niche (MAP-Elites), and every child is a mutated copy of one of them. The fittest of all is the
champion: it is the model, and it sits the exams. `updates` counts the networks that have finished
their episode.

Metrics: `birth/*` give each network's number, parent, mutation, milestones and reward, and whether
it entered the archive. `elites` is the size of the archive, and `champion` is the champion's
number.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from audit.agents.chance import GENERATORS
from audit.agents.contract import Agent, Arena, Policy, Setup, Start
from audit.agents.evolution.genealogy import Birth
from audit.agents.evolution.network import (
    Floats,
    Network,
    random_genome,
    tiles_of,
)
from audit.agents.graphs import policy_file
from audit.agents.screens import signatures
from audit.base.hashing import canonical
from audit.envs.gameboy.steps import ACTIONS
from audit.record import fingerprints
from audit.record.checkpoint import MODEL

MUTATIONS = {
    "broad": ((0.95, 0.10, 0.05), (0.05, 0.10, 0.20)),
    "gentle": ((1.0, 0.02, 0.01),),
    "multiscale": ((0.80, 0.01, 0.02), (0.15, 0.10, 0.05), (0.05, 0.10, 0.20)),
}
"""Each scale's share of the births, its chance of changing a weight, and the change's deviation."""

_FRONTIER, _RIVALS = 0.8, 3
_UNIT = 128  # actions in each lane
_POPULATION, _GENOMES = "population.json", "population.safetensors"

Niche = tuple[int, int, int]


class _Elite(NamedTuple):
    birth: Birth
    genome: Floats

    @property
    def rank(self) -> tuple[int, float, int]:
        """Of two equals the younger ranks higher, so that a lineage can drift along a plateau."""
        return *self.birth.fitness, self.birth.number


@dataclass
class _Individual:
    network: Network
    parent: int = 0
    chance: float = 0.0
    sigma: float = 0.0
    milestones: int = 0
    reward: float = 0.0
    presses: list[int] = field(default_factory=lambda: [0] * ACTIONS)
    screens: set[int] = field(default_factory=set)

    @property
    def niche(self) -> Niche:
        """How far it got, how much it saw, and its favourite button."""
        return self.milestones, len(self.screens).bit_length(), int(np.argmax(self.presses))

    def as_json(self) -> dict[str, Any]:
        """Without the network's arrays. Checkpoints hold its last button as `brain`."""
        facts = {name: value for name, value in vars(self).items() if name != "network"}
        return facts | {"brain": self.network.button, "screens": sorted(self.screens)}


class EvolutionAgent(Agent):
    libraries = ("numpy",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings = setup.settings
        self._generator = np.random.default_rng(setup.seed)
        self._elites: dict[Niche, _Elite] = {}
        self._lives = [self._new_individual() for _ in range(self.lanes)]
        self._age = 0

    def advance(self, arena: Arena) -> None:
        for _ in range(min(_UNIT, self._settings["life"] - self._age)):
            if arena.remaining < self.lanes:  # too few for all: these lives never end
                if arena.remaining:
                    self._step(arena, self._lives[: arena.remaining])
                return
            self._step(arena, self._lives)
            self._age += 1
        if self._age == self._settings["life"]:
            for life in self._lives:
                arena.log(**self._record_birth(life).as_metrics())
            arena.log(elites=len(self._elites), champion=self._ranking()[-1].birth.number)
            self._lives, self._age = [self._new_individual() for _ in self._lives], 0
            arena.restart(dict.fromkeys(range(self.lanes), Start()))

    def save(self) -> dict[str, bytes]:
        elites = sorted(self._elites.items())
        genomes = [life.network.genome for life in self._lives] + [e.genome for _, e in elites]
        population = {
            "age": self._age,
            "births": self.updates,
            "elites": [(niche, elite.birth) for niche, elite in elites],
            "lives": [life.as_json() for life in self._lives],
        }
        memories = np.stack([life.network.memory for life in self._lives])
        champion = self._ranking()[-1].genome if elites else genomes[0]
        return {
            MODEL: self._network(champion).save(),
            _POPULATION: canonical(population),
            _GENOMES: safetensors.numpy.save({"genomes": np.stack(genomes), "memories": memories}),
            GENERATORS: canonical({"numpy": self._generator.bit_generator.state}),
        }

    def load(self, files: Mapping[str, bytes]) -> None:
        population, arrays = json.loads(files[_POPULATION]), safetensors.numpy.load(files[_GENOMES])
        self._generator.bit_generator.state = json.loads(files[GENERATORS])["numpy"]
        self._age, self.updates = population["age"], population["births"]
        genomes, self._lives = iter(arrays["genomes"]), []
        for facts, memory in zip(population["lives"], arrays["memories"], strict=True):
            network = self._network(next(genomes))
            network.memory, network.button = memory, facts.pop("brain")
            self._lives.append(_Individual(network, **facts | {"screens": set(facts["screens"])}))
        for niche, birth in population["elites"]:
            self._elites[tuple(niche)] = _Elite(Birth(*birth), next(genomes))

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return policy_file(setup, model or b"")

    @classmethod
    def platform(cls, settings: Mapping[str, Any], training: bool) -> dict[str, Any]:
        extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
        in_use = [*extensions.get("baseline", ()), *extensions.get("found", ())]
        return fingerprints.numerics() | {"simd": " ".join(in_use)}

    def _step(self, arena: Arena, lives: list[_Individual]) -> None:
        tiles = tiles_of(arena.observe())
        feedback = arena.step([life.network.press(tiles[lane]) for lane, life in enumerate(lives)])
        screens = signatures(tiles).tolist()
        for lane, life in enumerate(lives):
            life.milestones += len(feedback.reached[lane])
            life.reward += feedback.rewards[lane]
            life.presses[life.network.button] += 1
            life.screens.add(screens[lane])

    def _record_birth(self, life: _Individual) -> Birth:
        """A life takes its niche unless a fitter one holds it. A full archive drops its least."""
        self.updates += 1
        facts = self.updates, life.parent, life.chance, life.sigma, life.milestones, life.reward
        child, niche = _Elite(Birth(*facts, elite=True), life.network.genome), life.niche
        if niche not in self._elites or child.rank > self._elites[niche].rank:
            self._elites[niche] = child
        if len(self._elites) > self._settings["elites"]:
            del self._elites[min(self._elites, key=lambda key: self._elites[key].rank)]
        return Birth(*facts, elite=self._elites.get(niche) is child)

    def _new_individual(self) -> _Individual:
        generator, settings = self._generator, self._settings
        if self.updates < settings["founders"]:
            return _Individual(self._network(random_genome(settings["hidden"], generator)))
        parent, scales = self._select(), MUTATIONS[settings["mutation"]]
        _, chance, sigma = scales[generator.choice(len(scales), p=[scale[0] for scale in scales])]
        genome = parent.genome.copy()
        changed = generator.random(len(genome)) < chance
        genome[changed] += sigma * generator.standard_normal(changed.sum())
        return _Individual(self._network(genome), parent.birth.number, chance, sigma)

    def _select(self) -> _Elite:
        """Any elite or, mostly, the best of three among those with the most milestones."""
        elites, generator = self._ranking(), self._generator
        if self._settings["selection"] == "uniform" or generator.random() >= _FRONTIER:
            return elites[generator.integers(len(elites))]
        tier = [elite for elite in elites if elite.birth.milestones == elites[-1].birth.milestones]
        return tier[int(generator.integers(len(tier), size=_RIVALS).max())]

    def _ranking(self) -> list[_Elite]:
        """The champion is last."""
        return sorted(self._elites.values(), key=lambda elite: elite.rank)

    def _network(self, genome: Floats) -> Network:
        return Network(genome, self._settings["hidden"])
