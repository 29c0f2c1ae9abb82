"""Follows one page from top to bottom, in the working folder."""

import re
import runpy
import shutil
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from audit.games.practice import IMAGE
from tests.live.serving import Client
from tests.manual.pages import ROOT
from tests.manual.shell import run_shell
from tests.manual.stand_ins import ADDED, NOT_RUN, PUBLISHED, ROMS, SERVERS

_OF_THE_CLONE = re.compile(r"\b(?:experiments|examples)/[\w-]+")


class Reader:
    """`sh` and `python` blocks are run as they are passed. Any other has to be taken."""

    def __init__(self, page, fixture):
        self.fixture, self._ahead, self._swaps = fixture, list(page.blocks), {}
        self.printed = ""
        Path(".venv").symlink_to(sys.prefix)
        for name in ROMS:
            shutil.copy(IMAGE, name)

    def swap(self, old, new):
        """In every block from here on."""
        assert any(old in block.text for block in self._ahead), f"no later block has {old!r}"
        self._swaps[old] = str(new)

    def take(self, words):
        """Runs all before the next block that has these words, and returns its text, unrun."""
        assert any(words in block.text for block in self._ahead), f"no later block has {words!r}"
        while words not in self._ahead[0].text:
            self._run(self._ahead.pop(0))
        return self._text(self._ahead.pop(0))

    def save(self, words, name, before=""):
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(before + self.take(words))
        return path

    def finish(self):
        while self._ahead:
            self._run(self._ahead.pop(0))

    def sh(self, script, code=0):
        """Each `audit` in it must exit with this code."""
        for name in _OF_THE_CLONE.findall(script):
            if (ROOT / name).is_dir() and not Path(name).exists():
                shutil.copytree(ROOT / name, name)
        lines = [line for line in script.splitlines() if not _not_run(line)]
        self.printed = run_shell("\n".join(lines), lambda words: self._command(words, code))
        return self.printed

    def python(self, source, **given):
        """Returns the names that it leaves. `given` is what a fragment takes for granted."""
        Path("snippet.py").write_text(source)
        return runpy.run_path("snippet.py", given, "__main__")

    def _text(self, block):
        text = block.text
        for old, new in self._swaps.items():
            text = text.replace(old, new)
        return text

    def _run(self, block):
        assert block.language in ("sh", "python"), (
            f"nothing tests the block at {block.place}: take it in that page's walk"
        )
        try:
            getattr(self, block.language)(self._text(block))
        except BaseException as error:
            error.add_note(f"in the block at {block.place}")
            raise

    def _command(self, words, code):
        name = " ".join(words[: 2 if words[0] in ("benchmark", "mlflow") else 1])
        words = [*name.split(), *ADDED.get(name, ()), *words[len(name.split()) :]]
        if name == "verify":
            words = [
                str(self.fixture("bundle")) if re.fullmatch(PUBLISHED, w) else w for w in words
            ]
        with patch(SERVERS[name], _visit) if name in SERVERS else nullcontext():
            result = self.fixture("audit")(*words)
        assert result.code == code, f"audit {' '.join(words)}\n{result.out}{result.err}"
        return result.out


def _not_run(line):
    return any(re.fullmatch(pattern, line.partition(" #")[0].strip()) for pattern in NOT_RUN)


def _visit(url):
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    page = Client(address.netloc, None, "").send("GET", "/")
    assert (page.status, b"<html" in page.data) == (200, True)
    if callable(signal.getsignal(signal.SIGTERM)):  # the command listens for a request to stop
        signal.raise_signal(signal.SIGTERM)
    else:
        raise KeyboardInterrupt
