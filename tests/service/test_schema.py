"""Requests generated from the OpenAPI schema never meet an internal error."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from tests.service.tables import chain

QUICK = settings(
    max_examples=6,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def test_no_generated_request_is_a_server_error(client, http):
    dataset = client.upload(chain(50, 3))
    job = client.submit(dataset, "chow_liu")
    ids = {"datasets": dataset.id, "jobs": job.id, "models": job.result().id}
    headers = {"Authorization": f"Bearer {client.token}"}
    statuses = set()

    def send(case):
        if "id" in (case.path_parameters or {}) and case.operation.method.upper() != "DELETE":
            case.path_parameters["id"] = ids[case.path.split("/")[2]]
        reply = case.call_and_validate(client.url, headers=headers, checks=[not_a_server_error])
        statuses.add(reply.status_code)

    schema = schemathesis.openapi.from_dict(http.get("/openapi.json").json())
    for found in schema.get_all_operations():
        valid, invalid = (found.ok().as_strategy(mode) for mode in GenerationMode)
        QUICK(given(valid | invalid)(send))()
    assert {200, 404, 422} <= statuses
