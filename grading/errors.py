"""Whose fault a failure is decides how it is shown, so each kind has its own exception."""


class Refused(Exception):
    """An upload cannot be taken. The message tells its sender why and what to do."""


class PacketError(Exception):
    """A packet is malformed. The message names the file, the key or line, and the fix."""


class NeedsSetup(Exception):
    """No way was found to start a submission. A person can supply one and grade again."""


class OutOfTime(Exception):
    """The run's budget is spent. What was not asked in time says nothing about the submission."""


class Interrupted(Exception):
    """Raised by a caller's callback to abandon a run. It passes through every stage."""


class GraderError(Exception):
    """Our failure, such as a missing sandbox or a registry that is down. Never the candidate's."""
