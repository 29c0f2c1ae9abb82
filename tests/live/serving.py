"""Talking to a real server over loopback, in this process or in one of its own."""

import json
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlsplit

from tests.runs import launch, until


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def refusal(self):
        return self.status, self.json["error"]["code"]


@dataclass(frozen=True)
class Client:
    address: str
    token: str | None
    base: str = "/api/v1"

    @classmethod
    def of(cls, url):
        parts = urlsplit(url.strip())
        return cls(parts.netloc, parts.query.removeprefix("token="))

    @contextmanager
    def open(self, method, path, body=None, **headers):
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, self.base + path, data, sent)
            yield connection.getresponse()

    def send(self, method, path, body=None, **headers):
        with self.open(method, path, body, **headers) as response:
            return Reply(response.status, response.headers, response.read())

    def get(self, path=""):
        return _accepted(self.send("GET", path))

    def post(self, path, key=None, /, **body):
        return _accepted(self.send("POST", path, body, **({"Idempotency_Key": key} if key else {})))

    def game(self, game):
        return replace(self, base=f"{self.base}/games/{game}")

    def begin(self, **body):
        """A new game, as a person and as its agent."""
        begun = self.post("/games", **{"exams": {"shorten": 0, "attempts": 1}} | body)
        person = self.game(begun["id"])
        return person, replace(person, token=begun["token"])

    def events(self, *types):
        events = []
        while True:
            after = events[-1]["seq"] if events else 0
            page = self.get(f"/events?limit=1000&after={after}&types={','.join(types)}")
            events += page["events"]
            if not page["more"]:
                return events

    def wait_for(self, **wanted):
        return until(lambda: (now := self.get()).items() >= wanted.items() and now)


def _accepted(reply):
    assert reply.status < 300, reply.data
    return reply.json


def pushed(response):
    """The name and data of each server-sent event."""
    fields = {}
    for line in response:
        if line.strip():
            fields.update([line.decode().strip().split(": ", 1)])
        else:
            yield fields["event"], json.loads(fields["data"])
            fields = {}


@contextmanager
def server_process(home, *arguments):
    with (
        (home / "server.log").open("a") as log,
        launch(
            "serve", "--port", 0, *arguments, cwd=home, stderr=log, stdout=subprocess.PIPE
        ) as process,
    ):
        try:
            url = process.stdout.readline()
            assert url, (home / "server.log").read_text()
            yield process, Client.of(url)
        finally:
            process.kill()
