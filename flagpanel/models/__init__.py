from flagpanel.models.audit import AuditEvent
from flagpanel.models.candidates import Assignment, Candidate, Draft, Link, UploadTry
from flagpanel.models.changes import Change
from flagpanel.models.conversations import Conversation, Pin, Turn
from flagpanel.models.copies import Anchor, CopyCheck, Match
from flagpanel.models.cycles import Cycle, Exercise
from flagpanel.models.decisions import Decision, Feedback
from flagpanel.models.drafts import Build, PacketDraft, Source
from flagpanel.models.interviews import Interview, Observation, Snapshot
from flagpanel.models.jobs import Job
from flagpanel.models.mail import Mail
from flagpanel.models.nudges import Nudge, NudgeSettings
from flagpanel.models.packets import PacketVersion, Verification
from flagpanel.models.regrades import Preview, Regrade, Regraded
from flagpanel.models.repairs import RepairSearch
from flagpanel.models.rooms import Booking, Push, Replay
from flagpanel.models.scoring import CalibrationCard, Card, Comment, Scorecard, Standing
from flagpanel.models.staff import Press, User
from flagpanel.models.storage import Installation, LooseFile
from flagpanel.models.submissions import Fetch, Run, Submission
from flagpanel.models.summaries import AssignmentSummary, CandidateSummary, Stage, Tally, Wait
from flagpanel.models.tokens import Token
from flagpanel.models.webhooks import Delivery, Event, Webhook

__all__ = [
    "Anchor",
    "Assignment",
    "AssignmentSummary",
    "AuditEvent",
    "Booking",
    "Build",
    "CalibrationCard",
    "Candidate",
    "CandidateSummary",
    "Card",
    "Change",
    "Comment",
    "Conversation",
    "CopyCheck",
    "Cycle",
    "Decision",
    "Delivery",
    "Draft",
    "Event",
    "Exercise",
    "Feedback",
    "Fetch",
    "Installation",
    "Interview",
    "Job",
    "Link",
    "LooseFile",
    "Mail",
    "Match",
    "Nudge",
    "NudgeSettings",
    "Observation",
    "PacketDraft",
    "PacketVersion",
    "Pin",
    "Press",
    "Preview",
    "Push",
    "Regrade",
    "Regraded",
    "RepairSearch",
    "Replay",
    "Run",
    "Scorecard",
    "Snapshot",
    "Source",
    "Stage",
    "Standing",
    "Submission",
    "Tally",
    "Token",
    "Turn",
    "UploadTry",
    "User",
    "Verification",
    "Wait",
    "Webhook",
]
