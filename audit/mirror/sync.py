"""Bringing MLflow up to date with some runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from audit.base.errors import AuditError
from audit.mirror.backlog import Backlog
from audit.mirror.destination import Destination, MirrorError
from audit.mirror.follower import Follower
from audit.mirror.store import Store
from audit.record.folder import RunFolder, is_run


class Mirror:
    """The folders need not hold runs yet. MLflow is imported once one of them does."""

    def __init__(self, destination: Destination, folders: Iterable[Path]) -> None:
        self.followers = [Follower(RunFolder(path)) for path in folders]
        self.failures: dict[Path, AuditError] = {}
        """Runs that the last pass could not read or send, which did not stop the others."""
        self._destination = destination
        self._store: Store | None = None

    def catch_up(
        self,
        on_phase: Callable[[str], None] = lambda phase: None,
        until: Callable[[], bool] = lambda: False,
    ) -> None:
        """One pass, with the slow reports last. Raises `MirrorError` if MLflow fails."""
        backlog, self.failures = Backlog(self._destination), {}
        owed = set(backlog.runs())
        begun = [each for each in self.followers if is_run(each.folder.path)]
        if not begun:
            return
        store = self._store = self._store or Store(self._destination)
        for follower in takewhile(lambda _: not until(), begun):
            with self._apart(follower.folder.path):
                follower.follow(store)
        for follower in takewhile(lambda _: not until(), begun):
            if follower.report_due:
                on_phase(f"attaching the report of {follower.folder.path}")
                with self._apart(follower.folder.path):
                    follower.report(store)
            if owed and follower.folder.path.resolve() in owed:
                backlog.discard(follower.folder.path)

    @contextmanager
    def _apart(self, path: Path) -> Iterator[None]:
        try:
            yield
        except MirrorError:
            raise
        except AuditError as error:
            self.failures[path] = error
        except (OSError, KeyError, TypeError, ValueError) as error:
            hint = "`audit verify` says what is wrong with it"
            self.failures[path] = AuditError(f"cannot read {path}: {error}", hint)
