"""The numbers that a program begins with. If they differ when it resumes, a setting has changed."""

from collections.abc import Mapping

from audit.runner.external.state.restoring import Setting

Numbers = Mapping[str, float]
_MOST_NAMED = 5


def changed(before: Numbers, now: Numbers) -> list[str]:
    return [path for path in now if path in before and repr(before[path]) != repr(now[path])]


def without_times(paths: list[str], now: Numbers) -> list[str]:
    """Scripts note when they began, and few settings look like a clock's reading."""
    return [path for path in paths if not _is_like_a_time(now[path])]


def in_words(paths: list[str], before: Numbers, now: Numbers) -> str:
    named = [f"{_name(path)} was {before[path]} and is {now[path]}" for path in paths]
    return ", ".join(named[:_MOST_NAMED] + ["and more"] * (len(named) > _MOST_NAMED))


def new_settings_win(before: Numbers, now: Numbers) -> Setting:
    """In a fork, a number that training never changed is the program's, not the checkpoint's."""
    return lambda path, stored: now.get(path, stored) if before.get(path) == stored else stored


def _is_like_a_time(number: float) -> bool:
    return (number > 1e9 and number % 1000 != 0) or (number > 10 and number % 0.5 != 0)


def _name(path: str) -> str:
    return path.removeprefix("__main__.")
