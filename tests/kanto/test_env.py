"""The environment's contract, on the practice cartridge."""

import subprocess
import sys
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.profile import shipped_profile
from audit.envs.gameboy.steps import decode, frames_in
from audit.kanto import KantoRedEnv
from tests.envs import samples

ID = "audit.kanto:Kanto-v0"
NOOP, UP, DOWN, LEFT, RIGHT, A, B, START = range(8)
WIN = [step.button for step in samples.winning_route()]


def play(env, buttons):
    return [env.step(button) for button in buttons][-1]


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_spaces_are_the_documented_ones():
    env = gymnasium.make(ID, game="practice", rom=None, frames=None)
    spaces = gymnasium.spaces
    assert env.action_space == spaces.Discrete(8)
    assert dict(env.observation_space) == {
        "screens": spaces.Box(0, 255, (3, 72, 80), np.uint8),
        "health": spaces.Box(0, 1, (1,)),
        "level": spaces.Box(-1, 1, (8,)),
        "badges": spaces.MultiBinary(8),
        "events": spaces.MultiBinary(2560),
        "map": spaces.Box(0, 255, (48, 48), np.uint8),
        "recent_actions": spaces.MultiDiscrete([8] * 3),
    }


@pytest.mark.filterwarnings("ignore:there is no display")
def test_it_passes_gymnasiums_checker(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gymnasium.make(ID, start="after_intro", max_idle=255).unwrapped
    check_env(env)
    assert env.game_state.started


@pytest.mark.filterwarnings("ignore:Your observation map")
def test_it_passes_the_checker_of_sb3_and_trains_there():
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.env_util import make_vec_env

    check_env(KantoRedEnv())
    envs = make_vec_env(KantoRedEnv, 2, env_kwargs={"start": "after_intro", "max_steps": 5})
    model = sb3.PPO("MultiInputPolicy", envs, n_steps=8, batch_size=16, n_epochs=1).learn(16)
    assert [episode["l"] for episode in model.ep_info_buffer] == [5, 5]
    assert [info["milestones"] for info in envs.reset_infos] == ["started"] * 2


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_carry_its_infos(mode):
    how = {"context": "spawn"} if mode == "async" else {}
    envs = gymnasium.make_vec(ID, 2, mode, how, start="after_intro", max_idle=255, max_steps=1)
    _, first = envs.reset(seed=1)
    seen, _, _, truncated, info = envs.step(np.array([RIGHT, DOWN]))
    again = envs.step(np.array([NOOP, NOOP]))[4]
    envs.close()
    assert seen in envs.observation_space
    assert (list(truncated), list(info["milestones"])) == ([True] * 2, ["started"] * 2)
    assert len({*first["route"], *again["route"]}) == 4


def test_a_worker_needs_no_gymnasium_and_the_package_registers_itself():
    assert python(
        "import sys, audit.runner.builtin.lanes; print('gymnasium' in sys.modules)\n"
        "import audit.kanto, gymnasium; print(gymnasium.make('Kanto-v0').spec.id)"
    ) == ["False", "Kanto-v0"]


def test_a_whole_game_shows_in_the_observation_and_the_info():
    env = KantoRedEnv()
    _, info = env.reset()
    assert info["reward_name"].startswith("badge 5.0, event 4.0")
    assert {key: info[key] for key in info if not key.startswith("reward_")} == {
        "route": "",
        "state_sha256": "",
        "timing": "2+2",
        "rom_sha256": env.profile.rom.sha256,
        "milestones": "",
    }
    steps = [env.step(button) for button in WIN]
    seen, _, terminated, truncated, info = steps[-1]
    state = env.game_state
    assert all(step[0] in env.observation_space for step in steps)
    assert info["milestones"].split() == list(env.profile.milestones)
    assert (terminated, truncated, state.step_count) == (False, False, len(WIN))
    assert (list(seen["badges"]), state.badges) == ([1, 0, 0, 0, 0, 0, 0, 0], 1)
    assert (seen["events"][119], seen["events"].sum()) == (1, state.event_count)
    assert seen["health"][0] == pytest.approx(state.current_hp / state.max_hp)
    assert seen["level"][0] == pytest.approx(np.sin(2 * np.pi * state.levels[0] / 100))
    assert list(seen["recent_actions"]) == WIN[-3:]


def test_screens_are_fresh_and_the_map_follows_the_player():
    env = KantoRedEnv(start="after_intro", render_mode="rgb_array")
    frames = [env.reset()[0]["screens"][-1]]
    for button in (RIGHT, UP):
        seen = env.step(button)[0]
        frames.append(env.render()[::2, ::2, 1])
    assert env.render().shape == (144, 160, 3)
    assert len({frame.tobytes() for frame in frames}) == 3
    assert (seen["screens"] == frames).all()
    assert np.argwhere(seen["map"]).tolist() == [[24, 24], [25, 23], [25, 24]]
    assert np.count_nonzero(env.reset()[0]["map"]) == 1


def test_sees_selects_keys():
    env = KantoRedEnv(sees=["pixels", "position"], start="after_intro")
    assert env.reset()[0].keys() == set(env.observation_space) == {"screens", "position"}
    assert env.step(NOOP)[0]["screens"].shape == (3, 72, 80)


@pytest.mark.parametrize(
    ("start", "frames", "timing"),
    [("power_on", None, "2+2"), ("after_intro", 4, "2+2"), ("after_intro", 24, "8+16")],
)
def test_the_infos_name_a_route_that_replays(start, frames, timing):
    env = KantoRedEnv(start=start, frames=frames, max_idle=255, render_mode="rgb_array")
    env.reset(seed=1)
    play(env, [START, DOWN])
    info = env.reset()[1]
    assert (info["timing"], info["milestones"]) == (timing, "started" * (start == "after_intro"))
    last = play(env, [NOOP] * 18 + [START, RIGHT, UP])[4]
    console = Console(samples.practice())
    console.follow(decode(f"{info['route']} {info['timing']}:{'.' * 18}SRU"))
    assert " ".join(console.referee.latched) == last["milestones"] == "started"
    assert (console.emulator.screen[:, :, :3] == env.render()).all()
    assert console.emulator.ram_sha256() == env._lane.console.emulator.ram_sha256()


def test_idle_frames_follow_the_seed():
    env = KantoRedEnv(max_idle=20)
    waits = [frames_in(decode(env.reset(seed=seed)[1]["route"])) for seed in (1, 2, 3, 1)]
    assert waits[0] == waits[3]
    assert len(set(waits)) > 1
    assert max(waits) <= 20


def test_a_state_file_is_hashed_and_what_it_holds_pays_nothing(tmp_path):
    console = Console(samples.practice())
    console.follow(samples.winning_route())
    (path := tmp_path / "won.state").write_bytes(zlib.decompress(console.emulator.save()))
    env = KantoRedEnv(start=path)
    seen, info = env.reset()
    assert (info["state_sha256"], info["route"]) == (sha256(path.read_bytes()), "")
    assert seen["badges"][0] == 1
    assert env.step(NOOP)[1] == 0

    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot load"):
        KantoRedEnv(start=path)


def test_the_rom_picks_the_profile_and_a_profile_object_is_a_game(tmp_path):
    (rom := tmp_path / "any name.gb").write_bytes(samples.practice().rom)
    assert KantoRedEnv(rom_path=str(rom)).profile.name == "practice"
    assert KantoRedEnv(game=shipped_profile("practice"), rom=rom).profile.name == "practice"
    rom.write_bytes(samples.retitled(rom.read_bytes(), "OTHER"))
    with pytest.raises(InputError, match="titled 'OTHER'"):
        KantoRedEnv(rom)


def test_a_profile_with_few_fields_gives_the_keys_that_it_can(tmp_path):
    few = dict.fromkeys(("ready", "opening", "lost"))
    few |= {"memory": {"x": {"at": 0xC000}}, "cell": {"x": 1}, "tiers": {}}
    few["milestones"] = [{"key": "one", "label": "One", "when": {"x": 1}}]
    profile, rom = samples.write_game(tmp_path, samples.cartridge(samples.HANG), **few)
    assert KantoRedEnv(rom, game=profile).reset()[0].keys() == {"screens", "recent_actions"}
    with pytest.raises(InputError, match="does not define"):
        KantoRedEnv(rom, game=profile, sees=["health"])
    with pytest.raises(InputError, match="no way through its introduction"):
        KantoRedEnv(rom, game=profile, start="after_intro")


def test_human_mode_draws_the_game_in_a_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = KantoRedEnv(start="after_intro", render_mode="human")
    env.reset()
    seen = env.step(RIGHT)[0]
    import sdl2.ext  # only now, since the window imports it without its warning

    drawn = sdl2.ext.pixels3d(sdl2.SDL_GetWindowSurface(env._window._window).contents, False)
    assert (drawn[::8, ::8, 1] == seen["screens"][-1]).all()
    close = sdl2.SDL_Event(type=sdl2.SDL_WINDOWEVENT)
    close.window.event = sdl2.SDL_WINDOWEVENT_CLOSE
    sdl2.SDL_PushEvent(close)
    play(env, [LEFT, LEFT])
    assert (env._window.is_open, env.render()) == (False, None)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"game": "practise"}, "did you mean 'practice'"),
        ({"rom_path": "missing.gb"}, "cannot read"),
        ({"rom_path": "a.gb", "rom": "b.gb"}, "give one"),
        ({"frames": 1}, "from 2 to 600"),
        ({"frames": "24"}, "whole number"),
        ({"sees": ["screen"]}, "did you mean 'screens'"),
        ({"sees": []}, "empty"),
        ({"start": "intro"}, "after_intro"),
        ({"max_idle": 256}, "from 0 to 255"),
        ({"max_steps": 0}, "max_steps"),
        ({"render_mode": "rgb"}, "rgb_array"),
        ({"reward_fn": "explore"}, "did you mean 'exploration'"),
        ({"reward_fn": {"tiles": 1}}, "did you mean 'tile'"),
        ({"reward_fn": {"tile": float("nan")}}, "finite"),
        ({"reward_fn": object()}, "has no calculate, reset, get_info"),
        ({"reward_fn": "no_such_module:Reward"}, "cannot import"),
    ],
)
def test_a_bad_argument_is_explained(arguments, said):
    with pytest.raises(InputError) as caught:
        KantoRedEnv(**arguments)
    assert said in f"{caught.value.message} {caught.value.hint}"


def test_actions_are_checked():
    env = KantoRedEnv()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(A)
    env.reset()
    for action in (8, -1, 1.5, "a", None, [1], np.array([1, 2])):
        with pytest.raises(InputError, match="is not an action"):
            env.step(action)
    assert list(play(env, [np.int64(A), np.array(B), np.array([UP])])[0]["recent_actions"]) == [
        A,
        B,
        UP,
    ]
