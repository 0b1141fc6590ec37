import pytest

from tests.browser.axe import serious_faults
from tests.support import factories
from tests.support.addresses import EVERYONE, TABLE, furnish, request_for

pytestmark = pytest.mark.slow

SAMPLES = {"retry-gate": "memory-only", "flag-review": "excellent", "split-bill": "two-faults"}


def test_axe_finds_nothing_serious_on_any_page(visit, drain):
    site = furnish(drain, *SAMPLES)
    unscored = [
        factories.submission(assignment, sample=SAMPLES[assignment.exercise.version.name])
        for assignment in site.candidate.assignments.filter(submission=None)
    ]
    drain()
    paths = {"anonymous": [], "candidate": [], "interviewer": [], "manager": []}
    for row, roles in TABLE.items():
        role = "anonymous" if roles == EVERYONE else "manager" if "manager" in roles else "candidate"
        method, path = request_for(row, site, role)
        paths[role] += [path] * (method == "GET")
    paths["interviewer"] = ["/queue/", "/no-such-page/", "/staff/", *(s.get_absolute_url() for s in unscored)]

    faults = {}
    for role, own_paths in paths.items():
        page = visit("/healthz", site.users.get(role))
        for path in own_paths:
            if page.request.get(path).body().lstrip().startswith(b"<!doctype"):  # no fragment or download
                page.goto(path)
                faults[path] = serious_faults(page)
    assert len(faults) > 55
    assert {path: found for path, found in faults.items() if found} == {}
