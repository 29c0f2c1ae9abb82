"""How to reach a Dask scheduler. Checking it needs no Dask."""

import re
from dataclasses import dataclass
from pathlib import Path

from audit.base.errors import InputError

_ADDRESS = re.compile(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?", re.I)
_DEFAULT_PORT = 8786


@dataclass(frozen=True)
class Scheduler:
    """A TLS file that is not given comes from Dask's own configuration."""

    address: str
    ca_file: Path | None = None
    cert: Path | None = None
    key: Path | None = None


def name_scheduler(
    address: str | None, ca_file: Path | None, cert: Path | None, key: Path | None
) -> Scheduler | None:
    files = [file for file in (ca_file, cert, key) if file]
    if address is None:
        if files:
            raise InputError("the TLS options go with --cluster", "add --cluster tls://HOST:PORT")
        return None
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not 0 < (port := int(match[3] or _DEFAULT_PORT)) < 2**16:
        hint = "write tcp://HOST:PORT or tls://HOST:PORT, as `dask scheduler` prints it"
        raise InputError(f"{address!r} is not a scheduler's address", hint)
    scheme = (match[1] or ("tls" if files else "tcp")).lower()
    if files and scheme != "tls":
        raise InputError(f"{address} would not use the TLS files", "write tls:// for tcp://")
    for file in files:
        if not file.is_file():
            raise InputError(f"the TLS file {file} does not exist", "check the path")
    return Scheduler(f"{scheme}://{match[2]}:{port}", ca_file, cert, key)
