"""Which earlier run a program goes on with, so that it never restarts or mixes without a word."""

import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from audit.base.errors import EvidenceError, InputError
from audit.base.wording import count
from audit.record.entry_types import RunFacts
from audit.record.fingerprints import changed_files, changed_values, own_sha256
from audit.record.folder import RunFolder, is_run
from audit.record.history import History
from audit.runner.reopening import IF_CHANGED

IfChanged = Literal["fork", "anew"] | None

_TASK = ("game", "frames", "sees", "assistance", "reward", "success", "exams")
"""A fork keeps these, since its parent's episodes and sittings stand in its ledger."""
_SCHEDULE = ("exams.every", "exams.share")
_SUFFIX = re.compile(r"(-(fork|anew)-\d+)+$")
_MOST_SHOWN = 12


@dataclass
class Earlier:
    """A run of the same experiment, beside the one that the program would begin `now`."""

    folder: RunFolder
    now: RunFacts

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.folder.summary_or_damage()

    @cached_property
    def history(self) -> History:
        return self.folder.read_indexed()

    @property
    def name(self) -> str:
        return _SUFFIX.sub("", self.folder.path.name)

    @property
    def finished(self) -> bool:
        return bool(self.summary["status"] == "finished")

    @property
    def left_unfinished(self) -> bool:
        """With training that it would be a loss to repeat, and no process at work on it."""
        ended = self.summary["status"] not in ("finished", "running", "damaged")
        return ended and bool(self.summary["actions"] or self.summary["claims"].get("activity"))

    @cached_property
    def changes(self) -> list[str]:
        """A finished run stays the program's own when a library or the machine changes."""
        start, now = self.history.start, self.now
        before, after = start["binding"], now["binding"]
        found = [_was(*each) for each in self._declared_changes]
        found += _source_changes(before["source"]["files"], after["source"]["files"], "./")
        found += (_was(*each) for each in changed_values(before["emulator"], after["emulator"]))
        if not found and before["profile_sha256"] != after["profile_sha256"]:
            found.append("the game's profile was changed")
        if self.finished:
            return found
        for part in ("libraries", "platform"):
            # A library that one of them has not imported yet is no change.
            changed = changed_values(before[part], after[part])
            found += (_was(*each) for each in changed if None not in each or each[0].isupper())
        if _source_changes(before["source"]["files"], after["source"]["files"], "audit/"):
            found.append("playaudit was changed")
        return list(dict.fromkeys(found))

    @property
    def is_alike(self) -> bool:
        """Whether it has the same declaration and settings."""
        return not self._declared_changes

    @property
    def program(self) -> str | None:
        return _program(self.history.start)

    def is_this_programs(self, path: Path) -> bool:
        forked = len(self.history.starts) > 1
        return self.folder.path.parent == path.parent or (
            forked and self.program == _program(self.now)
        )

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be forked."""
        if self.history.start["rules"] == 1:
            return "playaudit 0.1.0 began it, and can finish it"
        keys = [key for key, *_ in self._declared_changes if key not in _SCHEDULE]
        fixed = [key for key in keys if key.partition(".")[0] in _TASK]
        return f"a fork cannot change {', '.join(fixed)}" if fixed else None

    @property
    def _declared_changes(self) -> list[tuple[str, Any, Any]]:
        changed = changed_values(self.history.start["declaration"], self.now["declaration"])
        return [each for each in changed if each[0] != "source"]


class Choice(NamedTuple):
    action: Literal["begin", "resume", "fork", "pass over"]
    run: Earlier | None = None
    """For `begin`, one that it leaves behind."""


def choose(path: Path, now: RunFacts, if_changed: IfChanged) -> Choice:
    """`path` is where a new run would go. Raises `InputError` if the user must choose."""
    everything = list(_of_experiment(path, now))
    namesakes = [each for each in everything if each.name == path.name]
    beside = [each for each in namesakes if each.folder.path.parent == path.parent]
    if len(beside) == 1 and _is_readable(beside[0], path) and not beside[0].changes:
        return Choice("resume", beside[0])  # a large sweep need not be read
    same = [each for each in namesakes if _is_readable(each, path)]
    same.sort(key=lambda each: (len(each.history.starts), each.history.last_time), reverse=True)
    if exact := next((each for each in same if not each.changes), None):
        return Choice("resume", exact)
    # One of a sweep goes on with its own settings' run, and with no other's.
    same = [each for each in same if each.is_alike] or same
    parents = {start["parent"]["run"] for each in same for start in each.history.starts[1:]}
    same = [each for each in same if each.history.run not in parents]
    same.sort(key=lambda each: each.history.last_time, reverse=True)
    if not same:
        return Choice("begin")
    nearest = min(same, key=lambda each: len(each.changes))
    unfinished = next((each for each in (nearest, same[0]) if each.left_unfinished), None)
    if unfinished is None and nearest.finished and not nearest.obstacle and if_changed != "anew":
        sibling = _unfinished_sibling(nearest, everything, path)
        if sibling and (if_changed == "fork" or sibling.is_this_programs(path)):
            return Choice("pass over", nearest)
        if sibling:
            raise _must_choose(sibling, nearest)
        if nearest.is_alike:
            return Choice("fork" if if_changed else "begin", nearest)
    if unfinished is None or if_changed == "anew":
        left = nearest.summary["status"] not in ("finished", "running")
        return Choice("begin", unfinished or (nearest if left else None))
    if if_changed == "fork" and not unfinished.obstacle:
        return Choice("fork", unfinished)
    raise _must_choose(unfinished, unfinished)


def in_words(changes: list[str]) -> str:
    more = [f"and {len(changes) - _MOST_SHOWN} more"] * (len(changes) > _MOST_SHOWN)
    return "".join(f"\n  {each}" for each in changes[:_MOST_SHOWN] + more)


def _must_choose(unfinished: Earlier, compared: Earlier) -> InputError:
    trained = count(unfinished.summary["actions"], "action")
    message = f"{unfinished.folder.path} is unfinished after {trained}, and this has changed since:"
    anew = f"with {IF_CHANGED}=anew to leave it and start anew"
    hint = f"run the program with {IF_CHANGED}=fork to continue it as a recorded fork, or {anew}"
    if compared.obstacle:
        hint = f"{compared.obstacle}. Undo the change, or run the program {anew}"
    return InputError(message + in_words(compared.changes), hint)


def _unfinished_sibling(finished: Earlier, everything: list[Earlier], path: Path) -> Earlier | None:
    """Another run that its program left unfinished, or the newest fork of that."""
    for other in (each for each in everything if each.left_unfinished and _is_readable(each, path)):
        beside = other.folder.path.parent == finished.folder.path.parent
        if beside or (finished.is_alike and other.program == finished.program):
            namesakes = [e for e in everything if e.name == other.name and _is_readable(e, path)]
            family = [e for e in namesakes if e.history.starts[0] == other.history.starts[0]]
            newest = max(family, key=lambda each: len(each.history.starts))
            if newest is not other and newest.is_this_programs(path):
                return newest
            begun_anew = beside and any(e.folder.path.parent == path.parent for e in namesakes)
            if newest.left_unfinished and not begun_anew:
                return newest
    return None


def _program(facts: RunFacts) -> str | None:
    return own_sha256(facts["binding"]["source"]["files"])


def _of_experiment(path: Path, now: RunFacts) -> Iterator[Earlier]:
    name = glob.escape(now["declaration"]["name"])
    for each in sorted(path.parent.parent.glob(f"{name}-{'[0-9a-f]' * 8}/*")):
        if is_run(each) and not each.name.startswith("."):
            yield Earlier(RunFolder(each), now)


def _is_readable(run: Earlier, path: Path) -> bool:
    """Damage to another experiment's run is no reason to refuse this one."""
    if run.folder.path.parent == path.parent and run.name == path.name:
        return run.history.declaration.kind.own_loop
    with suppress(EvidenceError):
        return run.history.declaration.kind.own_loop
    return False


def _source_changes(before: Mapping[str, str], now: Mapping[str, str], prefix: str) -> list[str]:
    """Files that have only moved are as they were."""
    old, new = (
        {n: sha for n, sha in each.items() if n.startswith(prefix)} for each in (before, now)
    )
    if sorted(old.values()) == sorted(new.values()):
        return []
    return [each.removeprefix("./") for each in changed_files(old, new)]


def _was(key: str, was: Any, now: Any) -> str:
    return f"{key} was {was!s:.80}, and is {now!s:.80}"
