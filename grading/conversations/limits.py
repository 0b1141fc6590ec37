"""How much of a log is read and kept. docs/conversations.md states each limit."""

from grading.intake.limits import MB

MAX_LOG_BYTES = 300 * MB  # once unpacked
MAX_FILES = 2_000  # logs in one zip

# Of one record: a line of JSON Lines, a request, or one conversation of an account's export.
MAX_RECORD_CHARACTERS = 25 * MB
MAX_RECORD_VALUES = 1_000_000
MAX_NESTING = 100

MAX_TURNS = 150_000
MAX_TURN_CHARACTERS = 40_000
MAX_OUTPUT_CHARACTERS = 2_000  # of what a tool answered, or added to the conversation by itself
MAX_SEARCHED_CHARACTERS = 200_000  # of either, for lines that the assistant was shown

# Past this, a conversation keeps every turn, but only the start of each.
MAX_KEPT_CHARACTERS = 4_000_000
LATE_PROMPT_CHARACTERS = 1_000
LATE_TURN_CHARACTERS = 100
