"""From a declaration's `reward` to what its lanes are given."""

from pathlib import Path

from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.kanto.declared_reward import RewardError, RewardSpec
from audit.record.home import home_of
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
    if home := home_of(writer.folder.path, writer.history.start):
        return RewardSpec(declaration.own_reward, home)
    raise RewardError("the reward's files changed as the run began", "undo the changes")
