"""Made-up conformance suites of unlike shapes. Each solver takes the faults to commit."""

import re
from random import Random
from typing import NamedTuple
from urllib.parse import unquote

from grading.stages.oracle.cases import Case


class Suite(NamedTuple):
    cases: list
    solve: object
    faults: dict  # each fault's name, and words of which its cluster's description must have one


def suite(solve, faults, inputs):
    cases = [Case(case_id, given, solve(given, ()), tags) for case_id, given, tags in inputs]
    return Suite(cases, solve, faults)


def parse_query(text, faults):
    found = {}
    for pair in text.split("&"):
        key, _, value = pair.partition("=")
        value = value if "plus" in faults else value.replace("+", " ")
        value = value if "percent" in faults else unquote(value)
        if key.endswith("[]") and "lists" not in faults:
            found.setdefault(key[:-2], []).append(value)
        else:
            found[key] = value
    return {"params": found, "count": len(found)}


def queries(seed, size=300):
    """Plain text in, nested objects out, no tags, and ids that say nothing."""
    dice = Random(seed)

    def pair():
        key = dice.choice(["page", "sort", "q", "lang", "from"]) + ("s[]" if dice.random() < 0.04 else "")
        word = dice.choice(["red", "Blue", "42", "x-y", "a.b", ""])
        return f"{key}={word}{dice.choices(['', '+tea', '%21'], [24, 1, 1])[0]}"

    inputs = ((n, "&".join(pair() for _ in range(dice.randint(1, 3))), None) for n in range(size))
    return suite(parse_query, {"plus": ["+", "tea"], "percent": ["%"], "lists": ["[", "]"]}, inputs)


def evaluate(node, faults):
    if not isinstance(node, dict):
        return node
    [(operator, operands)] = node.items()
    left, right = (evaluate(operand, faults) for operand in operands)
    if operator == "pow" and "no-pow" in faults:
        raise ValueError(f"unknown operator {operator}")
    if operator == "div":
        return left // (right or 1) if "floors" in faults else left / (right or 1)
    if operator == "min" and "min-is-max" in faults:
        operator = "max"
    return {
        "add": left + right,
        "sub": left - right,
        "min": min(left, right),
        "max": max(left, right),
        "pow": left**2,
    }[operator]


def expressions(seed, size=400):
    """Trees whose operators are keys at any depth, with floats out."""
    dice = Random(seed)

    def tree(depth):
        if not depth or (depth < 2 and dice.random() < 0.5):
            return dice.randint(-20, 20)
        operator = dice.choices(["add", "sub", "max", "min", "div", "pow"], [10, 10, 6, 1, 1, 1])[0]
        return {operator: [tree(depth - 1), tree(depth - 1)]}

    faults = {"no-pow": ["pow"], "floors": ["div", "fraction"], "min-is-max": ["min"]}
    return suite(evaluate, faults, ((f"e{n}", tree(2), None) for n in range(size)))


def is_enabled(given, faults):
    toggles = {toggle["name"]: toggle for toggle in given["state"]["toggles"]}
    toggle = toggles[given["ask"]]
    if "requires" in toggle and "no-parents" not in faults and not toggles[toggle["requires"]]["on"]:
        return False
    return toggle["on"] and all(holds(rule, given["context"], faults) for rule in toggle["rules"])


def holds(rule, context, faults):
    actual = context[rule["field"]]
    if rule["test"] == "PATTERN":
        return "no-patterns" not in faults and bool(re.search(rule["value"], actual))
    found = actual == rule["value"] if rule["test"] == "EQUALS" else actual.startswith(rule["value"])
    return found != (rule.get("negated", False) and "no-negation" not in faults)


def toggles(seed, size=300):
    """Every case carries one of a few large catalogues, and names the entry to evaluate."""
    dice = Random(seed)

    def toggle(name):
        test = dice.choices(["EQUALS", "PREFIX", "PATTERN"], [4, 4, 1])[0]
        rule = {"field": "plan", "test": test, "value": dice.choice(["pro", "pro", "free"])}
        negated = {"negated": True} if test != "PATTERN" and dice.random() < 0.1 else {}
        parent = {"requires": "off"} if dice.random() < 0.1 else {}
        return {"name": name, "on": True, "rules": [rule | negated], **parent}

    off = {"name": "off", "on": False, "rules": []}
    states = [{"toggles": [*(toggle(f"t{n}.{m}") for m in range(40)), off]} for n in range(4)]

    def given():
        state = dice.choice(states)
        context = {"plan": dice.choice(["pro", "pro", "free"]), "user": str(dice.randrange(10**4))}
        return {"state": state, "context": context, "ask": dice.choice(state["toggles"])["name"]}

    faults = {"no-parents": ["requires"], "no-patterns": ["PATTERN"], "no-negation": ["negated"]}
    return suite(is_enabled, faults, ((f"case-{n}", given(), None) for n in range(size)))


def postage(given, faults):
    grams, zone, extras = given
    price = 300 + 40 * min(grams // 100, 18 if "capped" in faults else 99)
    price *= 2 if zone == "island" and "no-islands" not in faults else 1
    lines = [{"what": "postage", "cents": price}, *({"what": extra, "cents": 90} for extra in extras)]
    return {"lines": lines[:1] if "signed" in extras and "drops-signed" in faults else lines}


def parcels(seed, size=400):
    """Positional arguments, a threshold, and a list of bare tags."""
    dice = Random(seed)

    def parcel(number):
        zone = dice.choices(["city", "town", "country", "island"], [5, 5, 5, 1])[0]
        extras = dice.choices([[], ["tracked"], ["signed"]], [10, 5, 1])[0]
        return number, [dice.randint(1, 2_050), zone, extras], ["parcel", *extras]

    faults = {"capped": ["`input[0]` is at least"], "no-islands": ["island"], "drops-signed": ["signed"]}
    return suite(postage, faults, map(parcel, range(size)))
