"""`audit eval`."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from audit.base.wording import count
from audit.cli.options import RomArgument
from audit.cli.output import JsonFlag, note, say, say_json, say_table

if TYPE_CHECKING:
    from audit.envs.gameboy.console import Console
    from audit.envs.gameboy.profile import Profile
    from audit.runner.evaluation import Reach


def eval(
    path: Annotated[
        Path, Argument(metavar="CHECKPOINT", help="A checkpoint, or a run for its newest.")
    ],
    rom: RomArgument = None,
    episodes: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many.")] = 10,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Actions in each; by default, as in training.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Decides every episode's seed.")] = 1,
    render: Annotated[bool, Option("--render", help="Watch in a window, at real speed.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Count the milestones that a frozen policy reaches.

    It plays from power-on. This is no exam.
    """
    from audit.envs.gameboy.emulator import version_change
    from audit.envs.gameboy.environment import load_game
    from audit.runner.evaluation import episode_seeds, load_checkpoint, play_episodes, tally

    candidate = load_checkpoint(path, rom)
    game = load_game(candidate.record.profile, rom)
    profile, steps = game.profile, steps or candidate.episode_steps
    if change := version_change(candidate.record.binding["emulator"]):
        note(f"warning: the game may not behave as in training, because {change}")
    played = []
    with _watching(profile, render) as watch:
        for episode in play_episodes(game, candidate, episode_seeds(seed, episodes), steps, watch):
            played.append(episode)
            furthest = next(reversed(episode.reached), "no milestone")
            note(f"episode {len(played)} of {episodes}: {furthest}")
    rows = tally(profile, played)
    if as_json:
        facts = {"checkpoint": str(candidate.path), "model_sha256": candidate.model_sha256}
        results = {"milestones": list(map(asdict, rows)), "episodes": list(map(asdict, played))}
        say_json({**facts, "actions": candidate.actions, "exam": False, "steps": steps, **results})
        return
    say(f"{candidate.path}, after {count(candidate.actions, 'action')} of training")
    say(f"Episodes from power-on: {episodes:,}, of up to {count(steps, 'action')}\n")
    _say_rows(rows, episodes, candidate.record.milestones)
    run = shlex.quote(str(candidate.path.parent.parent))
    say("\nThis is no exam: it has no controls, is not recorded and supports no claim.")
    say(f"For the run's exams: audit show {run}")


@contextmanager
def _watching(profile: "Profile", render: bool) -> Iterator[Callable[["Console"], None] | None]:
    from audit.kanto.window import Window

    if not render:
        yield None
        return
    with closing(Window(profile.title)) as window:
        if not window.is_open:
            note("warning: there is no display, so the game is not shown")
        yield lambda console: window.show(console.emulator.screen, sum(profile.timing))


def _say_rows(rows: Sequence["Reach"], episodes: int, discovered: Sequence[str]) -> None:
    """Lists what an episode reached or training discovered, and the first milestone beyond."""
    known = [row for row in rows if row.episodes or row.key in discovered]
    beyond = [row for row in rows if row not in known]
    cells = (
        (
            row.key,
            f"{row.episodes}/{episodes}",
            "{:.0%} to {:.0%}".format(*row.interval),
            "-" if row.median_actions is None else f"{row.median_actions:,}",
        )
        for row in known + beyond[:1]
    )
    say_table(("milestone", "reached", "95% interval", "median actions"), cells)
    if beyond[1:]:
        say(f"and {len(beyond) - 1} more that no episode reached")
