"""Every family passes the conformance suite, and each of its checks can fail."""

import pytest

from audit import AuditError
from audit.declare.kinds import KINDS
from audit.learner import check_learner
from tests.runs import AGENTS, TINY_PPO, declare

ACTIONS = 151
PPO = TINY_PPO | {"lanes": 2, "episode": 40}
RESTORING = {"assistance": ["restores"]}
FAMILIES = {
    "script": AGENTS["script"],
    "random": AGENTS["random"],
    "archive": AGENTS["archive"] | {"agent": {"kind": "archive", "explore": 25}},
    "archive-pixels": {"agent": {"kind": "archive", "explore": 25, "cells": "pixels"}, **RESTORING},
    "evolution": {"agent": {"kind": "evolution", "life": 24, "founders": 2, "hidden": 8}},
    "ppo": {"agent": PPO},
    "curiosity": {"agent": PPO | {"kind": "curiosity", "slots": 1024}},
    "recovery": {"agent": PPO | {"kind": "recovery", "window": 12}},
    "hindsight": {"agent": PPO | {"kind": "hindsight", "lessons": 4}},
    "curriculum": {"agent": PPO | {"kind": "curriculum"}, **RESTORING},
    "imitation": {
        "agent": PPO | {"kind": "imitation", "distil": 1, "archive": {"cells": "pixels"}},
        **RESTORING,
    },
    "dagger": {
        "agent": PPO | {"kind": "dagger", "archive": {"explore": 25, "share": 0.3}},
        "assistance": ["restores", "memory_cells"],
    },
}

SOUND = """
import gzip, io, json, pickle, random, zipfile
from audit.learner import MODEL, Agent, Needs, Start

class Sound(Agent):
    def __init__(self, setup):
        super().__init__(setup)
        self.generator, self.count = random.Random(setup.seed), 0

    def advance(self, arena):
        for _ in range(min(10, arena.remaining)):
            self.count += 1
            arena.step([(self.generator.randrange(5) + (self.count > 15)) % 5])

    def save(self):
        return {"state.json": json.dumps([self.generator.getstate(), self.count]).encode()}

    def load(self, files):
        (version, state, spare), self.count = json.loads(files["state.json"])
        self.generator.setstate((version, tuple(state), spare))

    @classmethod
    def frozen(cls, setup, model):
        return lambda seed: lambda seen, generator=random.Random(seed): generator.randrange(8)

def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), data)
    return file.getvalue()

class Mine(Sound):
"""
LINE = SOUND.count("\n") + 1
PICKLE = "pickle.dumps({'weights': [0.5] * 40})"


def advancing(statement):
    return f"def advance(self, arena): {statement}; super().advance(arena)"


def saving(files):
    return f"def save(self): return super().save() | {files}"


def frozen(policy):
    return f"frozen = classmethod(lambda cls, setup, model: {policy})"


def starting(statement):
    return f"def __init__(self, setup): super().__init__(setup); {statement}"


def check(folder, body, **more):
    (folder / "mine.py").write_text(f"{SOUND}    {body}\n")
    agent = {"kind": "custom", "class": "mine:Mine"}
    return check_learner(declare(folder, "custom", agent=agent, **more), 23)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_conforms(name, tmp_path):
    assert check_learner(declare(tmp_path, name, **FAMILIES[name]), ACTIONS) == []


def test_no_family_is_left_out():
    assert {each["agent"]["kind"] for each in FAMILIES.values()} == {
        name for name, traits in KINDS.items() if not traits.own_code
    }


def test_the_learner_that_the_faults_are_put_into_conforms(tmp_path):
    assert check(tmp_path, "pass") == []


@pytest.mark.parametrize(
    ("rule", "body", "words"),
    [
        ("budget", "def advance(self, arena): pass", "played no action"),
        ("same-seed", starting("self.generator = random.Random()"), "instead of arena.step("),
        ("other-seed", starting("self.generator = random.Random(1)"), "another seed"),
        ("saving", "def save(self): self.generator.random(); return super().save()", "saved"),
        ("resume", "def load(self, files): super().load(files); self.count = 0", "15 actions"),
        (
            "resume",
            "extra = 0\n    "
            + advancing("self.extra += 1")
            + "\n    "
            + saving("{'extra': bytes(self.extra)}"),
            "other content in extra",
        ),
        ("frozen-seed", frozen("lambda seed: lambda seen: random.randrange(8)"), "frozen again"),
        (
            "frozen-memory",
            frozen("lambda seed, g=random.Random(0): lambda seen: g.randrange(8)"),
            "after another",
        ),
        ("pickle", saving(f"{{'a.bin': {PICKLE}}}"), "a.bin"),
        ("pickle", saving(f"{{'a.gz': gzip.compress({PICKLE}, mtime=0)}}"), "a.gz"),
        ("pickle", saving(f"{{'a.zip': zipped('x/data.pkl', {PICKLE})}}"), "a.zip"),
        ("checkpoint", saving("{MODEL: b'weights'}"), "other than safetensors"),
        ("checkpoint", saving("{'../seal.json': b''}"), "named '../seal.json'"),
        ("checkpoint", saving("{'arena.json': b''}"), "named 'arena.json'"),
        ("checkpoint", saving("{'a.json': '[]'}"), "saved str as a.json"),
        ("contract", frozen("lambda seed: lambda seen: 8"), "chose the button 8"),
        ("contract", frozen("None"), "None as its frozen policy"),
        ("contract", frozen("lambda seen: 3"), "as an attempt's actor"),
    ],
)
def test_a_fault_in_its_results_is_found(rule, body, words, tmp_path):
    (finding,) = check(tmp_path, body)
    assert (finding.rule, finding.path) == (rule, "mine.py")
    assert words in finding.message


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("budget", "def advance(self, arena): [arena.step([0]) for _ in range(10)]"),
        ("undeclared-sight", advancing("arena.observe()['position']")),
        ("undeclared-sight", advancing("arena.observe()") + "\n    looks = False"),
        ("undeclared-sight", frozen("lambda seed: lambda seen: seen['events'][0]")),
        ("undeclared-assistance", advancing("arena.step([0]).cells[0]")),
        ("undeclared-assistance", advancing("arena.restart({0: Start((0, 0))})")),
        ("contract", advancing("arena.step([1.5])")),
        ("contract", advancing("arena.step([1, 1])")),
        ("contract", advancing("arena.restart({0: Start(idle=-1)})")),
        ("error", advancing("arena._lanes")),
        ("error", advancing("exit(0)")),
    ],
)
def test_a_fault_in_its_play_is_found_at_its_line(rule, body, tmp_path):
    found = check(tmp_path, body, assistance=["restores", "memory_cells"])
    assert [(each.rule, each.line) for each in found] == [(rule, LINE)]


def test_stated_assistance_is_given(tmp_path):
    needs = "needs = Needs(assistance=('restores', 'memory_cells'))\n    "
    body = advancing("assert arena.step([0]).cells[0]; arena.restart({0: Start(arena.mark(0))})")
    assert check(tmp_path, needs + body, assistance=["restores", "memory_cells"]) == []


def test_what_cannot_be_checked_is_refused(tmp_path):
    with pytest.raises(AuditError, match="cannot check with 0 actions"):
        check_learner(declare(tmp_path), 0)
    with pytest.raises(AuditError, match="not a learner"):
        check_learner(declare(tmp_path, agent={"kind": "external"}))
