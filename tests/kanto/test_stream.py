"""The stream, against real WebSocket servers on loopback."""

import json

import pytest

from audit.base import extras
from audit.base.errors import InputError
from audit.envs.gameboy.profile import shipped_profile
from audit.kanto import KantoRedEnv, StreamWrapper
from audit.kanto.relay import WAITING, Relay
from audit.kanto.stream import Stream
from tests.kanto.relays import dead_relay, relay
from tests.runs import until

pytest.importorskip("websockets")

PRACTICE = shipped_profile("practice")
LEFT, RIGHT, START = 3, 4, 7


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("audit.kanto.relay.RETRY_SECONDS", 0.01)
    monkeypatch.setattr("audit.kanto.relay.CLOSING_SECONDS", 0.05)


def test_the_wire_format():
    with relay() as heard:
        game = KantoRedEnv(start="after_intro", sees=["health"])
        env = StreamWrapper(game, "red", "FF0000", 5, rank=2, url=heard.url)
        env.reset()
        for button in [RIGHT, LEFT] * 251:
            env.step(button)
        env.reset()
        env.step(RIGHT)
        env.close()
        until(lambda: len(heard.messages) == 3)
    metadata = {"user": "red_3", "color": "#FF0000", "env_id": 2, "extra": "", "sprite_id": 5}
    there_and_back = [[3, 6, 38], [4, 6, 38]]
    assert heard.messages == [
        {"metadata": metadata, "coords": coords}
        for coords in (there_and_back * 250, there_and_back, there_and_back[:1])
    ]


def test_nothing_is_sent_before_the_game_has_started():
    with dead_relay() as nobody:
        env = StreamWrapper(KantoRedEnv(), url=nobody.url)
        env.reset()
        env.step(LEFT)
        env.close()
    assert env.stream.relay.offered == 0


@pytest.mark.parametrize(
    "broken",
    [dead_relay, lambda: dead_relay(listening=True), lambda: relay(reading=False)],
    ids=["refusing", "silent", "not reading"],
)
def test_a_broken_relay_holds_nothing_up_and_nothing_piles_up(broken, capfd):
    message = json.dumps("x" * 500_000)
    with broken() as heard:
        sender = Relay(heard.url)
        for _ in range(1000):  # far more than any socket's buffer takes
            sender.offer(message)
        assert sender._waiting.qsize() <= WAITING
        sender.close()
        assert (sender.offered, heard.messages) == (1000, [])
        assert sender.sent < 1000 - WAITING
    assert capfd.readouterr() == ("", "")


def test_it_goes_on_after_the_relay_is_restarted():
    with relay() as first:
        sender = Relay(first.url)
        sender.offer("1")
        until(lambda: first.messages)
    sender.offer("2")
    until(sender._waiting.empty)
    with relay(first.port) as second:
        until(lambda: sender.offer("3") or 3 in second.messages)
        sender.close()
    assert first.messages == [1]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"url": "http://127.0.0.1:1"}, "not a WebSocket address"),
        ({"url": "ws://127.0.0.1:port"}, "not a WebSocket address"),
        ({"url": "ws://127.0.0.1:1", "color": "red"}, "not a colour"),
    ],
)
def test_bad_settings_are_refused(arguments, said):
    with pytest.raises(InputError, match=said):
        Stream(PRACTICE, **arguments)


def test_only_kanto_goes_to_the_default_relay(monkeypatch):
    with relay() as heard:
        monkeypatch.setattr("audit.kanto.stream.PUBLIC_RELAY", heard.url)
        assert Stream(shipped_profile("pokemon-red")).relay.url == heard.url
        with pytest.raises(InputError, match="the public map shows Kanto"):
            Stream(PRACTICE)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(extras.MODULES, "live", "no_such_module")
    with pytest.raises(InputError, match="extra 'live'"):
        Relay("ws://127.0.0.1:1")
