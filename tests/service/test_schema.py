"""Requests generated from the OpenAPI schema never meet an internal error."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, settings
from schemathesis.checks import not_a_server_error

from tests.service.tables import chain


@pytest.fixture(scope="module")
def api(client, http):
    return schemathesis.openapi.from_dict(http.get("/openapi.json").json())


@pytest.fixture(scope="module")
def ids(client):
    dataset = client.upload(chain(50, 3))
    job = client.submit(dataset, "chow_liu")
    return {"datasets": dataset.id, "jobs": job.id, "models": job.result().id}


schema = schemathesis.pytest.from_fixture("api")


@schema.parametrize()
@settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
def test_no_request_is_a_server_error(case, client, ids):
    if "id" in (case.path_parameters or {}) and case.operation.method.upper() != "DELETE":
        case.path_parameters["id"] = ids[case.path.split("/")[2]]
    headers = {"Authorization": f"Bearer {client.token}"}
    case.call_and_validate(client.url, headers=headers, checks=[not_a_server_error])
