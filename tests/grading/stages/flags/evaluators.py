"""Plain evaluators, and the edits that give them each bug. They share no code with ours."""

PYTHON = """\
import hashlib, random, re

PLACES = {}

def holds(user, condition):
    actual, operator, wanted = user.get(condition["attribute"]), condition["operator"], condition["value"]
    if actual is None:
        return False
    if operator == "eq":
        return actual == wanted
    if operator == "in":
        return actual in wanted
    if operator == "regex":
        try:
            return bool(re.match(wanted, actual))
        except re.error:
            return False
    if operator == "~=":
        actual, wanted = actual.lower(), wanted.lower()
        return wanted in actual
    return False  # unknown

def bucket(key, user_id):
    return int(hashlib.sha256(f"{key}:{user_id}".encode()).hexdigest()[:8], 16) % 100

def matches(user, rule, key):
    held = [holds(user, condition) for condition in rule["conditions"]]
    if not held:
        met = True
    else:
        met = all(held)
    share = rule.get("percentage")
    return met and (share is None or bucket(key, user["user_id"]) < share)

def evaluate_flag(user, flag):
    if not flag["enabled"]:
        return flag["default"]  # disabled
    said = [(rule["name"], rule["value"]) for rule in flag["rules"] if matches(user, rule, flag["key"])]
    values = [value for _, value in said]
    return any(values) if values else flag["default"]
"""
JAVASCRIPT = """\
function holds(user, { attribute, operator, value }) {
  const actual = user[attribute];
  if (actual == null) return false;
  if (operator === "eq") return actual === value;
  if (operator === "in") return value.includes(actual);
  if (operator === "~=") return actual.toLowerCase().includes(value.toLowerCase());
  try {
    return operator === "regex" && actual.search(value) === 0;
  } catch {
    return false;
  }
}
const bucket = (key, id) => createHash("sha256").update(`${key}:${id}`).digest().readUInt32BE(0) % 100;
function evaluateFlag(user, flag) {
  const said = (flag.enabled ? flag.rules : [])
    .filter((rule) => rule.conditions.every((condition) => holds(user, condition)))
    .filter((rule) => !("percentage" in rule) || bucket(flag.key, user.user_id) < rule.percentage);
  return said.length ? said.some((rule) => rule.value) : flag.default;
}
"""
COMMONJS = 'const { createHash } = require("node:crypto");\n' + JAVASCRIPT
ESM = 'import { createHash } from "node:crypto";\n' + JAVASCRIPT
ALL_USERS = """
def evaluate_all_users(users, flags):
    return {user["user_id"]: {flag["key"]: evaluate_flag(user, flag) for flag in flags} for user in users}
"""
PRINTS_DECISIONS = """
import json
users, flags = json.load(open("user.json")), json.load(open("flags.json"))
print(json.dumps({user["user_id"]: {f["key"]: evaluate_flag(user, f) for f in flags} for user in users}))
"""

BUCKET = 'int(hashlib.sha256(f"{key}:{user_id}".encode()).hexdigest()[:8], 16) % 100'
DISABLED, CONFLICT, APPROX = 'return flag["default"]  # disabled', "any(values) if", "return wanted in actual"
MISSING, LOWERED = "if actual is None:\n        return False", "actual.lower(), wanted.lower()"
CAUSES = {
    "disabled-ignored": (DISABLED, "pass"),
    "disabled-false": (DISABLED, "return False"),
    "no-match-false": ('else flag["default"]', "else False"),
    "first-match-wins": (CONFLICT, "values[0] if"),
    "last-match-wins": (CONFLICT, "values[-1] if"),
    "false-wins": (CONFLICT, "all(values) if"),
    "false-match-ignored": (CONFLICT, '(any(values) or flag["default"]) if'),
    "rule-name-order": (CONFLICT, "min(said)[1] if"),
    "conditions-or": ("all(held)", "any(held)"),
    "empty-conditions-never-match": ("met = True", "met = False"),
    "regex-unanchored": ("re.match(", "re.search("),
    "regex-fullmatch": ("re.match(", "re.fullmatch("),
    "approx-case-sensitive": (LOWERED, "actual, wanted"),
    "approx-equality": (APPROX, "return wanted == actual"),
    "approx-prefix": (APPROX, "return actual.startswith(wanted)"),
    "approx-unimplemented": (APPROX, "pass"),
    "unknown-operator-matches": ("False  # unknown", "True"),
    "rollout-ignored": ('rule.get("percentage")', "None"),
    "rollout-modulo-id": (BUCKET, "int(user_id) % 100"),
    "rollout-user-only-hash": (BUCKET, BUCKET.replace("{key}:", "")),
    "rollout-input-order": (BUCKET, "PLACES.setdefault(user_id, len(PLACES)) % 100"),
    "rollout-unstable": (BUCKET, "random.randrange(100)"),
    "rollout-unknown-bucket": (BUCKET, BUCKET.replace("[:8]", "")),
    "rollout-inclusive": ("< share", "<= share"),
    "rollout-zero-means-all": ("share is None", "not share"),
    "crash-on-missing-attribute": ('user.get(condition["attribute"])', 'user[condition["attribute"]]'),
    "empty-string-wildcard": (
        'if operator == "eq":',
        'if actual == "":\n        return True\n    if operator == "eq":',
    ),
}
# Most resemble a cause, and none is one.
UNLISTED = {
    "a disabled flag is on": (DISABLED, "return True"),
    "a disabled flag inverts its default": (DISABLED, 'return not flag["default"]'),
    "no match is true": ('else flag["default"]', "else True"),
    "the majority wins": (CONFLICT, "2 * sum(values) >= len(values) if"),
    "a tie gives the default": (CONFLICT, '(values[0] if len(set(values)) == 1 else flag["default"]) if'),
    "any match is true": (CONFLICT, "True if"),
    "any match inverts the default": (CONFLICT, '(not flag["default"]) if'),
    "two rules are read": ('in flag["rules"] if', 'in flag["rules"][:2] if'),
    "the last rule is skipped": ('in flag["rules"] if', 'in flag["rules"][:-1] if'),
    "the last condition counts": ("all(held)", "held[-1]"),
    "half of the conditions do": ("all(held)", "2 * sum(held) >= len(held)"),
    "eq ignores case": ("actual == wanted", "actual.lower() == wanted.lower()"),
    "in searches the joined list": ("actual in wanted", 'actual in ",".join(wanted)'),
    "a pattern ignores case": ("re.match(wanted, actual)", "re.match(wanted, actual, re.I)"),
    "a pattern is anchored at the end": ("re.match(wanted,", 're.search(wanted + "$",'),
    "a pattern is plain text": ("re.match(wanted,", "re.match(re.escape(wanted),"),
    "a broken pattern holds": ("error:\n            return False", "error:\n            return True"),
    "a broken pattern raises": ("except re.error", "except KeyError"),
    "~= lowers one side": (LOWERED, "actual.lower(), wanted"),
    "~= is reversed": (APPROX, "return actual in wanted"),
    "~= is a suffix": (APPROX, "return actual.endswith(wanted)"),
    "~= is not-equal": (APPROX, "return actual != wanted"),
    "an unknown operator raises": ("return False  # unknown", "raise ValueError(operator)"),
    "a missing attribute holds": (MISSING, "if actual is None:\n        return True"),
    "an empty string raises": (MISSING, f"{MISSING}\n    actual[0]"),
    "the rollout is inverted": ("< share", ">= share"),
    "the percentage is a fraction": ("< share", "< share * 100"),
    "the percentage is halved": ("< share", "< share / 2"),
    "only true rules roll out": ("share is None", 'share is None or not rule["value"]'),
    "a rollout skips the conditions": ("return met and", "return (met or share is not None) and"),
    "answers are numbers": (CONFLICT, "int(any(values)) if"),
}
# Each is right on any one case, and carries something over to the next.
DECIDE = "def evaluate_flag(user, flag):\n"
STATEFUL = {
    "the percentage is used up": ('rule.get("percentage")', 'rule.pop("percentage", None)'),
    "the bucket is kept for each user": (BUCKET, f"PLACES.setdefault(user_id, {BUCKET})"),
    "the answer is kept for each plan": (
        DECIDE,
        f'{DECIDE}    return PLACES.setdefault((flag["key"], user.get("plan")), decide(user, flag))\n'
        "def decide(user, flag):\n",
    ),
    "the answer is kept for each user": (
        DECIDE,
        f'{DECIDE}    return PLACES.setdefault(user["user_id"], decide(user, flag))\n'
        "def decide(user, flag):\n",
    ),
    "the rules are an iterator": (
        'in flag["rules"] if',
        'in PLACES.setdefault(flag["key"], iter(flag["rules"])) if',
    ),
}


def python(*bugs):
    source = PYTHON
    for bug in bugs:
        before, after = (CAUSES | UNLISTED | STATEFUL)[bug]
        assert source.count(before) == 1, bug
        source = source.replace(before, after)
    return source
