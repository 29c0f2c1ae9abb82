from pathlib import Path

from audit.evidence.levels import Options, Verification


def is_bundle(path: Path) -> bool:
    return False


def verify_bundle(result: Verification, path: Path, options: Options) -> None:
    raise NotImplementedError
