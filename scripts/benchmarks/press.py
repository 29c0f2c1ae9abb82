"""Measures what a press over loopback adds to the emulator's own time.

python scripts/benchmarks/press.py [PRESSES]

A real `audit serve` is asked over one kept-alive connection, with the game's token and an
idempotency key, and each answer is parsed. Between presses, the same step is timed on a bare
console. The presses wander through the practice cartridge, so discoveries, snapshots and
checkpoints fall among them.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import BUTTONS

TARGET_MS = 3.0
PRESSES = 5000


def post(connection: HTTPConnection, path: str, body: dict, token: str, key: str) -> dict:
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key}
    connection.request("POST", f"/api/v1{path}", json.dumps(body).encode(), headers)
    return json.loads(connection.getresponse().read())


def measure(url: str, presses: int) -> tuple[list[float], list[float]]:
    """The milliseconds of each press: served, and on the bare console."""
    address, game = urlsplit(url), choose_game(None, None)
    connection, console = HTTPConnection(address.netloc), Console(game)
    begun = post(connection, "/games", {"start": "bedroom"}, address.query.split("=")[1], "begin")
    console.follow(game.profile.opening.route)
    served, bare, draw = [], [], random.Random(1)
    for number in range(presses):
        button = draw.randrange(1, 7)
        body, path = {"button": BUTTONS[button]}, f"/games/{begun['id']}/press"
        start = time.perf_counter()
        state = post(connection, path, body, begun["token"], str(number))["state"]
        middle = time.perf_counter()
        console.emulator.play(game.profile.timing.steps[button])
        bare.append(1000 * (time.perf_counter() - middle))
        served.append(1000 * (middle - start))
        if state["screen_sha256"] != console.emulator.screen_sha256():
            raise SystemExit(f"press {number} gave another screen than the bare console")
    return served, bare


def main() -> int:
    presses = int(sys.argv[1]) if sys.argv[1:] else PRESSES
    command = [sys.executable, "-m", "audit", "serve", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            served, bare = measure(server.stdout.readline().strip(), presses)
        finally:
            server.terminate()
    added = [whole - own for whole, own in zip(served, bare, strict=True)]
    median, centiles = statistics.median(added), statistics.quantiles(added, n=100)
    print(
        f"a press over loopback adds {median:.2f} ms at the median to the emulator's "
        f"{statistics.median(bare):.2f} ms; 90th centile {centiles[89]:.2f} ms, "
        f"99th {centiles[98]:.2f} ms, longest {max(added):,.0f} ms, of {presses:,} "
        f"(target: {TARGET_MS:g} ms) " + ("met" if median <= TARGET_MS else "MISSED")
    )
    return 0 if median <= TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
