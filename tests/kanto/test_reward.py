"""What the rewards pay: on the practice cartridge, and on the memory of a recorded game of Red."""

import json
from itertools import pairwise

import pytest

from audit.base.errors import InputError
from audit.envs.gameboy.profile import shipped_profile
from audit.envs.gameboy.state import state_reader
from audit.kanto import REWARDS, GameState, KantoRedEnv, RewardFunction, WeightedReward
from tests.envs import cartridge_player as player
from tests.envs import samples
from tests.envs.test_referee import Memory

WIN = [step.button for step in samples.winning_route()]


def episode(buttons, **arguments):
    """The rewards, the states after each action, and the terms at the end."""
    env = KantoRedEnv(**arguments)
    env.reset()
    steps = [(env.step(button), env.game_state) for button in buttons]
    return [s[1] for s, _ in steps], [state for _, state in steps], steps[-1][0][4]["reward_terms"]


def counts(states):
    """The events, maps and tiles that there have ever been."""
    states = [state for state in states if state.started]
    events = {n for flags in {s.event_flags for s in states} for n in range(2560) if flags >> n & 1}
    return len(events), len({s.map_id for s in states}), len({s.position for s in states})


def test_each_term_of_the_default_is_paid_and_logged():
    rewards, states, terms = episode(WIN)
    events, maps, tiles = counts(states)
    healed = sum(
        (now.current_hp - before.current_hp) / now.max_hp
        for before, now in pairwise(states)
        if before.max_hp == now.max_hp and now.current_hp > before.current_hp
    )
    expected = {"event": 4 * events, "badge": 5, "map": maps, "tile": 0.005 * tiles}
    assert terms == pytest.approx(expected | {"heal": 5 * healed, "stuck": 0})
    assert sum(rewards) == pytest.approx(sum(terms.values()))


def test_other_names_and_weights():
    _, states, terms = episode(WIN, reward_fn="exploration")
    _, maps, tiles = counts(states)
    assert terms == pytest.approx({"map": 0.5 * maps, "tile": 0.05 * tiles})
    assert sum(episode(WIN, reward_fn="badges_only")[0]) == pytest.approx(0.5 - 0.001 * len(WIN))
    assert episode(WIN, reward_fn={"milestone": 2})[2] == {"milestone": 28}


def test_the_penalty_begins_after_500_actions_without_progress():
    rewards = episode([0] * 502 + [4, 0], start="after_intro")[0]
    assert rewards == [0] * 500 + [-0.025, -0.025, 0.005, 0]


def lose_on_purpose(hold, release, times):
    """The buttons of a player who makes for the first battle, and picks wrong moves in it."""
    console, nudges, defeats = player.Console(), 0, 0
    while defeats < times or console.memory[player.BATTLE] or not console.hp():
        assert len(console.pressed) < 2000
        button, before = player.next_button(console), console.hp()
        if console.memory[player.BATTLE]:
            nudges = nudges + 1 if button == "a" else 0
            button = ("a", "right", "left")[nudges % 3]
        console.press(button, hold, release)
        defeats += before > console.hp() == 0
    return [player.BUTTONS.index(button) for button in console.pressed]


@pytest.mark.parametrize(("hold", "release"), [(2, 2), (8, 16)])
def test_losing_on_purpose_does_not_farm_healing(hold, release):
    _, states, terms = episode(lose_on_purpose(hold, release, 3), frames=hold + release)
    revivals = [
        now
        for before, now in pairwise(states)
        if before.max_hp and now.current_hp > before.current_hp
    ]
    assert len(revivals) == 3
    assert terms["heal"] == 0


def healing(*parties):
    """What each change pays, given each state's HP, full HP and events."""
    states = [
        GameState(started=True, current_hp=hp, max_hp=most, event_flags=events)
        for hp, most, events in parties
    ]
    reward = WeightedReward({"heal": 1})
    reward.calculate(states[0], None)
    return [reward.calculate(now, before) for before, now in pairwise(states)]


def test_healing_is_in_proportion_and_capped_between_two_signs_of_progress():
    hurt, whole = (4, 16, 0), (16, 16, 0)
    paid = healing(hurt, whole, hurt, whole, hurt, whole, (4, 16, 1), (16, 16, 1))
    assert paid == [0.75, 0, 0.25, 0, 0, 0, 0.75]


def test_a_party_revived_one_by_one_or_grown_is_not_healed():
    assert healing((0, 40, 0), (20, 40, 0), (40, 40, 0), (60, 60, 0)) == [0, 0, 0]


def test_the_recorded_game_of_red():
    memory, reward = Memory(shipped_profile("pokemon-red")), WeightedReward(REWARDS["default"])
    states, paid, healed = [GameState()], {}, {}
    for action in samples.recording():
        memory.replay([action])
        states.append(state_reader(memory.referee)(number := action["n"]))
        before = reward.get_info()["heal"]
        paid[number] = reward.calculate(states[-1], states[-2])
        if more := reward.get_info()["heal"] - before:
            healed[number] = more
    events, maps, tiles = counts(states)
    assert not any(paid[number] for number in range(1, 152))  # the introduction
    # Six levels gained and the starter's arrival raise HP too, and pay nothing.
    assert healed == pytest.approx({658: 5 * 19 / 22, 1484: 5 * 8 / 25, 2152: 5 * 26 / 27})
    assert (events, maps, tiles) == (15, 15, 503)
    expected = {"event": 60, "badge": 5, "map": 15, "tile": 2.515, "stuck": 0}
    assert reward.get_info() == pytest.approx(expected | {"heal": sum(healed.values())})


class Eastward:
    def __init__(self):
        self.calls = []

    def reset(self):
        self.calls.append("reset")

    def calculate(self, state, prev):
        self.calls.append((state.step_count, prev and prev.step_count))
        return 0 if prev is None else state.x - prev.x

    def get_info(self):
        return {"calls": len(self.calls)}


def test_a_users_object_is_called_once_an_action():
    reward = Eastward()
    rewards, _, terms = episode([0, 4, 3], start="after_intro", reward_fn=reward)
    assert isinstance(reward, RewardFunction)
    assert reward.calls == ["reset", (1, None), (2, 1), (3, 2)]
    assert (rewards, terms) == ([0, 1, -1], {"calls": 4})


def test_a_users_class_may_inherit_and_may_see_the_start():
    class FromStart(RewardFunction):
        def sync_to_state(self, state):
            self.x = state.x

        def calculate(self, state, prev):
            return state.x - self.x or None

    assert episode([4], start="after_intro", reward_fn=FromStart)[0] == [1]
    with pytest.raises(InputError, match=r"FromStart\.calculate returned None"):
        episode([0], start="after_intro", reward_fn=FromStart)


def test_novelty_fades_over_episodes_and_survives_a_checkpoint():
    def episode(reward):
        reward.reset()
        reward.calculate(start := GameState(started=True), None)
        return reward.calculate(GameState(started=True, x=1), start)

    first, second = WeightedReward({"novelty": 6}), WeightedReward({"novelty": 6})
    assert [episode(first), episode(first)] == [6, 3]
    second.restore(json.loads(json.dumps(first.state())))
    assert episode(second) == 2
