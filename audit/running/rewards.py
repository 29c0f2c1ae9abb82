"""From a declaration's `reward` to what its lanes are given."""

from pathlib import Path

from audit.base.errors import InputError
from audit.base.hashing import file_sha256
from audit.declare.declaration import Declaration
from audit.kanto.declared_reward import RewardError, RewardSpec
from audit.record.writer import RunWriter


def check_reward(declaration: Declaration, home: Path) -> None:
    """Refuses a user's reward that cannot be made, before there is a run for it to fail."""
    if declaration.own_reward:
        try:
            RewardSpec(declaration.own_reward, home).make()
        except RewardError as error:
            raise InputError(error.message, error.hint) from None


def reward_of(declaration: Declaration, writer: RunWriter) -> RewardSpec | None:
    """None if nothing is ever paid."""
    if not declaration.own_reward:
        return RewardSpec(dict(declaration.reward)) if declaration.reward else None
    run, start = writer.folder.path, writer.history.start
    bound = {n: sha for n, sha in start["binding"]["source"]["files"].items() if n[:2] == "./"}
    # The run may have been moved together with its workspace, or away from it.
    for home in (run.resolve() / each for each in start["home"]):
        if all((home / n).is_file() and file_sha256(home / n) == bound[n] for n in bound):
            return RewardSpec(declaration.own_reward, home.resolve())
    raise RewardError("the reward's files changed as the run began", "undo the changes")
