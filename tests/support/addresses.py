"""Every address of the site with who may open it, and a hiring cycle in which each of them exists."""

from types import SimpleNamespace

from django.contrib.auth.tokens import default_token_generator
from django.core.files.base import ContentFile
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from flagpanel.demo import cast, entry
from flagpanel.domain import conversations, decisions, interviews, links, rooms, scoring, staff
from flagpanel.domain.runs import regrades
from flagpanel.domain.submissions import clock
from tests.support import factories, logs
from tests.support.drafts import service_draft
from tests.support.scoring import score

NAME = "Zebulon Planted"

# The outsider is an interviewer who is not on this cycle's panel. The guest is the demo's manager.
MANAGER = {"manager"}
PANEL = {"manager", "interviewer"}
ANY_MANAGER = {"manager", "guest"}
RECRUITING = {"manager", "recruiter"}
SCORERS = {"manager", "interviewer", "outsider", "guest"}
STAFF = {*SCORERS, "recruiter"}
OWNER = {"candidate"}
ANY_CANDIDATE = {"candidate", "another candidate"}
EVERYONE = {"anonymous", *ANY_CANDIDATE, *STAFF}

TABLE = {
    "/healthz": EVERYONE,
    "/sign-in/": EVERYONE,
    "/password/forgot/": EVERYONE,
    # The next three are secrets, which work for whoever holds them.
    "/password/set/{reset}/": EVERYONE,
    "/welcome/{welcome}/": EVERYONE,
    "/demo/{demo}/": EVERYONE,
    "/c/{token}/": ANY_CANDIDATE,
    "/c/{token}/withdraw/": ANY_CANDIDATE,
    "/c/{token}/{assignment}/": OWNER,
    "/c/{token}/{assignment}/clock/": OWNER,
    "/c/{token}/{assignment}/interview.ics": OWNER,
    "/c/{token}/{assignment}/work.git/info/refs?service=git-upload-pack": OWNER,
    "POST /c/{token}/{assignment}/work.git/git-upload-pack": OWNER,
    "POST /c/{token}/{assignment}/work.git/git-receive-pack": OWNER,
    "/c/{token}/{assignment}/countdown/": OWNER,
    "/c/{token}/{assignment}/handout.zip": OWNER,
    "/c/{token}/{assignment}/handout/flags.json": OWNER,
    "/c/{token}/{assignment}/practice/": OWNER,
    "/c/{token}/{assignment}/fetches/{own_fetch}/": OWNER,
    "/c/{token}/{assignment}/versions/1/": OWNER,
    "/c/{token}/{assignment}/conversation/": OWNER,
    "POST /c/{token}/{assignment}/conversation/0/remove/": OWNER,
    "POST /c/{token}/{assignment}/draft/": OWNER,
    "POST /c/{token}/{assignment}/review/": OWNER,
    "POST /c/{token}/{assignment}/upload/": OWNER,
    "/": STAFF,
    "POST /sign-out/": STAFF,
    "/account/": STAFF,
    "/account/address/{address}/": STAFF,  # it confirms only for the one who asked
    "POST /account/address/keep/": STAFF,
    "/queue/": SCORERS,
    "/queue/scored/": SCORERS,
    "/calibration/": SCORERS,
    "/interviews/": SCORERS,
    "/status/": STAFF,
    "POST /status/retry/": ANY_MANAGER,
    "/remove-demo/": ANY_MANAGER,
    "/api/v1/docs": EVERYONE,
    "/connections/": STAFF,
    "/connections/tokens/": STAFF,
    "POST /connections/tokens/{api_token}/revoke/": PANEL,  # its owner, and managers
    "/connections/webhooks/": ANY_MANAGER,
    "POST /connections/webhooks/slack/": ANY_MANAGER,
    "/connections/webhooks/{webhook}/": MANAGER,
    "POST /connections/webhooks/{webhook}/act/": MANAGER,
    "/staff/": ANY_MANAGER,
    "POST /staff/{interviewer}/": MANAGER,
    "POST /staff/{interviewer}/link/": MANAGER,
    "/staff/{interviewer}/details/": MANAGER,
    "/submissions/": SCORERS,
    "/submissions/new/": SCORERS,
    "/fetches/{fetch}/": {"interviewer"},  # who sent the link
    "/submissions/{submission}/": PANEL,
    "/submissions/{submission}/evidence/": PANEL,
    "/submissions/{submission}/news/": PANEL,
    "/submissions/{submission}/red-to-green/": PANEL,
    "/submissions/{submission}/files/": PANEL,
    "/submissions/{submission}/files/{path}": PANEL,
    "/submissions/{submission}/changes/": PANEL,
    "/submissions/{submission}/download/": PANEL,
    "/submissions/{submission}/runs/": PANEL,
    "/submissions/{submission}/runs/{run}/": PANEL,
    "/submissions/{submission}/runs/{run}/report.json": PANEL,
    "/submissions/{submission}/setup/": PANEL,
    "POST /submissions/{submission}/regrade/": PANEL,
    "POST /submissions/{submission}/comments/{comment}/remove/": {"interviewer"},  # its author
    "POST /submissions/{submission}/scorecard/": PANEL,
    "POST /submissions/{submission}/scorecard/move/": PANEL,
    "POST /submissions/{submission}/scorecard/reopen/": PANEL,
    "POST /submissions/{submission}/scorecard/step-aside/": PANEL,
    "POST /submissions/{submission}/scorecard/volunteer/": PANEL,
    "/assignments/{assignment}/scorers/": MANAGER,
    "/assignments/{assignment}/versions/": MANAGER,
    "/assignments/{assignment}/interview/": PANEL,
    "/assignments/{assignment}/interview/chart/": PANEL,
    "/assignments/{assignment}/interview/interview.ics": PANEL,
    "POST /assignments/{assignment}/interview/booking/": PANEL,
    "POST /assignments/{assignment}/interview/booking/cancel/": PANEL,
    "POST /assignments/{assignment}/interview/link/": PANEL,
    "POST /assignments/{assignment}/interview/clock/": PANEL,
    "POST /assignments/{assignment}/interview/observations/": PANEL,
    "POST /assignments/{assignment}/interview/observations/{observation}/remove/": PANEL,
    "POST /assignments/{assignment}/interview/snapshots/": PANEL,
    "/assignments/{assignment}/conversation/": PANEL,
    "/assignments/{assignment}/conversation/attach/": PANEL,
    "/assignments/{assignment}/conversation/lines/": PANEL,
    "POST /assignments/{assignment}/conversation/{conversation}/remove/": PANEL,
    "POST /assignments/{assignment}/conversation/pins/{pin}/remove/": PANEL,
    "/conversations/{conversation}/prompts/1/": PANEL,
    "/conversations/{conversation}/turns/0/": PANEL,
    "/candidates/{candidate}/": MANAGER,
    "/candidates/{candidate}/debrief/": MANAGER,
    "/candidates/{candidate}/erase/": MANAGER,
    "/candidates/{candidate}/feedback/": MANAGER,
    "/candidates/{candidate}/hiring-file.zip": MANAGER,
    "/candidates/{candidate}/history/": MANAGER,
    "/candidates/{candidate}/link/": RECRUITING,
    "/candidates/{candidate}/personal-data.zip": MANAGER,
    "POST /candidates/{candidate}/feedback/take-back/": MANAGER,
    "/cycles/": STAFF,
    "/cycles/new/": ANY_MANAGER,
    "/cycles/{cycle}/": PANEL | RECRUITING,
    "/cycles/{cycle}/compare/": MANAGER,
    "/cycles/{cycle}/compare/{exercise}/": MANAGER,
    "/cycles/{cycle}/compare/side-by-side/?candidate={candidate}&candidate={rival}": MANAGER,
    "/cycles/{cycle}/consistency/": MANAGER,
    "/cycles/{cycle}/exercises/add/": MANAGER,
    "/cycles/{cycle}/history/": MANAGER,
    "/cycles/{cycle}/invitations/": RECRUITING,
    "/cycles/{cycle}/invitations/add/": RECRUITING,
    "/cycles/{cycle}/invitations/extra-time/?candidates={candidate}": RECRUITING,
    "POST /cycles/{cycle}/invitations/act/": RECRUITING,
    "POST /cycles/{cycle}/invitations/import/": RECRUITING,
    "POST /cycles/{cycle}/invitations/preview/": RECRUITING,
    "/cycles/{cycle}/pipeline/": RECRUITING,
    "/cycles/{cycle}/regrades/": MANAGER,
    "/cycles/{cycle}/regrades/{regrade}/": MANAGER,
    "/cycles/{cycle}/regrades/correct/{exercise}/": MANAGER,
    "POST /cycles/{cycle}/regrades/{regrade}/apply/": MANAGER,
    "POST /cycles/{cycle}/regrades/{regrade}/discard/": MANAGER,
    "/cycles/{cycle}/results.csv": MANAGER,
    "/cycles/{cycle}/settings/": MANAGER,
    "/cycles/{cycle}/settings/retention/": MANAGER,
    "POST /cycles/{cycle}/state/": MANAGER,
    "/exercises/{exercise}/brief/": PANEL,
    "/exercises/{exercise}/guide/": PANEL,
    "/exercises/{exercise}/handout.zip": PANEL,
    "/exercises/{exercise}/rubric/": PANEL,
    "/exercises/{exercise}/rubric/change/": MANAGER,
    "/exercises/{exercise}/swap/": MANAGER,
    "POST /exercises/{exercise}/samples/1/": PANEL,
    "/matches/{match}/": MANAGER,
    "/packets/": ANY_MANAGER,
    "/packets/new/": ANY_MANAGER,
    "/packets/drafts/{draft}/brief/": MANAGER,
    "/packets/drafts/{draft}/checks/": MANAGER,
    "/packets/drafts/{draft}/checks/lists/edit/": MANAGER,
    "/packets/drafts/{draft}/files/": MANAGER,
    "/packets/drafts/{draft}/progress/": MANAGER,
    "/packets/drafts/{draft}/rubric/": MANAGER,
    "/packets/drafts/{draft}/verify/": MANAGER,
    "POST /packets/drafts/{draft}/checks/lists/remove/": MANAGER,
    "POST /packets/drafts/{draft}/discard/": MANAGER,
    "POST /packets/drafts/{draft}/files/add/": MANAGER,
    "POST /packets/drafts/{draft}/files/link/": MANAGER,
    "POST /packets/drafts/{draft}/files/{source}/remove/": MANAGER,
    "/packets/{packet}/": MANAGER,
    "/packets/{packet}/download/": MANAGER,
    "/packets/{packet}/exposure/": MANAGER,
    "/packets/{packet}/guide/": MANAGER,
    "/packets/{packet}/handout/": MANAGER,
    "/packets/{packet}/preview/": MANAGER,
    "/packets/{packet}/proof/": MANAGER,
    "POST /packets/{packet}/reinstate/": MANAGER,
    "POST /packets/{packet}/reseed/": MANAGER,
    "POST /packets/{packet}/verify/": MANAGER,
}

# The same people, each with a token in place of a session. A candidate has only their link's secret to try.
API_TABLE = {
    "/api/v1/openapi.json": EVERYONE,
    "/api/v1/me": STAFF,
    "/api/v1/cycles": STAFF,
    "/api/v1/cycles/{cycle}": PANEL | RECRUITING,
    "/api/v1/cycles/{cycle}/exercises": PANEL | RECRUITING,
    "/api/v1/cycles/{cycle}/candidates": RECRUITING,
    "POST /api/v1/cycles/{cycle}/candidates": RECRUITING,
    "/api/v1/exercises": STAFF,
    "/api/v1/exercises/{exercise}": PANEL,
    "POST /api/v1/exercises/{exercise}/submissions": PANEL,
    "/api/v1/fetches/{fetch}": {"interviewer"},  # who sent the link
    "/api/v1/submissions": STAFF,
    "/api/v1/submissions/{submission}": PANEL,
    "/api/v1/submissions/{submission}/report": PANEL,
    "/api/v1/submissions/{submission}/scorecards": PANEL,
    "/api/v1/candidates/{candidate}": RECRUITING,
    "/api/v1/candidates/{candidate}/outcome": MANAGER,
    "POST /api/v1/candidates/{candidate}/decisions": MANAGER,
    "POST /api/v1/candidates/{candidate}/withdrawal": MANAGER,
    "DELETE /api/v1/candidates/{candidate}": MANAGER,
}


def furnish(drain, *packets):
    """Returns the people by role, their tokens, and what fills the table's blanks."""
    manager, interviewer = factories.user(role="manager", new_email="moved@example.com"), factories.user()
    cycle = factories.cycle("flag-engine", *packets, panel=[manager, interviewer])
    candidate, rival = factories.candidate(cycle, NAME), factories.candidate(cycle)
    assignment = candidate.assignments.first()
    clock.start(assignment)
    rooms.book(assignment, timezone.now(), by=interviewer)
    interview = interviews.start(assignment, by=interviewer)
    interviews.take_snapshot(interview, ContentFile(b"def evaluate_flag(u, f): pass", "a.py"), by=interviewer)
    factories.submission(assignment, sample="first-match-wins")
    submission = factories.submission(assignment, sample="three-faults")
    regrade = regrades.regrade_cycle(cycle, by=manager)
    drain()
    score(assignment, manager, 8)
    score(assignment, interviewer, 4)
    decisions.release_feedback(candidate, "Thank you.", by=manager)
    code = (assignment.exercise.packet.sample_folder("three-faults") / "solution.py").read_text()
    calls = [
        *logs.claude_call("Write", file_path="a.py", content=code),
        *logs.claude_call("Bash", command="pytest"),
    ]
    conversation = logs.attach(assignment, logs.session(f"I am {NAME}.") + logs.lines(*calls))
    own_packet = assignment.exercise.version
    own_packet.origin = "uploaded"
    own_packet.save()
    outsider, guest = factories.user(), factories.user(role="manager", is_demo=True, email=cast.MORGAN.email)
    path = next(assignment.exercise.packet.sample_folder("three-faults").glob("*.*")).name
    draft = service_draft(manager)
    return SimpleNamespace(
        users={
            "manager": manager,
            "interviewer": interviewer,
            "outsider": outsider,
            "guest": guest,
            "recruiter": factories.user(role="recruiter"),
        },
        tokens={
            "candidate": _secret(links.create(candidate)),
            "another candidate": _secret(links.create(rival)),
        },
        candidate=candidate,
        blanks={
            "address": links.address_link(manager, manager.new_email).split("/")[-2],
            "api_token": interviewer.tokens.create(name="A tracker", token_hash="unknown", ending="0000").pk,
            "assignment": assignment.pk,
            "candidate": candidate.pk,
            "comment": scoring.add_comment(submission, path, 1, "A remark.", by=interviewer).pk,
            "conversation": conversation.pk,
            "cycle": cycle.pk,
            "demo": _secret(entry.paths()["manager"]),
            "draft": draft.pk,
            "exercise": assignment.exercise_id,
            "fetch": _refused_link(assignment, by=interviewer).pk,
            "interviewer": interviewer.pk,
            "match": submission.matches.create(sample="three-faults", share=1).pk,
            "observation": interviews.observe(interview, by=interviewer, text="A note.").pk,
            "own_fetch": _refused_link(assignment, by=None).pk,
            "packet": own_packet.pk,
            "path": path,
            "pin": conversations.pin(conversation.turns.first(), row="driving", by=interviewer).pk,
            "regrade": regrade.pk,
            "reset": _reset(factories.user()),
            "rival": rival.pk,
            "run": submission.shown_run().pk,
            "source": draft.sources.get().pk,
            "submission": submission.pk,
            "webhook": _webhook_with_a_log(manager, candidate).pk,
            "welcome": _secret(staff.welcome_path()),
        },
    )


def request_for(row, site, role):
    """The method and the path. Whoever has no link can only guess at one."""
    method, _, path = row.rpartition(" ")
    return method or "GET", path.format(token=site.tokens.get(role, "guessed"), **site.blanks)


def _refused_link(assignment, by):
    link = "https://git.example.com/someone/work"
    return assignment.fetches.create(
        link=link, commit="1" * 40, by=by, state="finished", problem="Too large."
    )


def _webhook_with_a_log(owner, candidate):
    """It is switched off, so that nothing is ever sent to it."""
    webhook = owner.webhooks.create(
        url="https://tracker.invalid/hook", events=["candidate.decided"], why_off="It was switched off."
    )
    webhook.deliveries.create(
        event="candidate.decided", candidate=candidate, state="finished", result="failed", problem="Down."
    )
    return webhook


def _secret(path):
    return path.split("/")[2]


def _reset(user):
    return f"{urlsafe_base64_encode(str(user.pk).encode())}/{default_token_generator.make_token(user)}"
