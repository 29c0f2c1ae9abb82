"""The cache must never change where a console ends up."""

import random

import pytest

from audit.envs.gameboy import snapshots
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.environment import load_game
from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.profile import load_profile
from audit.envs.gameboy.steps import encode
from audit.envs.routes import Place


@pytest.mark.parametrize(("spacing", "kept"), [(float("inf"), 2000), (100, 2000), (100, 2)])
def test_every_place_in_a_tree_is_reached_as_from_power_on(spacing, kept, monkeypatch):
    monkeypatch.setattr(snapshots, "_SNAPSHOTS_KEPT", kept)
    game, luck, tree = load_game(load_profile("practice"), None), random.Random(1), Episodes()
    for number in range(5):
        origin = {"from": (luck.randrange(number), luck.randint(1, 80))} if number else {}
        steps = encode(luck.choices(game.profile.timing.steps[:8], k=80))
        tree.add_piece({"episode": number, "steps": steps, **origin})
    cache, cached, plain = snapshots.SnapshotCache(spacing), Console(game), Console(game)
    for place in [Place(luck.randrange(5), luck.randint(1, 80)) for _ in range(6)] * 3:
        cache.go(cached, tree.legs(place))
        plain.restore(plain.power_on)
        plain.follow(tree.route(place))
        assert cached.emulator.ram_sha256() == plain.emulator.ram_sha256()
        assert cached.referee.latched == plain.referee.latched
    assert 0 < cache._count <= kept
