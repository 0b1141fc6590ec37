import hashlib
import re


def bucket_of(flag_key, user_id):
    text = "%s:%s" % (flag_key, user_id)
    digest = hashlib.sha256(text.encode()).hexdigest()
    return int(digest[:8], 16) % 100


def test_condition(user, condition):
    attribute = condition["attribute"]
    if user.get(attribute) is None:
        return False
    actual, wanted = user[attribute], condition["value"]
    operator = condition["operator"]
    if operator == "eq":
        return actual == wanted
    elif operator == "in":
        return actual in wanted
    elif operator == "~=":
        return wanted.lower() in actual.lower()
    elif operator == "regex":
        try:
            return re.match(wanted, actual) is not None
        except re.error:
            return False
    return False


def evaluate_all_users(users, flags):
    results = {}
    for user in users:
        row = {}
        for flag in flags:
            key = flag["key"]
            if not flag["enabled"]:
                row[key] = flag["default"]
                continue
            votes = []
            for rule in flag["rules"]:
                ok = True
                for condition in rule["conditions"]:
                    if not test_condition(user, condition):
                        ok = False
                        break
                if not ok:
                    continue
                share = rule.get("percentage")
                if share is not None and bucket_of(key, user["user_id"]) >= share:
                    continue
                votes.append(rule["value"])
            row[key] = any(votes) if votes else flag["default"]
        results[user["user_id"]] = row
    return results
