"""Requests made up from the OpenAPI description never get a 5xx, and the answers are as it describes."""

import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.server.serving import clip

EXAMPLES = 10
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_no_server_error(server):
    description = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    operations = [result.ok() for result in description.get_all_operations()]
    assert len(operations) > 20
    job = server.upload("diarize", clip("a-01"), background=True).json()["id"]
    server.settled(f"/v1/jobs/{job}")
    for operation in operations:
        _try(operation, job)


def _try(operation, job):
    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode))
    def call(case):
        if "job_id" in (case.path_parameters or {}) and operation.method != "delete":
            case.path_parameters["job_id"] = job
        case.call_and_validate(checks=CHECKS)

    call()
