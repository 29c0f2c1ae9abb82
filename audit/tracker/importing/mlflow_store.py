"""An MLflow store on disk, read by MLflow's client. It reads a copy, since opening one writes."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from audit.base.errors import InputError
from audit.base.extras import require
from audit.base.mlflow import RUN_TAG, import_mlflow
from audit.tracker.importing.log import Log

_SQLITE = b"SQLite format 3\0"


def is_store(path: Path) -> bool:
    """A folder such as mlruns, or a database such as mlflow.db."""
    if path.is_dir():
        return any(path.glob("[0-9]*/*/meta.yaml"))
    if path.suffix not in (".db", ".sqlite", ".sqlite3") or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1 << 20)
    return start.startswith(_SQLITE) and b"run_uuid" in start


def read_store(path: Path) -> list[Log]:
    """Its runs, but for deleted ones and those that mirror ours."""
    require("mlflow", "reading an MLflow store")
    import_mlflow()
    with TemporaryDirectory() as scratch, _allowing_folders():
        endings: dict[str | None, list[str]] = defaultdict(list)
        copy = Path(scratch, "store")
        uri = (_copy_folder if path.is_dir() else _copy_database)(path, copy, endings)
        try:
            return list(_logs(_client(uri), path, endings))
        except Exception as error:  # MLflow passes on those of SQLAlchemy and of YAML
            reason = str(error).partition("\n")[0][:200]
            hint = "restore it from a copy" + (f": {endings[None][0]}" if endings[None] else "")
            raise InputError(f"MLflow cannot list the runs of {path}: {reason}", hint) from None


def _client(uri: str) -> Any:
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    try:
        return MlflowClient(uri)
    except MlflowException as error:
        if "out-of-date" not in str(error):
            raise
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", uri]
    subprocess.run(command, capture_output=True, check=True)
    return MlflowClient(uri)


def _logs(client: Any, path: Path, endings: dict[str | None, list[str]]) -> Iterator[Log]:
    for experiment in _pages(client.search_experiments):
        for run in _pages(client.search_runs, [experiment.experiment_id]):
            if RUN_TAG in run.data.tags:
                continue
            own, title = run.info.run_id, run.info.run_name or ""
            names = [title] if experiment.name == "Default" else [experiment.name, title]
            log = Log(f"{path.resolve()}#{own}", names, endings=endings[None] + endings[own])
            log.add_settings(sorted(run.data.params.items()))
            log.note_time((run.info.start_time or 0) / 1000)
            metrics = {}
            for name in run.data.metrics:
                try:
                    points = client.get_metric_history(own, name)
                except Exception:
                    log.endings.append(f"{path} has lost the metric {name} of run {own}")
                    continue
                points.sort(key=lambda each: (each.step, each.timestamp))
                metrics[name] = [(each.step, each.value) for each in points]
            log.take_metrics("MLflow", metrics)
            yield log


def _pages(search: Any, *arguments: Any) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        yield from (page := search(*arguments, page_token=page.token))


def _copy_folder(path: Path, copy: Path, endings: dict[str | None, list[str]]) -> str:
    """One broken line would make MLflow give up the whole run, so the copy ends before it."""

    def bulky(folder: str, names: list[str]) -> list[str]:
        parts = Path(folder).relative_to(path).parts
        return (
            names if parts[2:] == ("artifacts",) or parts[1:] in (("models",), ("traces",)) else []
        )

    shutil.copytree(path, copy, ignore=bulky, copy_function=shutil.copyfile)
    for file in filter(Path.is_file, list(copy.glob("*/*/metrics/**/*"))):
        lines, name = file.read_bytes().splitlines(keepends=True), file.relative_to(copy)
        sound = next((n for n, line in enumerate(lines) if not _is_point(line)), len(lines))
        if sound < len(lines):
            endings[name.parts[1]].append(f"{path / name} is cut off in line {sound + 1:,}")
            file.write_bytes(b"".join(lines[:sound]))
        if not sound:
            file.unlink()
    return copy.as_uri()


def _is_point(line: bytes) -> bool:
    """A time, a value and a step."""
    with suppress(ValueError):
        return len(list(map(float, line.split()[:3]))) == 3 and line.endswith(b"\n")
    return False


def _copy_database(path: Path, copy: Path, endings: dict[str | None, list[str]]) -> str:
    """SQLite refuses all of a file that is shorter than its header says, so the copy is padded."""
    for suffix in ("", "-wal", "-journal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    with copy.open("r+b") as file:
        header, size = file.read(32), copy.stat().st_size
        whole = int.from_bytes(header[16:18]) * int.from_bytes(header[28:32])
        if size < whole:
            endings[None].append(f"{path} is cut off at byte {size:,} of {whole:,}")
            file.truncate(whole)
    with closing(sqlite3.connect(copy)) as database:
        if _is_damaged(database):
            endings[None] = endings[None] or [f"{path} is damaged, and was read up to the damage"]
            return f"sqlite:///{_salvage(database, copy.with_name('salvaged'))}"
    return f"sqlite:///{copy}"


def _is_damaged(database: sqlite3.Connection) -> bool:
    try:
        return bool(database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.DatabaseError:
        return True


def _salvage(damaged: sqlite3.Connection, path: Path) -> Path:
    """A new database with each table's rows, as far as they can be read."""
    with closing(sqlite3.connect(path)) as new, new, suppress(sqlite3.DatabaseError):
        tables = damaged.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        for name, definition in tables.fetchall():
            table = '"{}"'.format(name.replace('"', '""'))
            with suppress(sqlite3.DatabaseError):
                new.execute(definition)
                for row in damaged.execute(f"SELECT * FROM {table} NOT INDEXED"):
                    new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    return path


@contextmanager
def _allowing_folders() -> Iterator[None]:
    """MLflow refuses a store of folders unless this is set."""
    name = "MLFLOW_ALLOW_FILE_STORE"
    before, os.environ[name] = os.environ.get(name, "false"), "true"
    try:
        yield
    finally:
        os.environ[name] = before
