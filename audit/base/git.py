"""Asking git about a folder that may not be in a repository."""

import subprocess
from pathlib import Path


def run_git(folder: Path, *arguments: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    """`given` is its standard input. Raises OSError if git is not installed."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    return subprocess.run(command, input=given.encode(), capture_output=True, check=False)


def ask_git(folder: Path, *arguments: str) -> str | None:
    """What a read-only git command prints, or None if it fails or git is not installed."""
    try:
        done = run_git(folder, *arguments)
    except OSError:
        return None
    return None if done.returncode else done.stdout.decode(errors="surrogateescape").rstrip("\n")
