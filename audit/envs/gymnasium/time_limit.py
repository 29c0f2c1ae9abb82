"""An attempt is a whole episode, so an environment must end every episode, whatever is played."""

from copy import deepcopy

from audit.base.errors import InputError
from audit.envs.gymnasium.environment import Env

_TRIES, _PATIENCE = 12, 10_000


def time_limit(env: Env, name: str) -> int | None:
    """The most steps of an episode, or None if the environment's own code keeps a limit.

    Raises `InputError` if it shows no limit at all.
    """
    if env.spec and env.spec.max_episode_steps:
        return int(env.spec.max_episode_steps)
    counts_frames = env.spec and env.spec.kwargs.get("max_num_frames_per_episode")  # Atari's
    if counts_frames or _keeps_a_limit(env):
        return None
    raise InputError(
        f"{name} has no time limit, so an exam's episode might never end",
        f"declare one: game: {{gymnasium: {name}, options: {{max_episode_steps: 1000}}}}",
    )


def _keeps_a_limit(env: Env) -> bool:
    """Whether it truncates an episode by itself, or ends all of them after as many steps."""
    space, lengths = deepcopy(env.action_space), set()
    space.seed(0)
    for seed in range(_TRIES):
        env.reset(seed=seed)
        action, steps, terminated = space.sample(), 0, False
        while not terminated:
            if steps == _PATIENCE:
                return False
            if seed % 2:  # every other episode repeats one action, as a stuck policy does
                action = space.sample()
            _, _, terminated, truncated, _ = env.step(action)
            if truncated:
                return True
            steps += 1
        lengths.add(steps)
    return len(lengths) == 1
