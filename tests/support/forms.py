"""Every form that writes. Each function sets the scene for one, and says what may happen while it is open."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from django.core.files.base import ContentFile
from django.urls import reverse
from django.utils import timezone

from flagpanel.demo import cast, entry
from flagpanel.domain import (
    accounts,
    candidates,
    conversations,
    cycles,
    decisions,
    drafts,
    exercises,
    interviews,
    links,
    nudges,
    packets,
    rooms,
    runs,
    staff,
    submissions,
    tokens,
    webhooks,
)
from flagpanel.domain.candidates import invitations
from flagpanel.domain.guards import Stale, Tab
from flagpanel.domain.runs import regrades
from flagpanel.domain.scoring import Entries, add_comment, panel, reopen, save
from flagpanel.domain.submissions import clock
from flagpanel.models import Preview, Run, User, Verification
from flagpanel.queries import queues
from grading.code.setup import Setup
from tests.grading.uploads import contents, zipped
from tests.support import factories, logs, scoring
from tests.support.drafts import SCRIPT, drop, service_draft
from tests.support.scenes import at, change, change_rubric, draft_cycle, someone, to_score
from tests.support.visitor import Visitor

TYPED = "Words that were typed"
PROGRAM = zipped({"main.py": b"def evaluate_flag(user, flag): pass"})


@dataclass(frozen=True)
class Form:
    """Give either `refused_after` or `harmless_after`: what someone else does while the page is open."""

    page: str | Callable  # an address, or how to get from a client to the page's response
    button: str
    typed: dict = field(default_factory=dict)  # a value that needs fixtures is a function of their getter
    refused_after: Callable | None = None
    harmless_after: Callable | None = None  # the form acts, and leaves the newer work as it is
    signed_in: bool = True
    writes: bool = True  # False if it only leads to another form, or only signs in or out
    counts_each_press: bool = False
    refusal: str = ""  # words that show it was refused, where no notice does


TABLE = {}  # each function, with the route that its form posts to and the name of its button


def form(deed):
    def enter(scene):
        TABLE[scene] = deed
        return scene

    return enter


def new_version(assignment):
    return factories.submission(assignment, text=f"{factories.REVIEW} Also this.")


def finish_runs(**result):
    Run.objects.update(state="finished", finished_at=timezone.now(), **{"verdict": "error", **result})


# Accounts


def _anonymous(page, button, typed=None, **options):
    return Form(page, button, typed or {}, signed_in=False, **{"harmless_after": factories.user, **options})


@form("sign-in")
def sign_in(me):
    return _anonymous(
        at("sign-in"), "Sign in", {"username": me.email, "password": factories.PASSWORD}, writes=False
    )


@form("sign-out")
def sign_out(me):
    return Form(at("queue"), "Sign out", harmless_after=factories.user, writes=False)


@form("forgot-password")
def forgot_password(me):
    return _anonymous(at("forgot-password"), "Email me a link", {"email": me.email})


@form("password_reset_confirm")
def set_password(me):
    link = staff.issue_link(colleague := factories.user(), by=me)
    typed = dict.fromkeys(["new_password1", "new_password2"], "a new long password")

    def used_elsewhere():
        colleague.set_password("the password that stays")
        colleague.save()

    return Form(
        link,
        "Save and sign in",
        typed,
        refused_after=used_elsewhere,
        refusal="no longer works",
        signed_in=False,
    )


@form("welcome")
def first_manager(me):
    User.objects.all().delete()
    typed = {"name": "First", "email": "first@example.com", "password": factories.PASSWORD}
    return Form(
        staff.welcome_path(),
        "Create my account",
        typed,
        refused_after=factories.user,
        refusal="Sign in",
        signed_in=False,
    )


def _guest():
    return factories.user(role="manager", is_demo=True, email=cast.MORGAN.email)


@form("demo-sign-in")
def enter_the_demo(me):
    guest = _guest()
    return _anonymous(entry.paths()["manager"], f"Continue as {guest}", writes=False)


@form("remove-demo")
def remove_the_demo(me):
    _guest()
    return Form(at("remove-demo"), "Remove the demo", harmless_after=someone)


@form("staff")
def invite_a_colleague(me):
    typed = {"name": TYPED, "email": "new@example.com", "role": "interviewer"}
    return Form(at("staff"), "Invite", typed, lambda: factories.user(email="new@example.com"))


def _colleague(me, button, meanwhile, **fields):
    colleague = factories.user(name="A colleague", **fields)  # first in the list
    return Form(at("staff"), button, refused_after=partial(meanwhile, colleague, by=me))


@form("change-staff role")
def change_a_role(me):
    return _colleague(me, "Make manager", partial(staff.set_active, is_active=False))


@form("change-staff active")
def deactivate(me):
    return _colleague(me, "Deactivate", partial(staff.change_role, role="manager"))


@form("staff-link")
def password_link(me):
    return _colleague(me, "Password link", partial(staff.set_active, is_active=False))


def _renamed(person, by):
    return lambda: accounts.correct(person, "Renamed meanwhile", person.email, by=by)


@form("account")
def own_name(me):
    return Form(at("account"), "Save", {"name": TYPED}, _renamed(me, me))


@form("staff-details")
def name_of_a_colleague(me):
    colleague = factories.user()
    return Form(at("staff-details", colleague), "Save", {"name": TYPED}, _renamed(colleague, me))


@form("keep-address")
def keep_an_address(me):
    accounts.correct_own(me, me.name, "moved@example.com")
    return Form(at("account"), "Keep my present address", harmless_after=someone)


@form("confirm-address")
def confirm_an_address(me):
    accounts.correct_own(me, me.name, "moved@example.com")
    link = links.address_link(me, me.new_email)
    return Form(link, "Use this address", refused_after=lambda: accounts.keep_address(me))


# Connections. No worker runs in these tests, so nothing is sent.


@form("nudges")
def choose_nudges(me):
    return Form(at("nudges"), "Save", {"pace": "daily"}, lambda: nudges.choose(me, {"ready": False}))


@form("tokens")
def make_a_token(me):
    return Form(at("tokens"), "Make the token", {"name": TYPED}, harmless_after=someone)


@form("revoke-token")
def revoke_a_token(me):
    tokens.issue(me, "The old one")
    return Form(at("tokens"), "Revoke", harmless_after=lambda: tokens.issue(me, "A newer one"))


@form("webhooks")
def add_a_webhook(me):
    url = "https://tracker.invalid/hook"
    return Form(at("webhooks"), "Add the webhook", {"url": url}, lambda: webhooks.add(url, [], by=me))


@form("add-slack")
def set_up_slack(me):
    meanwhile = partial(webhooks.add, "https://chat.invalid/other", [], by=me, kind="slack")
    return Form(at("webhooks"), "Set up Slack", {"channel": "https://chat.invalid/hook"}, meanwhile)


def _webhook(me, button, typed=None, **fields):
    webhook = me.webhooks.create(url="https://tracker.invalid/hook", events=["candidate.decided"], **fields)
    webhook.deliveries.create(event="candidate.decided", state="finished", result="failed", problem="Down.")
    return Form(at("webhook", webhook), button, typed or {}, lambda: webhooks.replace_secret(webhook, by=me))


@form("webhook")
def choose_a_webhooks_events(me):
    return _webhook(me, "Save", {"events": "assignment.graded"})


@form("act-on-webhook action=send-test")
def send_a_test(me):
    return _webhook(me, "Send a test")


@form("act-on-webhook action=send-again")
def send_again(me):
    return _webhook(me, "Send the undelivered again")


@form("act-on-webhook action=replace-secret")
def replace_a_secret(me):
    return _webhook(me, "Make a new secret")


@form("act-on-webhook action=switch-off")
def switch_a_webhook_off(me):
    return _webhook(me, "Switch off")


@form("act-on-webhook action=switch-on")
def switch_a_webhook_on(me):
    return _webhook(me, "Switch on", why_off="It was switched off.")


@form("act-on-webhook action=remove-webhook")
def remove_a_webhook(me):
    return _webhook(me, "Remove")


# Cycles and packets


@form("create-cycle")
def new_cycle(me):
    version = factories.cycle().exercises.get().version
    typed = {"name": TYPED, f"use-{version.pk}": "on"}
    return Form(at("create-cycle"), "Make the draft", typed, lambda: packets.retire(version, "Leaked", by=me))


@form("cycle-settings")
def settings(me):
    cycle = draft_cycle(me, "flag-review", "retry-gate")  # two, so that it is valid with one of them lost
    return Form(at("cycle-settings", cycle), "Save", {"name": TYPED}, lambda: change_rubric(cycle, me))


@form("change-points")
def rubric(me):
    cycle = draft_cycle(me)
    page = at("change-points", cycle.exercises.get())
    return Form(page, "Save the rubric", {"note": TYPED}, lambda: change_rubric(cycle, me))


@form("cycle-state step=open")
def open_a_cycle(me):
    cycle = draft_cycle(me)
    return Form(at("cycle", cycle), "Verify and open", refused_after=lambda: change_rubric(cycle, me))


@form("cycle-state step=discard")
def discard_a_cycle(me):
    cycle = draft_cycle(me)
    return Form(at("cycle-settings", cycle), "Discard", refused_after=lambda: change_rubric(cycle, me))


@form("cycle-state step=close")
def close_a_cycle(me):
    cycle = factories.cycle()
    return Form(
        at("cycle", cycle), "Close the cycle", refused_after=lambda: change(cycle, me, retention_days=1)
    )


@form("cycle-state step=reopen")
def reopen_a_cycle(me):
    cycle = factories.cycle(state="closed", closed_at=timezone.now())
    return Form(at("cycle", cycle), "Open it again", refused_after=lambda: cycles.reopen(cycle, by=me))


@form("cycle-retention")
def switch_retention(me):
    cycle = factories.cycle(retention_from="close")
    long_ago = timezone.now() - timedelta(days=999)
    return Form(
        at("cycle-retention", cycle),
        "Use this rule",
        refused_after=lambda: cycle.candidates.create(name="Not on the list", created_at=long_ago),
    )


@form("add-exercise")
def add_an_exercise(me):
    cycle, typed = factories.cycle(), {"version": _version("retry-gate").pk, "step": 2}
    return Form(at("add-exercise", cycle), "Add the exercise", typed, lambda: cycles.close(cycle, by=me))


@form("swap-exercise")
def swap_an_exercise(me):
    old, typed = factories.cycle().exercises.get(), {"version": _version("retry-gate").pk}
    added = partial(exercises.add, old.cycle, _version("split-bill"), step=1, scorers_needed=1, by=me)
    return Form(at("swap-exercise", old), "Swap the exercise", typed, added)


def _version(name="flag-review"):
    return factories.cycle(name).exercises.get().version


def _edited(version):
    files = contents(version.packet.folder)
    return zipped({**files, "private/guide.md": files["private/guide.md"] + b"\nMore."})


@form("packets")
def upload_a_packet(me):
    return Form(at("packets"), "Upload and verify", {"file": _edited(_version())}, harmless_after=someone)


@form("verify-packet")
def verify_a_packet(me):
    version = _version()
    return Form(at("packet", version), "Verify", harmless_after=lambda: packets.request_verification(version))


@form("reseed-packet")
def fresh_variant(me):
    version = _version("flag-engine")
    return Form(
        at("packet", version),
        "Make a fresh variant",
        harmless_after=lambda: packets.request_verification(version),
    )


@form("packet-exposure")
def retire_a_packet(me):
    page = at("packet-exposure", version := _version())
    return Form(
        page, "Retire this packet", {"reason": TYPED}, lambda: packets.retire(version, "Leaked", by=me)
    )


@form("reinstate-packet")
def reinstate_a_packet(me):
    packets.retire(version := _version(), "A rumour", by=me)

    def leaked_after_all():
        packets.reinstate(version, by=me)
        packets.retire(version, "Leaked", by=me)

    return Form(at("packet-exposure", version), "Reinstate", refused_after=leaked_after_all)


# Drafts of packets


def _on_a_draft(me, tab, button, typed=None, **changes):
    """Meanwhile someone changes the draft's plan or, with no changes given, drops its folder again."""
    draft = service_draft(me)
    meanwhile = partial(drafts.change, draft, drafts.BRIEF, changes) if changes else partial(drop, draft)
    return Form(at(f"draft-{tab}", draft), button, typed or {}, meanwhile)


@form("create-draft")
def start_a_draft(me):
    return Form(at("create-draft"), "Continue", harmless_after=lambda: service_draft(me))


@form("add-sources")
def drop_on_a_draft(me):
    draft = service_draft(me)
    return Form(at("draft-files", draft), "Add", {"dropped": PROGRAM}, harmless_after=lambda: drop(draft))


@form("add-link")
def link_a_repository_to_a_draft(me):
    draft, typed = service_draft(me), {"link": "https://127.0.0.1:1/ours/take-home"}
    return Form(at("draft-files", draft), "Fetch", typed, harmless_after=lambda: drop(draft))


@form("remove-source")
def remove_what_was_dropped(me):
    return _on_a_draft(me, "files", "Remove ours")


@form("draft-files")
def say_which_files_are_which(me):
    return _on_a_draft(me, "files", "Save and continue", {"starter": ""})


@form("draft-brief")
def write_a_brief(me):
    return _on_a_draft(me, "brief", "Save and continue", {"brief": TYPED}, minutes=5)


@form("draft-checks")
def say_what_checks_share(me):
    return _on_a_draft(me, "checks", "Save and continue", {"headers": f"X-Note: {TYPED}"}, cookies=True)


@form("draft-check")
def write_a_check(me):
    return _on_a_draft(me, "check", "Save the check", {"claim": TYPED, "step-1-send": "GET /"}, scripts=[])


@form("remove-check")
def remove_a_check(me):
    return _on_a_draft(me, "checks", f"Remove {SCRIPT.claim}", cookies=True)


@form("draft-rubric")
def write_a_rubric(me):
    return _on_a_draft(me, "rubric", "Save and continue", {"row-clear-title": TYPED}, scripts=[])


@form("draft-verify")
def verify_a_draft(me):
    return _on_a_draft(me, "verify", "Verify and add the packet")


@form("discard-draft")
def discard_a_draft_packet(me):
    return _on_a_draft(me, "verify", "Discard the draft")


# Grading again


@form("regrades")
def regrade_a_cycle(me):
    cycle = to_score(me).exercise.cycle
    return Form(
        at("regrades", cycle), "Regrade", {"note": TYPED}, harmless_after=lambda: scoring.submitted(cycle)
    )


@form("correct-exercise")
def propose_a_correction(me):
    exercise = to_score(me).exercise
    page, typed = (
        at("correct-exercise", exercise.cycle, exercise),
        {"note": TYPED, "file": _edited(exercise.version)},
    )
    return Form(page, "Preview the correction", typed, lambda: cycles.close(exercise.cycle, by=me))


def _proposed(me):
    exercise = to_score(me).exercise
    regrade = regrades.propose_packet(exercise, ContentFile(_edited(exercise.version)), "Why", by=me)
    Verification.objects.update(state="finished", finished_at=timezone.now(), result="holds")
    Preview.objects.update(state="finished", verdict="error")
    return regrade


@form("apply-correction")
def apply_a_correction(me):
    regrade = _proposed(me)

    def previewed_further():
        scoring.submitted(regrade.cycle)
        with suppress(Stale):
            regrades.apply(regrade, by=me)
        Preview.objects.update(state="finished", verdict="error")

    return Form(regrade.get_absolute_url(), "Apply and regrade everyone", refused_after=previewed_further)


@form("discard-correction")
def discard_a_correction(me):
    regrade = _proposed(me)
    return Form(regrade.get_absolute_url(), "Discard", refused_after=lambda: regrades.apply(regrade, by=me))


def _graded_program(me):
    submission = factories.submission(
        factories.assignment(factories.cycle("retry-gate", panel=[me])), text="print(1)", name="main.py"
    )
    finish_runs()
    return submission, lambda: runs.regrade(submission, by=me, setup=Setup(root="src"))


@form("regrade")
def grade_again(me):
    submission, correct = _graded_program(me)
    return Form(at("submission", submission), "Grade again", harmless_after=correct)


@form("setup")
def correct_a_set_up(me):
    submission, correct = _graded_program(me)
    return Form(at("setup", submission), "Save and grade again", {"run": TYPED}, correct)


@form("retry-failed")
def retry_failed_runs(me):
    _, correct = _graded_program(me)
    return Form(at("status"), "Retry all 1", harmless_after=correct)


# Candidates


@form("add-candidates")
def add_a_candidate(me):
    cycle, typed = factories.cycle(), {"name": TYPED, "email": "new@example.com"}
    return Form(
        at("add-candidates", cycle), "Add", typed, lambda: factories.candidate(cycle, email=typed["email"])
    )


ROSTER = {"text": "One Example, one@example.com\nTwo Example, two@example.com"}


@form("preview-roster")
def preview_a_roster(me):
    return Form(
        at("add-candidates", factories.cycle()), "Preview", ROSTER, harmless_after=someone, writes=False
    )


@form("import-roster")
def import_a_roster(me):
    cycle = factories.cycle()
    return Form(
        lambda client: client.post(at("preview-roster", cycle), ROSTER),
        "Add 2 candidates",
        harmless_after=lambda: factories.candidate(cycle, "Uno", "one@example.com"),
    )


def _readdress(candidate, by):
    candidates.correct(candidate, candidate.name, "right@example.com", candidate.cycle.exercises.all(), by=by)


@form("candidate-link")
def correct_a_candidate(me):
    candidate = someone()
    return Form(at("candidate-link", candidate), "Save", {"name": TYPED}, lambda: _readdress(candidate, me))


@form("act-on-candidates action=invite")
def invite_the_uninvited(me):
    cycle = someone().cycle
    return Form(
        at("invitations", cycle), "Email their invitations", refused_after=lambda: factories.candidate(cycle)
    )


def _ticked(me, button, meanwhile=_readdress):
    links.issue(candidate := someone(), by=me)
    page, ticks = at("invitations", candidate.cycle), {"candidate": candidate.pk}
    return Form(page, button, ticks, lambda: meanwhile(candidate, by=me))


@form("act-on-candidates action=invite")
def invite(me):
    return _ticked(me, "Invite")


@form("act-on-candidates action=remind")
def remind(me):
    return _ticked(me, "Remind")


@form("act-on-candidates action=copy")
def make_links(me):
    return _ticked(me, "Make links to copy", links.revoke)


@form("act-on-candidates action=reissue")
def reissue(me):
    return _ticked(me, "Reissue", invitations.reissue)


@form("act-on-candidates action=revoke")
def revoke(me):
    return _ticked(me, "Revoke", invitations.reissue)


@form("act-on-candidates action=extend")
def go_to_extra_time(me):
    return replace(_ticked(me, "Give extra time"), refused_after=None, harmless_after=someone, writes=False)


@form("act-on-candidates action=withdraw")
def mark_as_withdrawn(me):
    candidate = someone()
    return Form(
        at("candidate-link", candidate), "Mark as withdrawn", refused_after=lambda: _readdress(candidate, me)
    )


@form("act-on-candidates action=reinstate")
def undo_a_withdrawal(me):
    candidates.withdraw(candidate := someone(), by=me)

    def withdrew_in_earnest():
        candidates.reinstate(candidate, by=me)
        candidates.withdraw(candidate)

    return Form(at("candidate-link", candidate), "Undo the withdrawal", refused_after=withdrew_in_earnest)


@form("extra-time")
def extra_time(me):
    candidate = someone()
    page = f"{at('extra-time', candidate.cycle)}?candidate={candidate.pk}"
    already_given = partial(clock.extend, candidate.assignments.all(), days=2, by=me)
    return Form(page, "Give extra time", {"days": 2, "reason": TYPED}, already_given)


@form("versions")
def choose_a_version(me):
    assignment = to_score(me)
    return Form(
        at("versions", assignment), "Count this version", {"reason": TYPED}, lambda: new_version(assignment)
    )


@form("upload")
def upload_for_a_candidate(me):
    assignment = factories.assignment(factories.cycle())
    who = {
        "exercise": assignment.exercise_id,
        "name": assignment.candidate.name,
    }
    typed = who | {"text": f"{factories.REVIEW} {TYPED}"}
    return Form(at("upload"), "Upload and grade", typed, lambda: factories.submission(assignment))


@form("erase-candidate")
def erase(me):
    candidate = someone()
    return Form(
        at("erase-candidate", candidate), "Erase for good", refused_after=lambda: _readdress(candidate, me)
    )


@form("candidate")
def decide(me):
    candidate, typed = someone(), {"call": "advance", "reason": TYPED}
    declined = partial(decisions.decide, candidate, "decline", "A newer reason", by=me)
    return Form(at("candidate", candidate), "Record the decision", typed, declined)


@form("side-by-side")
def decide_among_several(me):
    first = someone()
    second = factories.candidate(first.cycle)
    page = reverse("side-by-side", args=[first.cycle_id], query={"candidate": [first.pk, second.pk]})
    typed = {f"call-{first.pk}": "advance", f"reason-{first.pk}": TYPED}
    declined = partial(decisions.decide, first, "decline", "A newer reason", by=me)
    return Form(page, "Record the decisions", typed, declined)


def _feedback(me, button):
    saved = partial(decisions.save_feedback, candidate := someone(), "Newer feedback", by=me)
    return Form(at("feedback", candidate), button, {"text": TYPED}, saved)


@form("feedback")
def save_feedback(me):
    return _feedback(me, "Save without releasing")


@form("feedback release")
def release_feedback(me):
    return _feedback(me, "Release to the candidate")


@form("take-back-feedback")
def take_feedback_back(me):
    decisions.release_feedback(candidate := someone(), "With a slip", by=me)

    def mended():
        decisions.take_back_feedback(candidate, by=me)
        decisions.release_feedback(candidate, "Mended", by=me)

    return Form(at("feedback", candidate), "Take it back to edit", refused_after=mended)


# Scoring


def _scorecard(me, button, typed):
    submission = to_score(me).submission
    entries = Entries({}, notes="From another tab")
    saved = partial(save, me.scorecards.get(), submission, entries, tab=Tab("other.1", 0))
    return Form(at("submission", submission), button, {"tab": "this.1", **typed}, saved)


@form("save-scorecard")
def save_a_scorecard(me):
    return _scorecard(me, "scorecard", {"notes": "Kept in the form"})


@form("save-scorecard then")
def submit_a_scorecard(me):
    return _scorecard(
        me, "Submit", {"row-sticky": 3, "row-kill-switch": 3, "row-evidence": 2, "row-hygiene": 2}
    )


@form("step-aside")
def step_aside(me):
    assignment = to_score(me)
    return Form(
        at("submission", assignment.submission),
        "step-aside",
        refused_after=lambda: scoring.score(assignment, me, 8),
    )


@form("reopen-scorecard")
def reopen_a_scorecard(me):
    card = scoring.score(assignment := to_score(me), me, 8)

    def scored_again():
        reopen(card, "A slip")
        scoring.score(assignment, me, 9)

    return Form(
        at("submission", assignment.submission), "Reopen", {"reason": "Kept in the tab"}, scored_again
    )


@form("move-scorecard")
def move_a_scorecard(me):
    assignment = to_score(me)
    save(me.scorecards.get(), assignment.submission, Entries({"sticky": 1}))
    third = partial(factories.submission, assignment, text=f"{factories.REVIEW} A third time.")
    return Form(at("submission", new_version(assignment)), "Move it to version 2", refused_after=third)


@form("volunteer")
def volunteer(me):
    assignment = to_score(other := factories.user())
    page = at("submission", assignment.submission)
    return Form(page, "Score it myself", harmless_after=lambda: scoring.score(assignment, other, 8))


@form("scorers")
def ask_a_scorer(me):
    assignment = to_score(factories.user())
    assignment.exercise.cycle.panel.add(free := factories.user(), other := factories.user())
    asked = partial(panel.ask, assignment, other, by=me)
    return Form(at("scorers", assignment), "Put it in their queue", {"scorer": free.pk}, asked)


@form("calibrate")
def calibrate(me):
    exercise = factories.cycle(panel=[me]).exercises.get()
    begun = partial(submissions.begin_calibration, exercise, queues.samples(exercise)[0], factories.user())
    return Form(at("calibration"), "Score it", harmless_after=begun)


@form("files")
def comment(me):
    submission = to_score(me).submission
    other = partial(add_comment, submission, "review.md", 1, "Another", by=me)
    return Form(at("files", submission), "Add the comment", {"text": TYPED}, harmless_after=other)


@form("remove-comment")
def remove_a_comment(me):
    submission = to_score(me).submission
    add = partial(add_comment, submission, "review.md", 1, by=me)
    add("A slip")
    return Form(at("files", submission), "Remove", harmless_after=lambda: add("Another"))


# Conversations

LOG = logs.session("Write the conditions.")


def _with_a_log(by=None):
    visitor = Visitor(factories.cycle("flag-engine")).start()
    return visitor, logs.attach(visitor.assignment, logs.session("An earlier prompt."), by)


def _previewed(page):
    return lambda client: client.post(page, {"text": LOG.decode()})


@form("attach-conversation")
def preview_a_log_for_them(me):
    assignment = _with_a_log()[0].assignment
    closed = partial(cycles.close, assignment.exercise.cycle, by=me)
    return Form(
        at("attach-conversation", assignment), "Preview", {"text": LOG.decode()}, closed, writes=False
    )


@form("attach-conversation share")
def attach_a_log_for_them(me):
    assignment = _with_a_log()[0].assignment
    page, closed = (
        at("attach-conversation", assignment),
        partial(cycles.close, assignment.exercise.cycle, by=me),
    )
    return Form(_previewed(page), "Share this conversation", refused_after=closed)


@form("portal-conversation")
def preview_a_log(me):
    visitor, _ = _with_a_log()
    previewing = _by_link(me, visitor, f"{visitor.exercise}conversation/", "Preview", {"text": LOG.decode()})
    return replace(previewing, writes=False)


@form("portal-conversation share")
def attach_a_log(me):
    visitor, _ = _with_a_log()
    return _by_link(
        me, visitor, _previewed(f"{visitor.exercise}conversation/"), "Share this conversation", {}
    )


@form("portal-remove-conversation")
def take_a_log_back(me):
    visitor, conversation = _with_a_log()
    pinned = partial(conversations.pin, conversation.turns.first(), row="driving", by=me)
    return Form(f"{visitor.exercise}conversation/", "Remove", refused_after=pinned, signed_in=False)


@form("remove-conversation")
def remove_a_log(me):
    assignment = _with_a_log()[0].assignment
    return Form(at("conversation", assignment), "Remove", harmless_after=lambda: logs.attach(assignment, LOG))


@form("turn")
def pin_a_turn(me):
    turn = _with_a_log()[1].turns.first()
    pinned = partial(conversations.pin, turn, row="design", by=me)
    return Form(turn.get_absolute_url(), "Pin this turn", {"to": "row:driving"}, harmless_after=pinned)


@form("unpin")
def unpin_a_turn(me):
    visitor, conversation = _with_a_log()
    pin = partial(conversations.pin, conversation.turns.first(), by=me)
    pin(row="driving")
    return Form(at("conversation", visitor.assignment), "Unpin", harmless_after=lambda: pin(row="design"))


# Live interviews


def _interviewee(me):
    return factories.assignment(factories.cycle("flag-engine", panel=[me]))


@form("interviews")
def open_an_interview(me):
    exercise = _interviewee(me).exercise
    typed = {"exercise": exercise.pk, "name": TYPED}
    return Form(
        at("interviews"),
        "Open the interview",
        typed,
        harmless_after=lambda: factories.candidate(exercise.cycle),
    )


@form("interview-clock action=start")
def start_the_clock(me):
    assignment = _interviewee(me)
    over = lambda: interviews.stop(interviews.start(assignment, by=me), by=me, for_good=True)  # noqa: E731
    return Form(at("interview", assignment), "Start the clock", refused_after=over)


def _booked(me):
    rooms.book(assignment := _interviewee(me), timezone.now() + timedelta(days=1), by=me)
    return assignment, partial(rooms.book, assignment, timezone.now() + timedelta(days=2), by=me)


@form("book-interview")
def book_an_interview(me):
    assignment, moved = _booked(me)
    typed = {"starts_at": f"{timezone.now() + timedelta(days=3):%Y-%m-%dT%H:%M}", "place": TYPED}
    return Form(at("interview", assignment), "Change the booking", typed, refused_after=moved)


@form("cancel-interview")
def cancel_an_interview(me):
    assignment, moved = _booked(me)
    return Form(at("interview", assignment), "Cancel the interview", refused_after=moved)


@form("interview-link")
def make_a_link_to_an_interview(me):
    assignment, moved = _booked(me)
    return Form(at("interview", assignment), "Make a link for them", harmless_after=moved)


@form("portal-exercise")
def join_an_interview(me):
    assignment, moved = _booked(me)
    page = f"{rooms.issue_link(assignment, by=me)}{assignment.pk}/"
    return Form(page, "Join", {"acknowledged": "on"}, harmless_after=moved, signed_in=False)


def _live(me):
    interview = interviews.start(assignment := _interviewee(me), by=me)
    return interview, at("interview", assignment)


@form("interview-clock action=pause")
def pause_the_clock(me):
    interview, page = _live(me)
    return Form(page, "Pause", refused_after=lambda: interviews.stop(interview, by=me, for_good=True))


@form("interview-clock action=end")
def end_an_interview(me):
    interview, page = _live(me)
    return Form(page, "End", refused_after=lambda: interviews.stop(interview, by=me, for_good=True))


@form("interview-clock action=score")
def score_a_snapshot(me):
    interview, page = _live(me)
    interviews.take_snapshot(interview, ContentFile(PROGRAM, "work.zip"), by=me)
    newer = partial(factories.submission, interview.assignment, text="print(2)", name="main.py", by=me)
    return Form(page, "Score the last snapshot", refused_after=newer)


def _observing(me, button, typed=None, **options):
    interview, page = _live(me)
    interviews.observe(interview, by=me, text="An earlier note")
    noted = partial(interviews.observe, interview, by=me, text="From another tab")
    return Form(
        page,
        button or interview.assignment.exercise.spec.live.signs[0].title,
        typed or {},
        harmless_after=noted,
        **options,
    )


@form("take-snapshot")
def take_a_snapshot(me):
    return _observing(me, "snapshot", {"file": PROGRAM})


@form("observe")
def write_a_note(me):
    return _observing(me, "note", {"text": TYPED})


@form("observe sign")
def mark_a_sign(me):
    """A sign may be seen several times. The page itself ignores the second half of a double click."""
    return _observing(me, None, counts_each_press=True)


@form("remove-observation")
def take_a_note_back(me):
    return _observing(me, "Take back")


# A candidate's own pages


def _by_link(me, visitor, page, button, typed):
    closed = partial(cycles.close, visitor.candidate.cycle, by=me)
    return Form(page, button, typed, closed, signed_in=False)


@form("portal-exercise")
def start(me):
    visitor = Visitor(factories.cycle())
    return _by_link(me, visitor, visitor.exercise, "Start", {"acknowledged": "on"})


@form("portal-upload")
def hand_in(me):
    visitor = Visitor(factories.cycle("retry-gate")).start()
    return _by_link(me, visitor, visitor.exercise, "Submit", {"file": PROGRAM})


@form("portal-upload")
def hand_in_a_link(me):
    visitor = Visitor(factories.cycle("retry-gate")).start()
    return _by_link(me, visitor, visitor.exercise, "Submit", {"link": _pushed})


@form("upload")
def link_for_a_candidate(me):
    assignment = factories.assignment(factories.cycle())
    typed = {"exercise": assignment.exercise_id, "name": assignment.candidate.name, "link": _pushed}
    return Form(at("upload"), "Upload and grade", typed, lambda: factories.submission(assignment))


def _pushed(fixture):
    return fixture("git_host").push("someone/work", {"review.md": factories.REVIEW})


@form("portal-upload practice")
def practise(me):
    visitor = Visitor(factories.cycle("retry-gate")).start()
    return _by_link(me, visitor, visitor.exercise, "Check that it starts", {"file": PROGRAM})


@form("portal-review")
def submit_a_review(me):
    visitor = Visitor(factories.cycle()).start()
    typed = {"text": f"{factories.REVIEW} {TYPED}", "tab": "this.1"}
    return Form(
        visitor.exercise, "Submit review", typed, lambda: visitor.type("On the phone"), signed_in=False
    )


@form("portal-draft")
def save_a_review(me):
    return replace(
        submit_a_review(me), button="editor", typed={"text": "Kept in the editor", "tab": "this.1"}
    )


@form("portal-withdraw")
def withdraw(me):
    visitor = Visitor(factories.cycle())
    return Form(
        f"{visitor.home}withdraw/", "Withdraw", {"reason": TYPED}, harmless_after=someone, signed_in=False
    )
