from pathlib import Path


def check_citation(path: Path, sha256: str) -> str | None:
    raise NotImplementedError
