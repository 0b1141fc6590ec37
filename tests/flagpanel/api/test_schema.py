"""The OpenAPI document: its page, and requests that Schemathesis makes from it."""

import re

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from flagpanel.domain import tokens
from flagpanel.wsgi import application
from tests.support import factories
from tests.support.scoring import scored

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_the_reference_needs_no_token_and_lists_every_operation(client, db):
    document, page = client.get("/api/v1/openapi.json").json(), client.get("/api/v1/docs").text
    operations = [
        f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods
    ]
    assert len(operations) > 15
    assert not re.search(r'<dl class="api-fields">\s*</dl>', page)
    assert [each for each in operations if f"<code>{each}</code>" not in page] == []


@pytest.fixture
def _one_connection():
    """As Django's test client does, so that a request stays inside the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.slow
@pytest.mark.postgres
@pytest.mark.usefixtures("_one_connection")
def test_schemathesis_finds_no_server_error_and_no_answer_that_the_document_lacks(manager, settings):
    settings.API_RATE, settings.GIT_HOSTS = 10**6, []
    assignment = scored(factories.cycle(scorers_needed=1), {factories.user(): 8})
    real_ids = {
        "cycle_id": assignment.exercise.cycle_id,
        "exercise_id": assignment.exercise_id,
        "candidate_id": assignment.candidate_id,
        "submission_id": assignment.submission_id,
    }
    headers = {"Authorization": f"Bearer {tokens.issue(manager, 'Fuzzing')}"}
    labels, succeeded = set(), set()

    def ask(case, is_real):
        if is_real:  # or nearly every request would be refused for its ids
            case.path_parameters = {name: real_ids.get(name, 1) for name in case.path_parameters or {}}
            if isinstance(case.body, dict) and "file" in case.body:
                case.body = {"file": case.body["file"], "candidate_id": assignment.candidate_id}
            if isinstance(case.body, dict) and case.operation.definition.raw["operationId"] == "invite":
                case.body = {"external_id": "A-1"} | case.body | {"exercise_ids": None}
        with transaction.atomic():
            response = case.call_and_validate(headers=headers, checks=CHECKS)
            transaction.set_rollback(True)
        if response.status_code < 300:
            succeeded.add(case.operation.label)

    for found in schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application).get_all_operations():
        labels.add((operation := found.ok()).label)
        for mode in GenerationMode:
            cases = given(operation.as_strategy(generation_mode=mode), st.sampled_from([True, True, False]))
            examples = 20 if operation.method.upper() == "POST" else 5
            options = hypothesis_settings(
                max_examples=examples,
                phases=[Phase.generate],
                deadline=None,
                database=None,
                suppress_health_check=list(HealthCheck),
            )
            seed(1)(options(cases(ask)))()
    # The submission has no report, and no link was sent.
    assert len(labels) - len(succeeded) == 2, labels - succeeded
