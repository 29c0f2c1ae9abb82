"""The text in which routes are stored."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.envs.gameboy.episodes import Episodes
from audit.envs.gameboy.steps import Step, Timing, actions_in, decode, encode, frames_in, idle
from audit.envs.routes import Place, length

routes = st.lists(
    st.builds(Step, st.integers(0, 8), st.sampled_from([0, 2, 600]), st.sampled_from([1, 2, 255]))
).map(tuple)


def test_the_stored_spelling_is_fixed():
    route = idle(137) + Timing(2, 2).spell("SUUA") + Timing(8, 16).spell(".DLRBE")
    assert encode(route) == "0+137:. 2+2:SUUA 8+16:.DLRBE"
    assert [step.button for step in route] == [0, 7, 1, 1, 5, 0, 2, 3, 4, 6, 8]
    assert frames_in(route) == 137 + 4 * 4 + 6 * 24


@given(routes)
def test_a_route_survives_encoding(route):
    text = encode(route)
    assert decode(text) == route
    assert length(text) == len(route)
    assert actions_in(text) == sum(step.hold > 0 for step in route)


@given(routes, routes)
def test_routes_join_as_text(first, second):
    assert decode(f"{encode(first)} {encode(second)}") == first + second


@pytest.mark.parametrize(
    "text", ["A", "2+2:", "2+2:X", "2+2:a", "2+0:A", "-2+2:A", "2:A", "123456+2:A", "\u0662+2:A"]
)
def test_what_was_never_written_is_refused(text):
    with pytest.raises(ValueError, match="not a route segment"):
        decode(text)


def test_no_idle_frames_are_no_step():
    assert idle(0) == ()


def test_a_place_names_the_route_through_earlier_episodes():
    episodes = Episodes()
    episodes.add_piece({"episode": 0, "steps": "2+2:UU"})
    episodes.add_piece({"episode": 0, "steps": "2+2:DD"})
    episodes.add_piece({"episode": 1, "from": [0, 3], "steps": "2+2:AB"})
    assert encode(episodes.route(Place(1, 1))) == "2+2:UUDA"


def test_an_episode_cannot_start_from_itself():
    episodes = Episodes()
    episodes.add_piece({"episode": 0, "from": [0, 1], "steps": "2+2:U"})
    with pytest.raises(ValueError, match="starts from a later one"):
        episodes.route(Place(0, 1))
