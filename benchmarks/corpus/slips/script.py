import hashlib
import json
import re

PATTERNS = {}


def compiled(pattern, attribute):
    if pattern not in PATTERNS:
        try:
            PATTERNS[pattern] = re.compile(pattern)
        except re.error:
            PATTERNS[pattern] = None
    return PATTERNS[pattern]


def check(user, attribute, operator, value):
    mine = user.get(attribute)
    if mine is None:
        return False
    if operator == "regex":
        pattern = compiled(value, attribute)
        return bool(pattern and pattern.match(mine))
    if operator == "~=":
        return mine.lower().find(value.lower()) >= 0
    return (operator == "eq" and mine == value) or (operator == "in" and mine in value)


def matching(user, flag, found=None):
    found = [] if found is None else found
    for rule in flag["rules"]:
        number = int(hashlib.sha256(f"{flag['key']}:{user['user_id']}".encode()).hexdigest()[:8], 16)
        if number % 100 < rule.get("percentage", 100) and all(check(user, **c) for c in rule["conditions"]):
            found.append(rule["value"])
    return found


def decide(user, flag):
    found = matching(user, flag) if flag["enabled"] else []
    return max(found, default=flag["default"])


if __name__ == "__main__":
    flags = json.load(open("flags.json"))
    users = json.load(open("user.json"))
    print(json.dumps({u["user_id"]: {f["key"]: decide(u, f) for f in flags} for u in users}))
