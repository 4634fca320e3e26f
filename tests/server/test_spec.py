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

EXAMPLES = 6
KNOWN = {"stem": "monday", "label": "speaker-2"}  # or few requests would get past the look-up
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_no_server_error(archive_server, start):
    archive_server.stop()
    server = start(archive=archive_server.service.archive.folder, collection=[clip("a-01"), clip("b-01")])
    server.settled("/v1/collection")
    description = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    operations = [result.ok() for result in description.get_all_operations()]
    assert len(operations) > 40
    job = server.upload("diarize", clip("a-01"), keep=True).json()["id"]
    server.settled(f"/v1/jobs/{job}")
    for operation in operations:
        _try(operation, job)


def _try(operation, job):
    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode), st.booleans())
    def call(case, is_known):
        for fields in (case.query, case.body):
            if is_known and isinstance(fields, dict):
                fields.update({field: value for field, value in KNOWN.items() if field in fields})
        if "job_id" in (case.path_parameters or {}) and operation.method != "delete":
            case.path_parameters["job_id"] = job
        case.call_and_validate(checks=CHECKS)

    call()
