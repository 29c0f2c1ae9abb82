"""What audit/envs/environment.py promises, held against every kind of environment."""

import pickle
from dataclasses import dataclass
from itertools import islice

import gymnasium
import numpy as np
import pytest

from audit.base.errors import InputError
from audit.base.schema import first_violation
from audit.envs.environment import UnavailableError
from audit.envs.gameboy.profile import load_profile
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.steps import LETTERS
from audit.envs.gymnasium.declared import find_spec
from audit.envs.opening import open_environment
from audit.envs.routes import join, length
from audit.envs.specs import _KINDS, read_spec
from audit.exams.admission import admit
from audit.kanto import KantoRedEnv
from tests.runs import ROUTE


@dataclass
class Case:
    spec: object
    sees: tuple
    origin: str
    choices: list
    """A policy's, which end at the milestone."""
    milestone: str
    make_user_env: object


def game_boy():
    buttons = [LETTERS.index(letter) for letter in read_script(ROUTE)][:19]
    spec = load_profile("practice")
    return Case(spec, ("pixels",), "", buttons, "started", lambda: KantoRedEnv(sees=["screens"]))


def lake():
    game = {"gymnasium": "FrozenLake-v1", "options": {"is_slippery": False}}
    spec = find_spec(game, {"return": 1})

    def make():
        return gymnasium.make("FrozenLake-v1", is_slippery=False)

    return Case(spec, ("observation",), "seed=3", [1, 1, 2, 1, 2, 2], "success", make)


@pytest.fixture(params=[game_boy, lake])
def case(request):
    case = request.param()
    with open_environment(case.spec).episode() as episode:  # cut at the milestone
        episode.begin(case.origin)
        episode.follow(map(episode.move, case.choices * 2), until=[case.milestone])
        case.choices = (case.choices * 2)[: episode.taken]
    return case


@pytest.fixture
def episode(case):
    with open_environment(case.spec).episode(case.sees) as episode:
        episode.begin(case.origin)
        yield episode


def seen(episode):
    observation = episode.observe()
    values = observation.values() if isinstance(observation, dict) else [observation]
    return [np.asarray(value).tobytes() for value in values]


def test_every_kind_is_held_to_it():
    assert {type(make().spec) for make in (game_boy, lake)} == set(_KINDS)


def test_a_spec_reads_back_from_what_is_stored(case):
    stored = case.spec.as_json()
    assert first_violation(stored, case.spec.schema) is None
    for again in (read_spec(stored), pickle.loads(pickle.dumps(case.spec))):
        assert again == case.spec
        assert (again.sha256, again.identity_sha256) == (
            case.spec.sha256,
            case.spec.identity_sha256,
        )


def test_routes_read_back_and_are_counted(case, episode):
    moves = list(islice(episode.chance(1), 200))
    route = case.spec.write_route(moves)
    wrapped = " ".join(case.spec.wrap_route(route, 20))
    assert list(case.spec.read_route(route)) == list(case.spec.read_route(wrapped)) == moves
    assert (
        length(route) == length(join(case.origin, route)) == case.spec.count_actions(route) == 200
    )


def test_chance_depends_on_its_seed_alone(episode):
    first, other, again = (list(islice(episode.chance(seed), 50)) for seed in (1, 2, 1))
    assert first == again != other


def test_a_milestone_is_reached_at_its_move_and_not_before(case, episode):
    for choice in case.choices:
        assert case.milestone not in episode.reached
        episode.play(episode.move(choice))
    assert episode.reached[case.milestone] == episode.taken == len(case.choices)


def test_following_equals_playing_and_stops_at_the_goal(case, episode):
    moves = list(map(episode.move, case.choices))
    for move in moves:
        episode.play(move)
    played = dict(episode.reached), episode.taken, episode.state_sha256(), episode.total
    episode.begin(case.origin)
    episode.follow(moves * 2, until=[case.milestone])
    assert (episode.reached, episode.taken, episode.state_sha256(), episode.total) == played


def test_nothing_that_was_played_outlasts_a_beginning(case, episode):
    def play():
        episode.begin(case.origin, seed=5, idle=7)
        assert (episode.taken, episode.reached, episode.over, episode.total) == (0, {}, False, 0)
        views = [seen(episode)]
        for choice in case.choices:
            episode.play(episode.move(choice))
            views.append(seen(episode))
        return views

    first = play()
    episode.follow(islice(episode.chance(1), 30))
    assert play() == first
    assert first[0] != first[-1]


def test_a_route_is_admitted_only_if_it_ends_at_the_milestone(case, episode):
    def admitted(choices):
        moves, environment = list(map(episode.move, choices)), open_environment(case.spec)
        return admit(environment, case.origin, moves, [case.milestone], [], [], 0, 100)

    skill = admitted(case.choices)
    assert (skill.start, length(skill.recorded)) == (case.origin, len(case.choices))
    assert 0 < length(skill.shortened) <= len(case.choices)
    assert admitted(case.choices[:-1]) is admitted([*case.choices, 0]) is None


def test_a_users_episode_replays_and_a_changed_one_does_not(case, episode):
    environment, env = open_environment(case.spec), case.make_user_env()
    assert environment.declared_env(case.sees).find_in(env).unwrapped is env.unwrapped
    if isinstance(env, KantoRedEnv):
        env = KantoRedEnv(sees=["screens"], max_steps=len(case.choices))
    theirs = environment.user_episode(env.action_space, "seed=3", env.reset(seed=3)[1])
    for choice in case.choices:
        _, reward, terminated, truncated, info = env.step(choice)
        theirs.step(choice, reward, terminated, terminated or truncated, info)
    assert (theirs.start, theirs.latched) == (case.origin, (case.milestone,))
    assert episode.follow_piece(theirs.moves, theirs.digests(info)) is None
    episode.begin(case.origin)
    assert episode.follow_piece(theirs.moves[:-1], theirs.digests(info)) is not None


def test_another_environment_of_the_users_is_refused(case):
    other = gymnasium.make("Pendulum-v1")
    with pytest.raises(InputError):
        open_environment(case.spec).declared_env(case.sees).find_in(other)


def test_it_is_unavailable_where_another_engine_played_it(case):
    open_environment(case.spec, engine=case.spec.engine())
    stored, engine = case.spec.as_json(), dict.fromkeys(case.spec.engine(), "0.0")
    if "gymnasium" in stored:
        stored["gymnasium"]["package_version"] = "0.0"
    with pytest.raises(UnavailableError) as refusal:
        open_environment(read_spec(stored), engine=engine)
    assert "0.0" in refusal.value.remedy
