"""`audit doctor`, `audit smoke-test` and `audit bootstrap-test`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from typer import Exit

from audit.base.findings import Finding
from audit.cli.options import GameName, Rom
from audit.cli.output import JsonFlag, conclude, say

if TYPE_CHECKING:
    from audit.envs.gameboy.selftest import Check


def doctor(game: GameName = None, rom: Rom = None, as_json: JsonFlag = False) -> None:
    """Check the installation and the ROMs.

    For a Game Boy ROM that no profile knows, print the block that a new profile needs.
    """
    from audit.envs.gameboy.doctor import diagnose

    found = diagnose(game, rom)
    unknown = found.unknown_rom
    block = unknown and {"title": unknown.title, "bytes": unknown.bytes, "sha256": unknown.sha256}
    if not as_json:
        _say_checks(found.checks, found.absent)
        if block:
            say("\nA profile for this ROM needs:\n\nrom:")
            for key, value in block.items():
                say(f"  {key}: {json.dumps(value)}")
            say()
    _conclude(found.game, found.checks, as_json, found.absent, rom=block)


def smoke_test(game: GameName = None, rom: Rom = None, as_json: JsonFlag = False) -> None:
    """Check that a game boots, obeys buttons and restores."""
    from audit.envs.gameboy import selftest
    from audit.envs.gameboy.choice import choose_game

    chosen = choose_game(game, rom)
    _report(chosen.profile.name, selftest.smoke_test(chosen), as_json)


def bootstrap_test(game: GameName = None, rom: Rom = None, as_json: JsonFlag = False) -> None:
    """Play a game's opening twice from power-on, and compare."""
    from audit.envs.gameboy import selftest
    from audit.envs.gameboy.choice import choose_game

    chosen = choose_game(game, rom)
    _report(chosen.profile.name, selftest.bootstrap_test(chosen), as_json)


def _report(game: str, checks: Sequence["Check"], as_json: bool) -> None:
    if not as_json:
        _say_checks(checks)
    _conclude(game, checks, as_json)


def _rows(checks: Sequence["Check"], absent: Sequence["Check"]) -> list[dict[str, str]]:
    statuses = ["ok" if check.ok else "failed" for check in checks] + ["absent"] * len(absent)
    return [
        {"name": check.name, "status": status, "detail": check.detail}
        | ({} if check.ok else {"hint": check.hint})
        for check, status in zip((*checks, *absent), statuses, strict=True)
    ]


def _say_checks(checks: Sequence["Check"], absent: Sequence["Check"] = ()) -> None:
    rows = _rows(checks, absent)
    width = max(len(row["name"]) for row in rows) + 2
    for row in rows:
        say(f"{row['name']:<{width}}{row['status']:<8}{row['detail']}")
        if "hint" in row:
            say(" " * (width + 8) + f"hint: {row['hint']}")


def _conclude(
    game: str | None,
    checks: Sequence["Check"],
    as_json: bool,
    absent: Sequence["Check"] = (),
    **more: object,
) -> None:
    failed = [check for check in checks if not check.ok]
    if failed and not as_json:  # each is already shown, with its hint
        say(f"failed: {len(failed)} of {len(checks)} checks")
        raise Exit(1)
    findings = [
        Finding(
            game or check.name, check.name.lower().replace(" ", "-"), check.detail, hint=check.hint
        )
        for check in failed
    ]
    clean = f"ok: {game} passes {len(checks)} checks"
    conclude(findings, as_json, clean, game=game, checks=_rows(checks, absent), **more)
