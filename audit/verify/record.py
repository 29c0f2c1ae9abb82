"""The checks on a record that runs and bundles share: recount, replay and re-examination."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from audit.base.extras import MissingExtraError
from audit.base.findings import Finding
from audit.base.wording import count
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.emulator import version_change
from audit.envs.gameboy.rom import load_rom
from audit.exams.recount import describe, recount
from audit.exams.replay import Replayed, replay_evidence
from audit.exams.rules import looser_than_default
from audit.exams.run_record import RunRecord
from audit.verify.levels import INCONCLUSIVE, LEVELS, PASSED, Options, Verification
from audit.verify.reexamine import UnusableModelError, reexamine

if TYPE_CHECKING:  # Gymnasium is imported only for the runs that use it
    from audit.envs.gymnasium.environment import World

Weights = Callable[[str], bytes | None]
"""Gives the model with a SHA-256, if it is at hand."""


def check_record(
    result: Verification, where: str, record: RunRecord, options: Options, weights: Weights
) -> None:
    """Recounts a record, then replays and re-examines it as far as the options ask.

    `where` is the path that findings name.
    """
    name = f"{record.declaration.name} seed {record.seed}"
    problems = recount(record) + _binding_problems(record)
    if not result.settle("intact", _findings(where, "recount", name, problems)):
        return
    notes = [
        f"its exam rules are looser: {rule}"
        for rule in looser_than_default(record.declaration.exams)
    ]
    if lost := sum(not each.replays for sitting in record.sittings for each in sitting.attempts):
        notes.append(f"{count(lost, 'attempt')} did not replay when played, so cannot be checked")
    if not record.profile.is_shipped and not record.profile.gymnasium:
        notes.append(f"its game profile, {record.profile.name}, is not a shipped one")
    budget = record.declaration.budget.actions
    if budget is not None and record.actions > 1.1 * budget:  # a user's loop may end a little late
        notes.append(f"it played {record.actions:,} actions on a budget of {budget:,}")
    if record.updates and not record.actions:
        notes.append("its model changed, and no action of training was recorded")
    if record.rejections:
        rejected = count(record.rejections, "discovery", "discoveries")
        notes.append(f"{rejected} did not replay, so cannot count")
    if record.status != "finished":
        notes.append(f"it is {record.status}, and has had no final sitting")
    result.notes += (f"{name}: {note}" for note in notes)
    if (
        not (options.replay or options.reexamine)
        or (game := game_for(result, record, options)) is None
    ):
        return
    options.on_phase(f"replaying {name}")
    if isinstance(game, Game):
        replayed = replay_evidence(game, record)
    else:
        from audit.exams.environments import replay_environment

        replayed = replay_environment(game, record)
    if not settle_replay(result, where, record, replayed, "routes and attempts", "route"):
        return
    if options.reexamine and record.declaration.needs.weights is None:
        why = "its policy is its author's code, which verification never runs"
        result.record("re-examined", INCONCLUSIVE, f"{name}: {why}")
    elif options.reexamine and isinstance(game, Game):
        options.on_phase(f"re-examining {name}")
        _reexamine(result, where, name, game, record, weights)


def game_for(result: Verification, record: RunRecord, options: Options) -> "Game | World | None":
    """The game to replay on, or None, with the reason recorded, if replay would prove nothing."""
    if record.profile.gymnasium:
        from audit.envs.gymnasium.environment import World

        if (change := World(record.profile).unavailable()) is None:
            return World(record.profile)
    elif (change := version_change(record.binding["emulator"])) is None:
        return Game(record.profile, load_rom(record.profile, options.rom))
    for level in LEVELS[2 : 3 + options.reexamine]:
        result.record(level, INCONCLUSIVE, change)
    return None


def settle_replay(
    result: Verification,
    where: str,
    record: RunRecord,
    replayed: Replayed,
    what: str,
    one: str = "",
) -> bool:
    """`what` was replayed, in the plural; `one` is its singular, if that is irregular."""
    name = f"{record.declaration.name} seed {record.seed}"
    played = count(replayed.routes, one or what.removesuffix("s"), what)
    detail = f"{name}: {played}, {count(replayed.actions, 'action')}"
    return result.settle("replayed", _findings(where, "replay", name, replayed.problems), detail)


def _reexamine(
    result: Verification, where: str, name: str, game: Game, record: RunRecord, weights: Weights
) -> None:
    done = attempts = 0
    for sitting in record.sittings:
        model = weights(sitting.model_sha256) if sitting.model_sha256 else None
        if sitting.model_sha256 and model is None:
            if sitting.kind == "final":
                result.record("re-examined", INCONCLUSIVE, f"{name}: its weights are not here")
            continue
        try:
            again = reexamine(game, record, sitting, model)
        except MissingExtraError as error:
            result.record("re-examined", INCONCLUSIVE, f"{error.message}; {error.hint}")
            return
        except UnusableModelError as error:
            result.settle("re-examined", _findings(where, "re-examination", name, [str(error)]))
            return
        done, attempts = done + 1, attempts + again.attempts
        differ = f"{len(again.differing)} of {count(again.attempts, 'attempt')}"
        tally = f"sitting {sitting.number}: {differ} differ{'s' * (len(again.differing) == 1)}"
        if again.differing and again.platform_changes:
            changes = "; ".join(again.platform_changes)
            result.record(
                "re-examined", INCONCLUSIVE, f"{name}: {tally}, on another platform ({changes})"
            )
        elif again.differing:
            problem = f"{tally} from what the policy plays, first {describe(again.differing[0])}"
            result.settle("re-examined", _findings(where, "re-examination", name, [problem]))
    if done:
        held = count(len(record.sittings), "sitting")
        detail = f"{name}: {count(attempts, 'attempt')} in {done} of {held}"
        result.record("re-examined", PASSED, detail)


def _binding_problems(record: RunRecord) -> list[str]:
    actual = {
        "rom_sha256": record.profile.rom.sha256,
        "profile_sha256": record.profile.sha256,
        "declaration_sha256": record.declaration.sha256,
    }
    return [f"it is not bound to its {key}" for key in actual if record.binding[key] != actual[key]]


def _findings(where: str, rule: str, name: str, problems: list[str]) -> list[Finding]:
    return [Finding(where, rule, f"{name}: {problem}") for problem in problems]
