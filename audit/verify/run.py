"""Verifying a run's folder."""

from functools import partial

from audit.base.findings import Finding
from audit.base.stored import read_stored
from audit.base.wording import count
from audit.envs.environment import UnavailableError
from audit.envs.gameboy.profile import game_boy
from audit.envs.gameboy.steps import encode
from audit.envs.routes import Place
from audit.exams.claims import verdict
from audit.exams.replay import replay_training
from audit.exams.results import Attempt, Skill
from audit.exams.run_record import RunRecord, check_stored
from audit.policies.actors import MAX_FILE_BYTES
from audit.record.checkpoint import MODEL
from audit.record.entry_types import ActionsEntry
from audit.record.folder import LEDGER, RunFolder
from audit.record.history import History
from audit.record.integrity import check_run
from audit.verify.levels import Options, Stored, Verification
from audit.verify.record import add_claims, check_record
from audit.verify.replay import environment_for, replay_record, settle_replay


def verify_run(result: Verification, folder: RunFolder, options: Options) -> History | None:
    """Adds to `result`. Returns the run's history if nothing at all was found."""
    verified = verify_record(result, folder, options)
    return verified[0] if verified else None


def verify_record(
    result: Verification, folder: RunFolder, options: Options
) -> tuple[History, RunRecord] | None:
    """The same, with the record that was checked."""
    options.on_phase(f"reading {folder.path}")
    before, where = len(result.findings), str(folder.path / LEDGER)
    integrity = check_run(folder)
    result.notes += integrity.notes
    history = integrity.history
    if not result.settle("intact", integrity.findings) or history is None:
        return None
    if problem := check_stored(history.start["declaration"], history.start["profile"]):
        result.settle("intact", [Finding(where, "altered", problem)])
        return None
    record = RunRecord.from_history(history, folder.has_writer())
    if check_record(result, where, record):
        if options.plays:
            replay_record(result, where, record, options, stored_in(folder, history))
        else:
            add_claims(result, record, "--replay was not asked for", None)
    if len(result.findings) == before:
        lines, held = history.position.entries, count(len(history.checkpoints), "checkpoint")
        detail = f"{folder.path}: {lines:,} ledger lines, {held}, {folder.size():,} bytes"
        problems = _count_problems(folder, history, record)
        result.settle("intact", [Finding(where, "recount", each) for each in problems], detail)
    # A live game's play is what it has to show, so all of it is replayed.
    whole = options.training or (options.plays and record.tally)
    if whole and len(result.findings) == before:
        _replay_training(result, folder, history, record, options)
    return (history, record) if len(result.findings) == before else None


def stored_in(folder: RunFolder, history: History) -> Stored:
    """Of a run that has been found intact."""
    return Stored(
        partial(_read_model, folder, history),
        lambda digest: read_stored(folder.policy_file(digest), MAX_FILE_BYTES),
    )


def _read_model(folder: RunFolder, history: History, sha256: str) -> bytes | None:
    """The weights with this hash, unless they are pruned."""
    for number, sealed in history.checkpoints.items():
        if sealed.entry["model_sha256"] == sha256:
            return (folder.checkpoint(number) / MODEL).read_bytes()
    return None


def _count_problems(folder: RunFolder, history: History, record: RunRecord) -> list[str]:
    problems = []
    claims = verdict(record).claims
    if wrong := [claim for claim in claims if claims[claim] != history.sealed.claims[claim]]:
        problems.append(f"the attempts do not give the recorded verdict on {', '.join(wrong)}")
    if history.sealed.mean_return not in (None, record.mean_return):
        problems.append("the attempts do not give the recorded mean return")
    if record.final and record.rulebook.logs_final_sitting:
        played = folder.attempts_of(history, record.final.series)
        if tuple(Attempt.from_json(entry["attempt"]) for entry in played) != record.final.attempts:
            problems.append("the final sitting's attempts are not those that were played")
    for entry, _ in folder.entries(history, "actions"):
        try:
            listed = sum(record.profile.count_actions(piece["steps"]) for piece in entry["pieces"])
        except ValueError as error:
            return [*problems, str(error)]
        if record.tally and _hides_an_import(entry, record):
            return [*problems, "a load brings steps from elsewhere, and is not recorded as shared"]
        if listed != entry["count"]:
            return [*problems, f"an entry counts {entry['count']} actions and lists {listed}"]
    return problems


def _hides_an_import(entry: ActionsEntry, record: RunRecord) -> bool:
    """In a live game, only a shared save leads in by other steps than the profile's opening."""
    event, opening = entry.get("event"), game_boy(record.profile).opening
    if event and event["type"] == "loaded" and event["payload"].get("source") == "shared":
        return False
    known = ("", encode(opening.route) if opening else "")
    return any("state" in piece or piece.get("lead", "") not in known for piece in entry["pieces"])


def _replay_training(
    result: Verification, folder: RunFolder, history: History, record: RunRecord, options: Options
) -> None:
    try:
        environment = environment_for(record, options)
    except UnavailableError:  # as replaying its evidence has said
        return
    options.on_phase(f"replaying the training of {folder.path}")
    entries = folder.entries(history, "actions")
    kept = (entry for entry, sealed in entries if sealed or record.tally)
    pieces = (piece for entry in kept for piece in entry["pieces"])
    found = {Place(*each["place"]): Skill.from_json(each) for each in history.sealed.skills}
    replayed = replay_training(environment, pieces, found)
    what = count(replayed.routes, "training episode")
    settle_replay(result, str(folder.path / LEDGER), record, environment, replayed, what)
