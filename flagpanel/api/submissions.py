"""Uploading work, and reading its report and scorecards."""

from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Any, Self

import msgspec
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, Router, Status, UploadedFile
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from flagpanel import access, models
from flagpanel.api.common import ApiRequest, Id, Page, Paging, Text, answers, page_of, require_writable
from flagpanel.domain import links
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import from_link, from_staff
from flagpanel.forms.submissions import StaffUploadForm
from flagpanel.queries import lists, reports
from grading.intake.addresses import Link
from grading.report import Verdict

router = Router(tags=["Submissions"])


class Upload(BaseModel):
    candidate_id: Id | None = Field(None, description="Whose work it is, if you may see their name.")
    name: Text = Field("", description="Or their name. Someone who is new to the cycle is added.")
    email: Text = Field("", description="With `name`, it tells two people of one name apart.")
    link: Text = Field("", description="A repository's link, in place of a file.")
    acknowledged: bool = Field(False, description="They acknowledged the exercise's written data rule.")
    replaces: bool = Field(False, description="With `name` alone: this replaces work that they sent before.")
    namesake: bool = Field(False, description="This is another person of the same name.")


class Submission(BaseModel):
    id: int
    cycle_id: int
    exercise_id: int
    assignment_id: int
    candidate_id: int
    candidate: str = Field(description="Their name, or their alias if the name is hidden from you.")
    version: int
    counts: bool = Field(description="Whether this is the version that is scored.")
    late: bool
    created_at: datetime
    verdict: Verdict | None = Field(description="Null until it is graded. `error` is flagpanel's failure.")
    url: str = Field(description="Its page in flagpanel.")

    @classmethod
    def of(cls, user: models.User, submission: Any) -> Self:
        """Takes a row of `_answers`."""
        assignment = submission.assignment
        return cls(
            id=submission.pk,
            cycle_id=submission.exercise.cycle_id,
            exercise_id=submission.exercise_id,
            assignment_id=assignment.pk,
            candidate_id=assignment.candidate_id,
            candidate=access.name_for(user, assignment.candidate),
            version=submission.number,
            counts=assignment.submission_id == submission.pk,
            late=submission.late,
            created_at=submission.created_at,
            verdict=submission.verdict,
            url=links.absolute(submission.get_absolute_url()),
        )


class Fetch(BaseModel):
    """A repository's link, pinned to a commit. A worker turns it into a submission."""

    id: int
    commit: str
    is_finished: bool
    submission_id: int | None
    problem: str = Field(description="Why it was not taken, or why the last try failed.")

    @classmethod
    def of(cls, fetch: models.Fetch) -> Self:
        return cls.model_validate(fetch, from_attributes=True)


class Scorecard(BaseModel):
    scorer: str
    submission_id: int | None
    counts: bool = Field(description="False if another version has since taken this one's place.")
    marks: dict[str, int] = Field(description="Points, by the rubric's rows.")
    total: int | None
    outcome: models.Scorecard.Outcome
    why: str
    submitted_at: datetime | None

    @classmethod
    def of(cls, card: models.Scorecard) -> Self:
        return cls(
            scorer=card.scorer.name,
            submission_id=card.submission_id,
            counts=card.is_submitted,
            marks=card.marks,
            total=card.total,
            outcome=models.Scorecard.Outcome(card.outcome),
            why=card.why,
            submitted_at=card.submitted_at,
        )


class SubmissionFilter(Paging):
    cycle_id: Id | None = None
    exercise_id: Id | None = None
    candidate_id: Id | None = None


def _answers(user: models.User) -> QuerySet[models.Submission]:
    """Candidates' own work: no sample, and no snapshot of a live interview."""
    own = access.submissions(user).filter(purpose=models.Submission.Purpose.ANSWER, assignment__isnull=False)
    return lists.with_verdict(own)


@router.post(
    "/exercises/{int:exercise_id}/submissions",
    response=answers({201: Submission, 202: Fetch}),
    summary="Upload a candidate's work",
)
def upload(
    request: ApiRequest,
    exercise_id: int,
    about: Form[Upload],
    # Not `| None`: tools that read the OpenAPI document would then send it as text.
    file: File[UploadedFile] = None,  # type: ignore[assignment]
) -> Status[Submission | Fetch]:
    """For managers and the cycle's panel. Send a `file`, which is an archive or one document, or a `link`.

    Grading starts at once. The same bytes sent again make no new version. A link is answered with 202.
    """
    exercise = get_object_or_404(access.exercises(user := request.auth), pk=exercise_id)
    require_writable(user, exercise.cycle)
    if not (exercises := access.open_exercises(user).filter(pk=exercise.pk)):
        raise NotAllowed("The cycle is not open.")
    fields = about.model_dump() | _identity(user, exercise, about.candidate_id) | {"exercise": exercise.pk}
    form = StaffUploadForm(fields, request.FILES, exercises=exercises)
    if not form.is_valid():
        problems = (f"{name}: {errors[0]}".removeprefix("__all__: ") for name, errors in form.errors.items())
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(problems))
    sent = _send(exercise, form, user)
    if isinstance(sent, models.Fetch):
        return Status(HTTPStatus.ACCEPTED, Fetch.of(sent))
    return Status(HTTPStatus.CREATED, Submission.of(user, _answers(user).get(pk=sent.pk)))


def _identity(user: models.User, exercise: models.Exercise, candidate_id: int | None) -> dict[str, Any]:
    """What the upload form would be told of the candidate with this id."""
    if candidate_id is None:
        return {}
    if not access.sees_names(user, exercise.cycle):
        raise PermissionDenied("This cycle hides names from you, so give the name in place of candidate_id.")
    candidate = get_object_or_404(exercise.cycle.candidates.all(), pk=candidate_id)
    return {"name": candidate.name, "email": candidate.email, "replaces": True, "namesake": False}


def _send(
    exercise: models.Exercise, form: StaffUploadForm, by: models.User
) -> models.Submission | models.Fetch:
    work, who = form.work(), form.candidate_fields()
    if not by.is_demo:
        return from_link.send_for(exercise, work, by=by, **who)
    if isinstance(work, Link):
        raise PermissionDenied("A demo account's token fetches nothing. Send a file.")
    return from_staff.receive(exercise, work, by=by, **who)


@router.get("/fetches/{int:fetch_id}", response=answers({200: Fetch}), summary="Follow a link that you sent")
def get_fetch(request: ApiRequest, fetch_id: int) -> Fetch:
    """For whoever sent the link."""
    return Fetch.of(get_object_or_404(access.fetches(request.auth), pk=fetch_id))


@router.get("/submissions", response=answers({200: Page[Submission]}), summary="List submissions")
def list_submissions(request: ApiRequest, wanted: Query[SubmissionFilter]) -> dict[str, Any]:
    """Every version that you may open. A recruiter gets none."""
    lookups = {
        "exercise__cycle": wanted.cycle_id,
        "exercise": wanted.exercise_id,
        "assignment__candidate": wanted.candidate_id,
    }
    found = _answers(request.auth).filter(**{lookup: pk for lookup, pk in lookups.items() if pk})
    return page_of(found.defer("history"), wanted, partial(map, partial(Submission.of, request.auth)))


@router.get(
    "/submissions/{int:submission_id}", response=answers({200: Submission}), summary="Read a submission"
)
def get_submission(request: ApiRequest, submission_id: int) -> Submission:
    """For managers and the cycle's panel."""
    return Submission.of(request.auth, get_object_or_404(_answers(request.auth), pk=submission_id))


@router.get(
    "/submissions/{int:submission_id}/report",
    response=answers({200: dict[str, Any]}),
    summary="Read its report",
)
def get_report(request: ApiRequest, submission_id: int) -> HttpResponse:
    """For managers and the cycle's panel. It is what `flagpanel grade --json` prints, less any hidden name.

    Until the submission is graded, the answer is 409. A report quotes sealed cases: show it to no candidate.
    """
    submission = get_object_or_404(_answers(request.auth), pk=submission_id)
    if not (run := submission.shown_run()):
        raise NotAllowed("It has not been graded yet.")
    report = reports.report_for(request.auth, run)
    return HttpResponse(msgspec.json.encode(report), content_type="application/json")


@router.get(
    "/submissions/{int:submission_id}/scorecards",
    response=answers({200: Page[Scorecard]}),
    summary="List its scorecards",
)
def list_scorecards(request: ApiRequest, submission_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """For managers and the cycle's panel. Colleagues' scorecards are left out until your own is in."""
    submission = get_object_or_404(_answers(request.auth), pk=submission_id)
    cards = access.marks_for_any_version(request.auth).filter(submission=submission)
    return page_of(cards.select_related("scorer"), paging, partial(map, Scorecard.of))
