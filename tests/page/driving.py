"""A real `audit serve`, a real Chromium, and a long game to show in them."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from io import BytesIO
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from PIL import Image

from tests.live.games import WALKTHROUGH, create, opened
from tests.runs import launch

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'

_OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_OFF_THE_NETWORK)


class Server:
    """Serves the folder `home`. Starting it again keeps its port."""

    def __init__(self, home):
        self.home, self.port = home, 0
        self._opener = build_opener(ProxyHandler({}))
        self.start()

    def start(self):
        # With no model named, the shipped model agent dies before it can call anything.
        plain = {
            name: os.environ[name] for name in os.environ if not name.startswith("AUDIT_MODEL")
        }
        options = {"cwd": self.home, "env": plain, "stderr": subprocess.DEVNULL}
        self.process = launch("serve", "--port", self.port, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, "`audit serve` printed no address"
        parts = urlsplit(self.url)
        self.port, self.origin = parts.port, f"http://{parts.netloc}"
        self.token = parse_qs(parts.query)["token"][0]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def show(self, page, place):
        """Loads the page only once, which is most of a short test's time."""
        base = f"{self.origin}/" if page.url.startswith(self.origin) else self.url
        page.goto(f"{base}#/{place}")

    def fetch(self, path, body=None, token=None):
        """The status, headers and bytes of any path."""
        headers = {"Authorization": f"Bearer {token or self.token}"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.origin + path, data, headers | {"Content-Type": "application/json"})
        try:
            response = self._opener.open(request)
        except HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers, response.read()

    def ask(self, path, body=None, token=None, status=None):
        found, _, data = self.fetch(f"/api/v1{path}", body, token)
        assert found == status if status else found < 300, data
        return json.loads(data)


def pixels(png):
    return Image.open(BytesIO(png)).convert("RGB").tobytes()


def pixels_on(canvas):
    return pixels(b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]))


def long_game(home, turns, every=1):
    """Writes a finished game, and returns its id. Each `every`th turn decides and presses."""
    with opened(create(home, "long")) as game:
        for number in range(1, turns + 1):
            game.begin_turn(f"goal-{number}-")
            if number % every == 0:
                step = WALKTHROUGH[number // every % 40]
                game.emit("decision", {"action": step["button"], "reasoning": "It is next. " * 9})
                game.play([step])
            game.end_turn()
        game.close("all turns are written")
        return game.recording.id


def assert_usable(page):
    """Nothing spills over, and every control and image has a name."""
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    roles = "button|link|slider|textbox|searchbox|combobox|checkbox|radio|img|article|dialog"
    assert re.findall(rf"- (?:{roles})(?! \").*", page.locator("body").aria_snapshot()) == []
