"""The checks on a dossier that runs and bundles share: recount, replay and re-examination."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from audit.base.extras import MissingExtraError
from audit.base.findings import Finding
from audit.base.schema import first_violation
from audit.base.wording import count
from audit.declare.declaration import Declaration
from audit.evidence.verification.levels import INCONCLUSIVE, LEVELS, PASSED, Options, Verification
from audit.games.console import Game
from audit.games.emulator import version_change
from audit.games.profile import Profile
from audit.games.rom import load_rom
from audit.judge.dossier import Dossier
from audit.judge.recount import describe, recount
from audit.judge.reexamine import UnusableModelError, reexamine
from audit.judge.replay import Replayed, replay_evidence
from audit.judge.rules import looser_than_default

if TYPE_CHECKING:  # Gymnasium is imported only for the runs that use it
    from audit.games.environment import World

Weights = Callable[[str], bytes | None]
"""Gives the model with a SHA-256, if it is at hand."""


def check_stored(declaration: Any, profile: Any) -> str | None:
    """Why a stored declaration and profile cannot be made into a dossier, or None."""
    kind = "environment" if isinstance(profile, dict) and "gymnasium" in profile else "profile"
    for name, value in (("experiment", declaration), (kind, profile)):
        if violation := first_violation(value, name):
            return f"its {name} is not valid: {violation}"
    try:
        Declaration.from_json(declaration)
        Profile.from_json(profile)
    except (KeyError, TypeError, ValueError) as error:
        return f"its declaration or profile is not a resolved one: {error}"
    return None


def check_dossier(
    result: Verification, where: str, dossier: Dossier, options: Options, weights: Weights
) -> None:
    """Recounts a dossier, then replays and re-examines it as far as the options ask.

    `where` is the path that findings name.
    """
    name = f"{dossier.declaration.name} seed {dossier.seed}"
    problems = recount(dossier) + _binding_problems(dossier)
    if not result.settle("intact", _findings(where, "recount", name, problems)):
        return
    notes = [
        f"its exam rules are looser: {rule}"
        for rule in looser_than_default(dossier.declaration.exams)
    ]
    if lost := sum(not each.replays for sitting in dossier.sittings for each in sitting.attempts):
        notes.append(f"{count(lost, 'attempt')} did not replay when played, so cannot be checked")
    if not dossier.profile.is_shipped and not dossier.profile.gymnasium:
        notes.append(f"its game profile, {dossier.profile.name}, is not a shipped one")
    budget = dossier.declaration.budget.actions
    if budget is not None and dossier.actions > 1.1 * budget:  # a user's loop may end a little late
        notes.append(f"it played {dossier.actions:,} actions on a budget of {budget:,}")
    if dossier.updates and not dossier.actions:
        notes.append("its model changed, and no action of training was recorded")
    if dossier.rejections:
        rejected = count(dossier.rejections, "discovery", "discoveries")
        notes.append(f"{rejected} did not replay, so cannot count")
    if dossier.status != "finished":
        notes.append(f"it is {dossier.status}, and has had no final sitting")
    result.notes += (f"{name}: {note}" for note in notes)
    if (
        not (options.replay or options.reexamine)
        or (game := game_for(result, dossier, options)) is None
    ):
        return
    options.on_phase(f"replaying {name}")
    if isinstance(game, Game):
        replayed = replay_evidence(game, dossier)
    else:
        from audit.judge.environments import replay_environment

        replayed = replay_environment(game, dossier)
    if not settle_replay(result, where, dossier, replayed, "routes and attempts", "route"):
        return
    if options.reexamine and dossier.declaration.needs.weights is None:
        why = "its policy is its author's code, which verification never runs"
        result.record("re-examined", INCONCLUSIVE, f"{name}: {why}")
    elif options.reexamine and isinstance(game, Game):
        options.on_phase(f"re-examining {name}")
        _reexamine(result, where, name, game, dossier, weights)


def game_for(result: Verification, dossier: Dossier, options: Options) -> "Game | World | None":
    """The game to replay on, or None, with the reason recorded, if replay would prove nothing."""
    if dossier.profile.gymnasium:
        from audit.games.environment import World

        if (change := World(dossier.profile).unavailable()) is None:
            return World(dossier.profile)
    elif (change := version_change(dossier.binding["emulator"])) is None:
        return Game(dossier.profile, load_rom(dossier.profile, options.rom))
    for level in LEVELS[2 : 3 + options.reexamine]:
        result.record(level, INCONCLUSIVE, change)
    return None


def settle_replay(
    result: Verification, where: str, dossier: Dossier, replayed: Replayed, what: str, one: str = ""
) -> bool:
    """`what` was replayed, in the plural; `one` is its singular, if that is irregular."""
    name = f"{dossier.declaration.name} seed {dossier.seed}"
    played = count(replayed.routes, one or what.removesuffix("s"), what)
    detail = f"{name}: {played}, {count(replayed.actions, 'action')}"
    return result.settle("replayed", _findings(where, "replay", name, replayed.problems), detail)


def _reexamine(
    result: Verification, where: str, name: str, game: Game, dossier: Dossier, weights: Weights
) -> None:
    done = attempts = 0
    for sitting in dossier.sittings:
        model = weights(sitting.model_sha256) if sitting.model_sha256 else None
        if sitting.model_sha256 and model is None:
            if sitting.kind == "final":
                result.record("re-examined", INCONCLUSIVE, f"{name}: its weights are not here")
            continue
        try:
            again = reexamine(game, dossier, sitting, model)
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
        held = count(len(dossier.sittings), "sitting")
        detail = f"{name}: {count(attempts, 'attempt')} in {done} of {held}"
        result.record("re-examined", PASSED, detail)


def _binding_problems(dossier: Dossier) -> list[str]:
    actual = {
        "rom_sha256": dossier.profile.rom.sha256,
        "profile_sha256": dossier.profile.sha256,
        "declaration_sha256": dossier.declaration.sha256,
    }
    return [
        f"it is not bound to its {key}" for key in actual if dossier.binding[key] != actual[key]
    ]


def _findings(where: str, rule: str, name: str, problems: list[str]) -> list[Finding]:
    return [Finding(where, rule, f"{name}: {problem}") for problem in problems]
