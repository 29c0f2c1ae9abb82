"""Requests that break the OpenAPI document are answered as it describes, and harm no record."""

from random import Random

from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from tests.live.odd_requests import odd_request
from tests.live.serving import Client


def test_odd_requests_get_described_answers(audit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "runs", SHIPPED) as manager:
        server = Client.of(manager.state.url)
        document, game = server.get("/openapi.json"), server.begin()[0].get()["id"]
        posted = {path: {"post": m["post"]} for path, m in document["paths"].items() if "post" in m}
        for seed in range(80):
            what, fault = odd_request(server, document | {"paths": posted}, game, "", Random(seed))
            assert fault is None, what
    assert audit("verify", "runs").code == 0
