"""Sound requests with one thing changed, and whether the OpenAPI document covers each answer."""

import json
import re
from copy import deepcopy
from urllib.parse import quote

from jsonschema import Draft202012Validator

from tests.damage import garble, mutate

_CALL = {"input_tokens": 1, "output_tokens": 1, "latency_ms": 1, "cost": 0.1, "status": "ok"}
BODIES = {
    "Press": {"button": "a", "hold": 2, "release": 2, "branch": 0},
    "Steps": {"steps": [{"button": "a", "hold": 2}, {"wait": 2}]},
    "BeginTurn": {"goal": "go"},
    "EndTurn": {"status": "error", "error": "why", "memory": {"notes": ["a"]}},
    "Emit": {"type": "model_call", "payload": _CALL | {"model": "m", "text": "t"}},
    "Remember": {"memory": {"notes": ["a"]}},
    "Card": {"name": "n", "model": "m", "description": "d"},
    "Save": {"name": "here", "shared": True, "memory": 1},
    "Load": {"name": "here"},
    "Stop": {"then": "suspend"},
    "Pause": {"paused": False},
    "Resume": {"spend": {"model_calls": 9, "tokens": 9, "cost": 1.5}},
    "TagChange": {"add": ["a"], "remove": ["b"]},
    "NoteChange": {"text": "t"},
    "Pace": {"speed": "max"},
    "Rewind": {"seq": 1},
    "Fork": {"seq": 1, "name": "other"},
    "NewGame": {
        "name": "n",
        "model": "m",
        "settings": {"a": 1},
        "start": "here",
        "sees": ["pixels"],
        "assistance": ["restores"],
        "budget": {"actions": 9, "minutes": 9, "cost": 1, "disk": "1 GB", "until": "bronze"},
        "exams": {"attempts": 1, "pass": 1, "shorten": 0, "share": 0.5},
    },
}
WORDS = (
    *("0", "1", "2", "-1", "1.5", "nan", "1e999", "9" * 19, "9" * 400, "9" * 5000, "true"),
    *("x", " ", "\0", "é", "²", "..", "a/b", "x" * 300),
)
_NESTED = [b"[" * depth + b"]" * depth for depth in (70, 300, 900, 100_000)]
_USUAL = {"milestone": "started", "skill": "started", "player": "policy"}


def odd_request(server, document, game, run, random):
    """Sends one, and returns what it was and its fault, if it has one."""
    operations = [
        (method.upper(), path.removeprefix(server.base), operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if not path.endswith(("/stream", "/stop"))  # one never ends, and the other ends the game
    ]
    method, path, operation = random.choice(operations)
    usual = _USUAL | {"id": game, "key": run, "run": run}

    def word(name, share):
        return quote(random.choice(WORDS) if random.random() < share else usual.get(name, "1"), "")

    path = re.sub(r"{(\w+)}", lambda name: word(name[1], 0.05 if name[1] == "id" else 0.25), path)
    names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    asked = [name for name in names if name != "wait" and random.random() < 0.6]
    path += "?" + "&".join(f"{name}={word(name, 0.6)}" for name in asked)
    body = _body(operation, random)
    headers = {"Idempotency_Key": word("", 1)} if random.random() < 0.2 else {}
    reply = server.send(method, path, body, **headers)
    if reply.status == 201:
        server.game(reply.json["id"]).send("POST", "/stop", {"then": "suspend"})
    return f"{method} {path:.150} {body!r:.300}", _fault(document, operation, reply)


def _body(operation, random):
    if "requestBody" not in operation:
        return None
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    body, how = deepcopy(BODIES[schema["$ref"].rpartition("/")[2]]), random.random()
    if how < 0.7:
        mutate(body, random)
    data = json.dumps(body).encode()
    if 0.6 < how < 0.8:
        other = random.choice([*_NESTED, b"NaN", b"1e999", b"9" * 5000, b'{"\\ud800":1}'])
        values = list(re.finditer(rb'(?<=: )(?:"\w*"|\d+\b)', data))
        if values and (value := random.choice(values)):
            data = data[: value.start()] + other + data[value.end() :]
    return garble(data, random) if how > 0.92 else data


def _fault(document, operation, reply):
    if (answer := operation["responses"].get(str(reply.status))) is None:
        return f"status {reply.status} is not described: {reply.data[:150]!r}"
    if reply.headers["content-type"] != "application/json":
        return None
    schema = answer["content"]["application/json"]["schema"]
    validator = Draft202012Validator(schema | {"components": document["components"]})
    errors = validator.iter_errors(reply.json)
    return next((f"{error.json_path}: {error.message:.150}" for error in errors), None)
