"""Where runs are mirrored to: `MLFLOW_TRACKING_URI`, or else a store inside the runs folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from audit.base.errors import AuditError, InputError
from audit.record.folder import is_run

VARIABLE = "MLFLOW_TRACKING_URI"
HOME = ".mlflow"

_SQLITE = "sqlite:///"
_SERVERS = ("http://", "https://")
_DATABASES = ("postgresql", "mysql", "mssql")
_STUDY = re.compile(r".+-[0-9a-f]{8}")


class MirrorError(AuditError):
    """MLflow cannot be reached, or refuses. No run is any the worse for it."""

    exit_code = 1


@dataclass(frozen=True)
class Destination:
    runs: Path
    named: str | None
    """The user's tracking URI. None is the embedded store."""

    @classmethod
    def of(cls, runs: Path) -> Self:
        named = os.environ.get(VARIABLE, "").strip() or None
        if named and named.startswith(_DATABASES):
            raise InputError(
                f"{VARIABLE} names a shared database, where MLflow would store paths of yours",
                "put `mlflow server` in front of it, and name that server",
            )
        return cls(runs.resolve(), named)

    @property
    def home(self) -> Path:
        return self.runs / HOME

    @property
    def artifacts(self) -> Path:
        """Where the embedded store keeps reports."""
        return self.home / "artifacts"

    @property
    def database(self) -> Path | None:
        """The SQLite file, if it is one."""
        if self.named is None:
            return self.home / "mlflow.db"
        if self.named.startswith(_SQLITE):
            return Path(unquote(self.named.removeprefix(_SQLITE).partition("?")[0]))
        return None

    @property
    def uri(self) -> str:
        return self.named or sqlite_uri(self.home / "mlflow.db")

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(_SERVERS)

    @property
    def needs_creating(self) -> bool:
        """Whether there is an SQLite store still to be made, which takes seconds."""
        return self.database is not None and not os.path.exists(self.database)  # noqa: PTH110

    def make_home(self) -> None:
        self.home.mkdir(exist_ok=True)
        if not (self.home / ".gitignore").exists():
            (self.home / ".gitignore").write_text("*\n")

    def __str__(self) -> str:
        return without_passwords(self.named) if self.named else str(self.database)


def sqlite_uri(path: Path) -> str:
    return _SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), str(path))


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def runs_folder_of(path: Path) -> Path:
    """The runs folder that holds a run or a study. Any other folder is taken to be one itself."""
    folder = path.resolve()
    if is_run(folder):
        folder = folder.parent
    is_study = _STUDY.fullmatch(folder.name) and not (folder / HOME).is_dir()
    return folder.parent if is_study else folder
