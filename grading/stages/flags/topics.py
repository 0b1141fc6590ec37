"""The rules of the exercise, one to a topic, in the words that reports use."""

from typing import NamedTuple

from grading.packet.tables import FlagsSpec
from grading.stages.flags.buckets import Recipe

MEANINGS = {
    "contains": "the rule's value occurs anywhere inside the user's value",
    "prefix": "the user's value starts with the rule's value",
    "suffix": "the user's value ends with the rule's value",
    "word": "the rule's value is one of the user's value's runs of letters and digits",
}


class Topic(NamedTuple):
    subject: str  # completes "wrong where ... decides"
    check: str  # the id of the check that it informs
    switches: tuple[str, ...]  # of the reference
    rule: str
    question: str

    def invariant(self, spec: FlagsSpec) -> str:
        return self.rule.format(meaning=MEANINGS[spec.approx], recipe=Recipe.parse(spec.bucket).in_words)


PLAIN = Topic(
    "a plain rule",
    "rule-conditions",
    (),
    "A rule whose one condition holds gives its value.",
    "Take me through what your code does with one flag, one rule and one user.",
)
NO_MATCH = Topic(
    "the default",
    "flag-defaults",
    ("no_match",),
    "When no rule matches, a flag gives its default.",
    "A flag's default is true and no rule matches. Which line of yours produces the answer?",
)
DISABLED = Topic(
    "a disabled flag",
    "flag-defaults",
    ("disabled",),
    "A disabled flag gives its default, and its rules are not read.",
    "What should a disabled flag give, and which published decisions show it?",
)
CONFLICT = Topic(
    "the choice among matching rules",
    "rule-conflicts",
    ("conflict",),
    "Among matching rules any true wins. If all say false the answer is false, even over a default of true.",
    "Two rules match and disagree, or only a false one matches. What decides, and how do you know?",
)
CONDITIONS = Topic(
    "a rule with several conditions",
    "rule-conditions",
    ("conditions",),
    "A rule matches only if all of its conditions hold.",
    "A rule has two conditions and only one holds. What does your code do, and which test would tell you?",
)
EMPTY = Topic(
    "a rule with no conditions",
    "empty-conditions",
    ("empty",),
    "A rule with no conditions matches everyone.",
    "Whom does a rule with no conditions match, and which published decisions settle that?",
)
EQ = Topic(
    "`eq`",
    "operators",
    ("eq",),
    "`eq` is exact equality.",
    "Which values does your `eq` treat as equal, and what told you so?",
)
MEMBER = Topic(
    "`in`",
    "operators",
    ("member",),
    "`in` holds when the user's value is exactly one of the list's items.",
    "Which values does your `in` accept, and how did you check it?",
)
REGEX = Topic(
    "a pattern",
    "operators",
    ("regex", "regex_case"),
    "A pattern is anchored at the start of the value and not at its end, and letter case counts.",
    "Where in the value may your pattern match, and why did you choose that call?",
)
BROKEN_PATTERN = Topic(
    "a broken pattern",
    "operators",
    (),
    "A pattern that does not compile makes its condition false, without a crash.",
    "Someone saves a flag with a broken pattern. What happens to that flag, and to the others?",
)
UNKNOWN_OPERATOR = Topic(
    "an unknown operator",
    "operators",
    ("unknown",),
    "An unknown operator makes its condition false, without a crash.",
    "Someone adds an operator that your code has never seen. Who gets the feature, and is that safe?",
)
APPROX = Topic(
    "`~=`",
    "approx-operator",
    ("approx", "approx_case"),
    "`~=` holds when {meaning}, ignoring case.",
    "Which readings of `~=` did you consider, and which published decisions tell them apart?",
)
MISSING = Topic(
    "a missing attribute",
    "dirty-rows",
    ("missing",),
    "An attribute that is absent or null makes its condition false, without a crash.",
    "What did you find when you inspected the users? What happens to one who lacks an attribute?",
)
BLANK = Topic(
    "an empty value",
    "dirty-rows",
    ("blank",),
    "An empty string is a value like any other: it matches only what an empty string matches.",
    "How do you treat blank values, and was that derived from the rules or fitted to the mismatches?",
)
ROLLOUT = Topic(
    "a rollout",
    "rollouts",
    ("bucket", "boundary", "zero"),
    "A percentage admits a user whose bucket is below it, so 0 admits nobody and 100 everybody. "
    "The bucket is {recipe}, modulo 100.",
    "Who exactly is in a rollout of 0%, and of 30%? Are they in it tomorrow? How did you confirm that?",
)
LEFT_OUT = Topic(
    "being left out of a rollout",
    "rollouts",
    ("left_out",),
    "For a user whom its percentage leaves out, a rule does not match.",
    "A user meets a rule's conditions but falls outside its percentage. What decides their answer?",
)

DIRT = (MISSING, BLANK)
OPERATORS = (EQ, MEMBER, REGEX, APPROX)

# What each check says when it passes, in the order of the report.
CHECKS = {
    "flag-defaults": "A disabled flag, and one with no matching rule, give the default.",
    "rule-conflicts": "Any matching true wins, and a matching false beats the default.",
    "rule-conditions": "A rule matches only if all of its conditions hold.",
    "operators": "`eq`, `in` and `regex` are right, and an unknown operator or a broken pattern is false.",
    "dirty-rows": "Absent, null and empty attributes are handled as the brief says.",
    "approx-operator": "The meaning of `~=` was inferred correctly.",
    "empty-conditions": "A rule with no conditions matches everyone.",
    "rollouts": "Rollouts use the right bucket, and are right at 0, at 100 and on the boundary.",
}
