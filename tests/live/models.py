"""A chat-completions server on loopback that answers as it is told, and live agents to declare."""

import json
import textwrap
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from audit.base.hashing import sha256
from audit.live.llm import LLMClient, LLMError, LLMProviderConfig, Retries, user_message
from tests.runs import declare, ledger_entries

KEY = "k" + sha256(b"of no known shape")[:19]
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110, "cost": 0.002}


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False
    """The connection closes in the middle of the body."""
    hang: bool = False


def says(content, usage=USAGE, finish="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return Reply({"choices": [choice], "usage": usage})


def uses(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    called = [{"id": "1", "type": "function", "function": function}]
    return says(None, finish="tool_calls", tool_calls=called)


def fails(status, message="no", headers=None, **error):
    return Reply({"error": {"message": message, **error}}, status, headers or {})


class ModelServer(ThreadingHTTPServer):
    """Gives `replies` in order, and the last one ever after. A function is given the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def answer(self, *replies):
        self.replies[:], self.requests[:] = replies, []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request | {"path": self.path, "headers": self.headers})
        reply = server.replies.pop(0) if server.replies[1:] else server.replies[0]
        reply = reply(request) if callable(reply) else reply
        if reply.hang:
            server.closing.wait()
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(data[: len(data) // 2] if reply.cut else data)

    def log_message(self, *_):
        pass


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def declare_live(home, module, agent=None, **more):
    values = {
        "agent": {"kind": "live", "module": module, **(agent or {})},
        "exams": {"attempts": 1, "shorten": 0},
        "checkpoints": {},
    }
    return declare(home, "live", 2000, **values | more)


def declare_own(home, source, agent=None, **more):
    """`source` is the body of a subclass of PokemonAgent."""
    write_agent(home, source)
    return declare_live(home, "my_agent", agent, **more)


def write_agent(home, source):
    head = "from audit.live import PokemonAgent\nfrom audit.live.llm import *\n\nSEEN = []\n\n"
    body = textwrap.indent(textwrap.dedent(source), "    ")
    (home / "my_agent.py").write_text(f"{head}class Mine(PokemonAgent):{body}")


def events(folder, *types):
    found = (entry["event"] for entry in ledger_entries(folder) if "event" in entry)
    return [event for event in found if event["type"] in types]


def payloads(folder, type):
    return [event["payload"] for event in events(folder, type)]


def holders(folder, text):
    return [f for f in folder.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


class Calls(list):
    """A meter that holds how each call ended, and in `every` all that it was told."""

    def __init__(self):
        self.every = []

    def admit_call(self):
        pass

    def has_ended(self):
        return False

    def record_call(self, call):
        self.every.append(call := {key: value for key, value in call.items() if key != "raw"})
        if call["status"] not in ("started", "retry"):
            self.append(call)


def ask(server, *replies, retries=None, parse=None, options=None, **config):
    server.answer(*replies)
    provider = LLMProviderConfig(base_url=server.url, api_key=KEY, **config)
    client = LLMClient(provider, retries or Retries(2, first=0))
    return client.chat([user_message("hello")], model="m", parse=parse, **options or {})


def failure(server, *replies, **options):
    with pytest.raises(LLMError) as caught:
        ask(server, *replies, **options)
    assert caught.value.hint
    return caught.value
