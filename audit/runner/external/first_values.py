"""The numbers that a program begins with. If they differ when it resumes, a setting has changed."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from audit.base.errors import InputError
from audit.runner.external.state.restoring import Setting

Numbers = Mapping[str, Any]
TRACKED, VARIABLES, ARGUMENTS = "tracked", "variables", "arguments"
_MOST_NAMED = 5


class OtherSettingsError(InputError):
    """The program is at fault, and the run is as it was."""

    def __init__(self, changes: str) -> None:
        super().__init__(
            f"the run was trained with other settings: {changes}",
            "undo that, or give audit.start or AuditCallback the settings= that tell runs apart",
        )


class FirstValues:
    """Compares those of this program with those of the one that wrote the checkpoint.

    Args:
        before: The checkpoint's, by kind and path.
        may_differ: Whether the program is known to have changed.
        tell: Gets a line about numbers that differ, and may well be no settings.
    """

    def __init__(
        self, before: Mapping[str, Numbers], may_differ: bool, tell: Callable[[str], None]
    ) -> None:
        self.now: dict[str, Numbers] = {}
        self._before, self._may_differ, self._tell = before, may_differ, tell

    def compare(self, kind: str, is_setting: Callable[[str], bool]) -> None:
        before, now = {} if self._may_differ else self._before.get(kind, {}), self.now[kind]
        changed = [
            path
            for path in changed_paths(before, now)
            if not (isinstance(now[path], str) or _is_like_a_time(now[path]))  # words are names
        ]
        if settings := list(filter(is_setting, changed)):
            raise OtherSettingsError(in_words(settings, before, now))
        if changed := [path for path in changed if not isinstance(now[path], bool)]:
            self._tell(f"before the loop, {in_words(changed, before, now)}")

    def setting(self, kind: str) -> Setting | None:
        """In a changed program, a value that training never changed is the program's."""
        before, now = self._before.get(kind, {}), self.now[kind]
        if not self._may_differ:
            return None
        return lambda path, stored: before.get(path) == stored != now.get(path, stored)


def changed_paths(before: Numbers, now: Numbers) -> list[str]:
    """Of those that both have. NaN equals itself here."""
    return [path for path in now if path in before and repr(before[path]) != repr(now[path])]


def in_words(paths: list[str], before: Numbers, now: Numbers) -> str:
    named = [f"{p.removeprefix('__main__.')} was {before[p]} and is {now[p]}" for p in paths]
    return ", ".join(named[:_MOST_NAMED] + ["and more"] * (len(named) > _MOST_NAMED))


def is_date(number: float) -> bool:
    return 1e9 < number < math.inf and number % 1000 != 0


def _is_like_a_time(number: float) -> bool:
    """Scripts note when they began, and few settings look like a clock's reading."""
    return is_date(number) or (10 < number < math.inf and number % 0.5 != 0)
