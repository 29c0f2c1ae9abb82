"""`audit train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from audit.base.wording import count
from audit.cli.options import RUNS, GameName, RomArgument
from audit.cli.output import JsonFlag, note
from audit.cli.run import conclude_runs, do_jobs

if TYPE_CHECKING:
    from audit.kanto.stream import Stream


def train(
    rom: RomArgument = None,
    session: Annotated[
        str, Option(metavar="NAME", help="Names the declaration, experiments/NAME, and its runs.")
    ] = "train",
    envs: Annotated[
        int | None, Option(metavar="N", min=1, max=256, help="Emulators; by default 16.")
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, max=10**12, help="Actions, over all emulators.")
    ] = None,
    reward: Annotated[
        str | None,
        Option(metavar="NAME", help="default, badges_only, exploration or my_module:MyReward."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, max=2**32 - 1, help="By default 1.")
    ] = None,
    game: GameName = None,
    runs: Annotated[Path, Option("--runs", metavar="DIR", help="Where runs are kept.")] = RUNS,
    stream: Annotated[
        bool, Option("--stream", help="Send the players' positions to a live map.")
    ] = False,
    stream_user: Annotated[
        str | None, Option(metavar="NAME", help="Your name on the map; by default playaudit.")
    ] = None,
    stream_color: Annotated[
        str | None, Option(metavar="#RRGGBB", help="Your colour on the map.")
    ] = None,
    stream_url: Annotated[
        str | None, Option(metavar="URL", help="The relay; by default, the community's public one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Declare and run the built-in ppo agent.

    With no ROM, it plays the practice cartridge. Repeating the command resumes the session, and
    flags that are left out keep their values. More --steps go on in a fork, and another --seed
    begins another run.
    """
    from audit.envs.gameboy.rom import load_rom
    from audit.kanto.stream import COLOR, USER, Stream
    from audit.record.folder import is_run
    from audit.runner.context import Context
    from audit.studies.session import Flags, Session

    opened = Session(session, Flags(rom, game, envs, steps, reward, seed), runs)
    load_rom(opened.profile, rom)
    sender = None
    if stream:
        sender = Stream(opened.profile, stream_url, stream_user or USER, stream_color or COLOR)
    elif stream_user or stream_color or stream_url:
        note("note: nothing is streamed without --stream")
    job = opened.job(Context(rom, on_notice=note))
    if job.finished:
        note(f"the session {session} is finished; to train on, give more --steps")
        conclude_runs([job.folder], (), as_json)
        return
    if sender:
        note(f"streaming positions to {sender.relay.url}")
    try:
        failures = do_jobs([job], rom, 1, None, sender.note if sender else None)
    finally:
        if sender:
            _close(sender)
    conclude_runs([job.folder] if is_run(job.folder.path) else [], failures, as_json)


def _close(stream: "Stream") -> None:
    stream.close()
    offered = count(stream.relay.offered, "batch", "batches")
    note(f"sent {stream.relay.sent:,} of {offered} of positions")
