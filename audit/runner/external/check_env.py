"""Is the environment that a user records the one that was declared, and that exams will use?"""

from gymnasium.envs.registration import EnvSpec

from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.envs.gameboy.console import Game
from audit.envs.gymnasium.environment import Space, World

# What `make` and `make_vec` add to a spec without changing the environment's rules.
_INCIDENTAL = {"render_mode", "num_envs", "vectorization_mode", "vector_kwargs", "wrappers"}


def check_environment(
    game: Game | World, declaration: Declaration, spec: EnvSpec | None, seen: Space, actions: Space
) -> None:
    if isinstance(game, World):
        if difference := _difference(game, spec, seen, actions):
            hint = "make them agree; arguments of gymnasium.make go in game.options"
            raise InputError(f"{game.facts['id']} was declared, and this {difference}", hint)
        return
    sees = ["screens" if name == "pixels" else name for name in declaration.sees]
    shown = set(getattr(seen, "spaces", ()))
    hint = f"change the declaration, or make it with sees={sees}"
    if extra := ", ".join(sorted(shown - set(sees))):
        raise InputError(f"the environment shows {extra}, which 'sees' does not list", hint)
    if lacking := ", ".join(sorted(set(sees) - shown)):
        raise InputError(f"exams would show {lacking}, and the environment does not", hint)


def _difference(world: World, spec: EnvSpec | None, seen: Space, actions: Space) -> str | None:
    """An environment that was not made from the registry can be told only by its spaces."""
    declared = world.make()
    declared.close()
    if spec is None or declared.spec is None:
        same = (seen, actions) == (declared.observation_space, declared.action_space)
        return None if same else "has other spaces"
    if spec.id != declared.spec.id:
        return f"is {spec.id}"
    for key in sorted((spec.kwargs.keys() | declared.spec.kwargs.keys()) - _INCIDENTAL):
        value = spec.kwargs.get(key)
        if key != "max_episode_steps" and repr(value) != repr(declared.spec.kwargs.get(key)):
            return f"has {key}={value!r:.60}"
    return None if actions == declared.action_space else "has other actions"
