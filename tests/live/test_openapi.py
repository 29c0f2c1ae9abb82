"""The real answers, to requests drawn from the OpenAPI document, are those that it describes."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from tests.live.serving import Client

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
OURS = {"playing", "managing", "reading"}


def test_answers_conform(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(tmp_path / "runs", SHIPPED) as manager:
        server = Client.of(manager.state.url)
        person, agent = server.begin(start="bedroom")
        agent.post("/turns")
        agent.post("/save", name="0")
        game, answered = person.get()["id"], set()
        schema = schemathesis.openapi.from_dict(server.get("/openapi.json"))
        operations = [result.ok() for result in schema.get_all_operations()]
        operations = [
            each
            for each in sorted(operations, key=lambda each: each.path.endswith("/stop"))
            if OURS & set(each.tags) and not each.path.endswith("/stream")
        ]
        for operation in operations:

            @settings(
                max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
            )
            @given(case=operation.as_strategy())
            def ask(case):
                if "id" in case.path_parameters:
                    case.path_parameters["id"] = game
                case.query.pop("wait", None)
                agent.send("POST", "/turns" if case.path.endswith("/end") else "/turns/end")
                response = case.call_and_validate(
                    manager.state.origin,
                    headers={"Authorization": f"Bearer {server.token}"},
                    checks=CHECKS,
                )
                if response.status_code < 300:
                    answered.add(case.operation.label)

            ask()
        assert answered == {each.label for each in operations}
        assert len(answered) > 25
