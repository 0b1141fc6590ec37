"""Every wrong setting of the reference's switches.

Those with a cause are the catalogue. Those without are its look-alikes: trying them too keeps a bug that
resembles a catalogued one from being given its name.
"""

from collections.abc import Iterable
from typing import NamedTuple

from grading.packet.tables import FlagsSpec
from grading.stages.flags.buckets import MODULO_ID, Recipe
from grading.stages.flags.reference import IGNORED, INPUT_ORDER, UNKNOWN, UNSTABLE, Reading

CRASH_ON_MISSING, MEMORISED = "crash-on-missing-attribute", "memorised-oracle"
UNIMPLEMENTED, UNKNOWN_BUCKET = "approx-unimplemented", "rollout-unknown-bucket"
OPERATOR_SWITCHES = ("eq", "member", "regex", "approx")


class Fault(NamedTuple):
    switch: str
    setting: str
    cause: str | None
    title: str


INCLUSIVE = Fault("boundary", "inclusive", "rollout-inclusive", "A bucket equal to the percentage is let in")
ZERO_MEANS_ALL = Fault("zero", "everybody", "rollout-zero-means-all", "A percentage of 0 lets everyone in")
OPAQUE_BUCKETS = {
    fault.setting: fault
    for fault in (
        Fault("bucket", UNSTABLE, "rollout-unstable", "The rollout changes from one process to the next"),
        Fault("bucket", INPUT_ORDER, "rollout-input-order", "The rollout depends on the order of the users"),
        Fault("bucket", UNKNOWN, UNKNOWN_BUCKET, "The rollout uses a stable bucket that is not in the brief"),
    )
}
FAULTS = [
    Fault("disabled", IGNORED, "disabled-ignored", "A disabled flag's rules run anyway"),
    Fault("disabled", "false", "disabled-false", "A disabled flag gives false, not its default"),
    Fault("disabled", "true", None, "A disabled flag gives true, not its default"),
    Fault("no_match", "false", "no-match-false", "No matching rule gives false, not the default"),
    Fault("conflict", "first", "first-match-wins", "The first matching rule wins"),
    Fault("conflict", "last", "last-match-wins", "The last matching rule wins"),
    Fault("conflict", "false-wins", "false-wins", "A matching false beats a matching true"),
    Fault("conflict", "false-ignored", "false-match-ignored", "A matching false falls back to the default"),
    Fault("conflict", "first-by-name", "rule-name-order", "The matching rule whose name sorts first wins"),
    Fault("conflict", "last-by-name", "rule-name-order", "The matching rule whose name sorts last wins"),
    Fault("conflict", "value-ignored", None, "Any matching rule gives true, whatever its value"),
    Fault("conflict", "first-rule-only", None, "Only a flag's first rule is read"),
    Fault("conditions", "any", "conditions-or", "One true condition is enough for a rule"),
    Fault("conditions", "first", None, "Only a rule's first condition counts"),
    Fault("conditions", "last", None, "Only a rule's last condition counts"),
    Fault("empty", "nobody", "empty-conditions-never-match", "A rule with no conditions matches nobody"),
    Fault("eq", "any-case", None, "`eq` ignores letter case"),
    Fault("member", "any-case", None, "`in` ignores letter case"),
    Fault("member", "first-item", None, "`in` reads only the first item of its list"),
    Fault("member", "never", None, "`in` never holds"),
    Fault("regex", "never", None, "A pattern never matches"),
    Fault("regex", "anywhere", "regex-unanchored", "A pattern may match anywhere in the value"),
    Fault("regex", "whole", "regex-fullmatch", "A pattern must match the whole value"),
    Fault("regex_case", IGNORED, None, "A pattern ignores letter case"),
    Fault("approx_case", "kept", "approx-case-sensitive", "`~=` is sensitive to letter case"),
    Fault("approx", "equal", "approx-equality", "`~=` is read as equality, ignoring case"),
    Fault("approx", "prefix", "approx-prefix", "`~=` is read as “starts with”"),
    Fault("approx", "never", UNIMPLEMENTED, "`~=` never holds"),
    Fault("approx", UNKNOWN, UNIMPLEMENTED, "`~=` is treated as an unknown operator"),
    Fault("approx", "eq", None, "`~=` is read as exact equality"),
    Fault("approx", "contains", None, "`~=` is read as “contains”"),
    Fault("approx", "suffix", None, "`~=` is read as “ends with”"),
    Fault("approx", "word", None, "`~=` is read as “has the word”"),
    Fault("approx", "spaced-word", None, "`~=` is read as “has the word”, with words split at spaces alone"),
    Fault("approx", "reversed", None, "`~=` looks for the user's value inside the rule's"),
    Fault("approx", "either-way", None, "`~=` looks for either value inside the other"),
    Fault("approx", "similar", None, "`~=` is read as “is spelt much like”"),
    Fault("unknown", "true", "unknown-operator-matches", "An unknown operator holds for everyone"),
    Fault("unknown", "eq", None, "An unknown operator is read as `eq`"),
    Fault("missing", "true", None, "A condition on a missing attribute holds"),
    Fault("blank", "wildcard", "empty-string-wildcard", "An empty value satisfies any condition"),
    Fault("bucket", IGNORED, "rollout-ignored", "Percentages are ignored"),
    Fault("bucket", MODULO_ID, "rollout-modulo-id", "The bucket is the user's id modulo 100"),
    INCLUSIVE,
    Fault("boundary", "short", None, "A rollout stops one bucket short of its percentage"),
    ZERO_MEANS_ALL,
    Fault("left_out", "false", None, "A user whom a rollout leaves out gets false, not the default"),
]
# No probe is fitted with these. They mark out the decisions that turn on one rule.
EXTREMES = [
    Fault(switch, setting, None, "") for switch in OPERATOR_SWITCHES for setting in ("never", "always")
]


def truth_of(spec: FlagsSpec) -> Reading:
    return Reading(approx=spec.approx, bucket=spec.bucket)


def faults_of(spec: FlagsSpec) -> list[Fault]:
    """What is wrong for this packet, and can be computed: one variant's truth is another's fault."""
    truth, user_only = truth_of(spec), str(Recipe.parse(spec.bucket).user_only)
    recipes = [
        Fault("bucket", recipe, UNKNOWN_BUCKET, f"The bucket is {Recipe.parse(recipe).in_words}")
        for recipe in spec.recipes
        if recipe != user_only
    ]
    keyless = Fault(
        "bucket", user_only, "rollout-user-only-hash", "The bucket's hash leaves out the flag's key"
    )
    return [fault for fault in (*FAULTS, keyless, *recipes) if getattr(truth, fault.switch) != fault.setting]


def with_faults(reading: Reading, faults: Iterable[Fault]) -> Reading:
    return reading._replace(**{fault.switch: fault.setting for fault in faults})


def combinations(faults: Iterable[Fault], switches: Iterable[str]) -> list[tuple[Fault, ...]]:
    """Every way to set the switches, the fewest faults first. The first has none."""
    faults = list(faults)
    sets: list[tuple[Fault, ...]] = [()]
    for switch in switches:
        sets += [(*others, fault) for fault in faults if fault.switch == switch for others in sets]
    return sorted(sets, key=len)
