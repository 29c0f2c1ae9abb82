"""`audit exam BUNDLE`."""

from dataclasses import asdict
from pathlib import Path
from random import SystemRandom

from typer import Exit

from audit.base.errors import InputError
from audit.base.wording import count
from audit.cli.output import note, say, say_json
from audit.cli.tables import say_grades


def exam_bundle(path: Path, seed: int | None, rom: Path | None, as_json: bool) -> None:
    from audit.verify.levels import Options
    from audit.verify.own_sitting import HOLDS_UP, NOT_EXAMINED, examine_bundle

    seed = SystemRandom().randrange(2**31) if seed is None else seed
    sittings = examine_bundle(path, seed, Options(rom=rom, on_phase=note))
    if not sittings:
        hint = "`audit verify` checks its routes"
        raise InputError(f"no run in {path} has had a final sitting to hold again", hint)
    holding = sum(each.outcome == HOLDS_UP for each in sittings)
    if as_json:
        say_json(
            {"ok": holding == len(sittings), "seed": seed, "runs": list(map(asdict, sittings))}
        )
    else:
        for each in sittings:
            say(f"{each.title}: {each.outcome}")
            if each.grades:
                say_grades(each.grades)
                if each.published[0].returns:
                    say(f"published: {each.published[0].score()}")
            for reason in each.reasons:
                say(reason)
            say()
        unexamined = sum(each.outcome == NOT_EXAMINED for each in sittings)
        say(
            f"on seed {seed}, the published result holds up in {holding:,} of "
            f"{count(len(sittings), 'run')}"
            + (f"; {unexamined:,} not examined" if unexamined else "")
        )
    if holding < len(sittings):
        raise Exit(1)
