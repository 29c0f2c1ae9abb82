"""The values that a program begins with. If they differ when it resumes, a setting has changed."""

from collections.abc import Callable, Mapping
from typing import Any

from audit.base.errors import InputError
from audit.runner.external.state.restoring import Setting

Numbers = Mapping[str, Any]
TRACKED, VARIABLES, ARGUMENTS = "tracked", "variables", "arguments"
_MOST_NAMED = 5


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
        changed = [path for path in now if repr(before.get(path, now[path])) != repr(now[path])]
        changed = [path for path in changed if _may_be_a_setting(kind, now[path])]

        def in_words(paths: list[str]) -> str:
            named = [
                f"{p.removeprefix('__main__.')} was {before[p]} and is {now[p]}" for p in paths
            ]
            return ", ".join(named[:_MOST_NAMED] + ["and more"] * (len(named) > _MOST_NAMED))

        if settings := list(filter(is_setting, changed)):
            hint = "undo that, or tell runs apart: give audit.start or AuditCallback the program's "
            hint += "seed= and settings="
            raise InputError(f"the run was trained with other settings: {in_words(settings)}", hint)
        if changed := [path for path in changed if not isinstance(now[path], bool)]:
            self._tell(f"before the loop, {in_words(changed)}")

    def setting(self, kind: str) -> Setting | None:
        """In a changed program, a value that training never changed is the program's."""
        before, now = self._before.get(kind, {}), self.now[kind]
        if not self._may_differ:
            return None
        return lambda path, stored: before.get(path) == stored != now.get(path, stored)


def _may_be_a_setting(kind: str, value: Any) -> bool:
    """Scripts note when they began, and outside their arguments, text is often a name."""
    if isinstance(value, str):
        return kind == ARGUMENTS
    is_date, is_duration = value > 1e9 and value % 1000 != 0, value > 10 and value % 0.5 != 0
    return not (is_date or (is_duration and kind != ARGUMENTS))
