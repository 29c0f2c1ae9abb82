"""Verifying whatever a path holds: a bundle, a checkpoint, a register, a run or many runs."""

from pathlib import Path

from audit.base.errors import EvidenceError, InputError
from audit.base.findings import Finding
from audit.base.wording import count
from audit.bundle.layout import is_bundle
from audit.record.folder import find_runs, is_run
from audit.verify.checkpoint import is_checkpoint, verify_checkpoint
from audit.verify.levels import NOT_CHECKED, Options, Verification


def verify(path: Path, options: Options, against: str | None = None) -> Verification:
    result = Verification()
    if path.is_file():
        path = _folder_of(path)
    try:
        if against is None and is_bundle(path):  # first, so that no added file can disguise it
            from audit.verify.bundle import verify_bundle  # late, since it needs Arrow

            verify_bundle(result, path, options)
        elif against is None and is_checkpoint(path):
            verify_checkpoint(result, path)
        else:
            _verify_other(result, path, options, against)
    except EvidenceError as error:
        result.settle(
            "intact", list(error.findings) or [Finding(str(path), "altered", error.message)]
        )
    if options.key is not None and result.levels["signed"].standing == NOT_CHECKED:
        result.settle(
            "signed", [Finding(str(path), "unsigned", "nothing here is signed by the key")]
        )
    for level, what in (("replayed", "a route"), ("re-examined", "a sitting whose policy is here")):
        unasked = not options.asks_for(level) or result.findings
        if result.levels[level].standing == NOT_CHECKED and not unasked:
            result.skip(level, f"nothing here has {what}", asked=True)
    return result


def _folder_of(file: Path) -> Path:
    """Naming a ledger, a manifest or any other part means the folder that it belongs to."""
    if not (is_run(file.parent) or is_bundle(file.parent) or is_checkpoint(file.parent)):
        hint = "name the folder of a run, a checkpoint, a bundle or a register; unpack an archive"
        raise InputError(f"{file} is a file, and no part of a run or a bundle", hint)
    return file.parent


def _verify_other(result: Verification, path: Path, options: Options, against: str | None) -> None:
    """Imported late: they take longer to load than a large checkpoint does to hash."""
    from audit.bundle.accounting import ONE_SEED, lone_seeds
    from audit.decisions.register import is_register
    from audit.decisions.verify import verify_register
    from audit.verify.citations import check_citation
    from audit.verify.run import verify_record

    register = not is_run(path) and (against is not None or is_register(path))
    if register:
        findings, result.notes, entries = verify_register(path, check_citation, against)
        result.settle("intact", findings, f"{count(entries, 'decision')} and the cited evidence")
    runs = [] if register and not path.is_dir() else find_runs([path])
    if not runs and not register:
        hint = "name a run, a folder of runs, a checkpoint, a bundle or a decision register"
        raise InputError(f"there is nothing to verify in {path}", hint)
    sound = filter(None, (verify_record(result, folder, options) for folder in runs))
    lone = lone_seeds(record for _, record in sound)
    result.notes += [f"{name}: {ONE_SEED}" for name in lone]
