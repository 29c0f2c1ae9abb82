"""Stable-Baselines3's Monitor files and progress.csv.

SB3's `load_results` is pandas underneath. We call that ourselves, since it misreads or refuses a
file that was cut off, and has no reader for progress.csv.
"""

import csv
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from audit.base.errors import InputError
from audit.base.text import decode, read_bytes
from audit.base.wording import count
from audit.tracker.curves import TRAINING_RETURN
from audit.tracker.importing.log import Log

PROGRESS = "progress.csv"
MAX_BYTES = 1 << 29

_STEPS = ("time/total_timesteps", "time/total timesteps", "total_timesteps")
_OF_EPISODES = {"r": TRAINING_RETURN, "l": "episode_length"}


def is_monitor_file(name: str) -> bool:
    return name.endswith("monitor.csv")


def read_monitors(files: Sequence[Path], log: Log) -> None:
    """Those of one vector environment. An episode's step is the sum of the lengths so far."""
    tables = []
    for file in files:
        lines, began = _lines(file, log), 0.0
        comments = int(bool(lines) and lines[0].lstrip('"').startswith("#"))
        with suppress(ValueError, IndexError, TypeError, KeyError):
            header = json.loads(lines[0][1:].rstrip(","))
            log.note_time(began := float(header["t_start"]))
            if header.get("env_id") not in (None, "None"):
                log.settings.setdefault("env_id", str(header["env_id"]))
        if len(table := _table(file, lines, comments, ["r", "l", "t"], log)):
            tables.append(table.assign(t=table["t"] + began))
    if tables:
        episodes = pd.concat(tables).sort_values("t", kind="stable").drop(columns="t")
        steps = episodes["l"].cumsum()
        log.take_metrics("Monitor", _series(episodes.rename(columns=_OF_EPISODES), steps))


def read_progress(file: Path, log: Log) -> None:
    lines = _lines(file, log)
    header = next(csv.reader(lines[:1]), [])
    if steps := next((name for name in _STEPS if name in header), None):
        table = _table(file, lines, 0, [], log)
        table[steps] = table[steps].bfill().ffill()  # an evaluation's row may have none
        table = table[table[steps].between(0, 2**62)]
        log.take_metrics(PROGRESS, _series(table.drop(columns=steps), table[steps]))
    elif lines:
        log.endings.append(_passed_over(file, header, _STEPS[:1]))


def _lines(file: Path, log: Log) -> list[str]:
    """SB3 ends every line, so a last one that is not ended may have lost some of its digits."""
    data = read_bytes(file, MAX_BYTES)
    try:
        text = decode(data, str(file))
    except InputError:  # as when a crash leaves a block of zeros
        text = data.decode(errors="replace").replace("\r\n", "\n").replace("\0", "\ufffd")
    *lines, rest = text.split("\n")
    if rest.strip():
        log.endings.append(f"{file} is cut off in line {len(lines) + 1:,}")
    return lines


def _table(file: Path, lines: list[str], skipped: int, needed: list[str], log: Log) -> pd.DataFrame:
    """Its numbers, up to the first line that is not a row of them."""
    header = next(csv.reader(lines[skipped : skipped + 1]), [])
    if not set(needed) <= set(header):
        if header:
            log.endings.append(_passed_over(file, header, needed))
        return pd.DataFrame()
    reader, end = csv.reader(lines[skipped:], strict=True), skipped
    with suppress(csv.Error):
        for row in reader:
            cells = dict(zip(header, row, strict=False))
            whole = len(row) == len(header) and "\ufffd" not in "".join(row)
            is_row = whole and (end == skipped or all(_is_number(cells[key]) for key in needed))
            if "".join(row).strip() and not is_row:
                break
            end = skipped + reader.line_num
    if end < len(lines):
        log.endings.append(f"{file} is damaged in line {end + 1:,}, and was read up to there")
    if end == skipped:
        return pd.DataFrame(columns=header, dtype="float64")
    table = pd.read_csv(io.StringIO("\n".join(lines[skipped:end])), dtype=str, index_col=False)
    numbers: pd.DataFrame = table.replace({"True": "1", "False": "0"}).apply(
        pd.to_numeric, errors="coerce"
    )
    for name, unread in (table.notna() & numbers.isna()).sum().items():
        if unread and (name in _STEPS or numbers[name].notna().any()):  # some columns are text
            log.endings.append(f"{file}: left out {count(unread, 'cell')} of {name} with no number")
    return numbers.astype("float64").dropna(subset=[key for key in needed if key != "r"])


def _passed_over(file: Path, header: list[str], needed: Sequence[str]) -> str:
    first = ",".join(header)
    return (
        f"{file} was passed over: its header {first!r:.60} lacks {', '.join(needed)} between commas"
    )


def _is_number(text: str) -> bool:
    try:
        return not abs(float(text)) >= 2**62
    except ValueError:
        return False


def _series(table: pd.DataFrame, steps: "pd.Series[float]") -> dict[str, list[tuple[int, float]]]:
    return {
        str(name): [(int(at), x) for at, x in zip(steps, column, strict=True) if not pd.isna(x)]
        for name, column in table.items()
    }
