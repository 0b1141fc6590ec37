from flagpanel.models.audit import AuditEvent
from flagpanel.models.candidates import Assignment, Candidate, Draft, Link, UploadTry
from flagpanel.models.comments import Comment
from flagpanel.models.cycles import Cycle, Exercise
from flagpanel.models.decisions import Decision, Feedback
from flagpanel.models.interviews import Interview, Observation, Snapshot
from flagpanel.models.mail import Mail
from flagpanel.models.packets import PacketVersion, Verification
from flagpanel.models.presses import Press
from flagpanel.models.regrades import Preview, Regrade, Regraded
from flagpanel.models.scorecards import CalibrationCard, Card, Scorecard
from flagpanel.models.staff import User
from flagpanel.models.standings import Standing
from flagpanel.models.storage import Installation, LooseFile
from flagpanel.models.submissions import Run, Submission
from flagpanel.models.work import Work

__all__ = [
    "Assignment",
    "AuditEvent",
    "CalibrationCard",
    "Candidate",
    "Card",
    "Comment",
    "Cycle",
    "Decision",
    "Draft",
    "Exercise",
    "Feedback",
    "Installation",
    "Interview",
    "Link",
    "LooseFile",
    "Mail",
    "Observation",
    "PacketVersion",
    "Press",
    "Preview",
    "Regrade",
    "Regraded",
    "Run",
    "Scorecard",
    "Snapshot",
    "Standing",
    "Submission",
    "UploadTry",
    "User",
    "Verification",
    "Work",
]
