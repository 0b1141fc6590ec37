"""Tells a slip of theirs from a call that another version of Python's library may have."""

import re

# An attribute that one of these lacks is a slip in their logic, such as `None.lower()`.
JSON_TYPES = ("NoneType", "bool", "int", "float", "str", "bytes", "list", "tuple", "set", "dict", "function")
LACKING = (
    r"(?:module|type object) '([\w.]+)' has no attribute '(\w+)'|'([\w.]+)' object has no attribute '(\w+)'"
)
OTHER_SIGNATURE = r"(\w+)\(\) (?:got an unexpected|takes no) keyword|invalid keyword argument for (\w+)\("
# Everyday modules and types, as errors name them. Every version from 3.10 to 3.14 gives these the same names.
UNCHANGED = """abc argparse bisect collections dataclasses fractions json string textwrap time zoneinfo
    datetime.datetime datetime.timedelta datetime.timezone re.Match re.Pattern Counter collections.deque
    collections.defaultdict collections.OrderedDict dict_keys dict_values dict_items range map filter zip
    frozenset method builtin_function_or_method"""
# Others, each with the only names that one of those versions has and another lacks.
SETTLED = dict.fromkeys(UNCHANGED.split(), "") | {
    "base64": "z85decode z85encode",
    "calendar": "Day Month January February JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER "
    "OCTOBER NOVEMBER DECEMBER",
    "contextlib": "chdir",
    "copy": "replace",
    "csv": "QUOTE_NOTNULL QUOTE_STRINGS",
    "datetime": "UTC",
    "datetime.date": "strptime",
    "datetime.time": "strptime",
    "decimal": "IEEEContext IEEE_CONTEXT_MAX_BITS",
    "decimal.Decimal": "from_number",
    "Fraction": "from_number is_integer",
    "functools": "Placeholder",
    "hashlib": "file_digest",
    "heapq": "heapify_max heappop_max heappush_max heappushpop_max heapreplace_max",
    "io": "Reader Writer",
    "itertools": "batched",
    "logging": "getHandlerByName getHandlerNames getLevelNamesMapping logAsyncioTasks",
    "math": "cbrt exp2 fma sumprod",
    "operator": "call is_none is_not_none",
    "queue": "ShutDown",
    "random": "binomialvariate",
    "re": "NOFLAG PatternError T TEMPLATE template",
    "statistics": "kde kde_random",
    "threading": "setprofile_all_threads settrace_all_threads",
    "uuid": "MAX NIL uuid6 uuid7 uuid8",
}


def lacking(error: str, theirs: set[str], runtime: str) -> str | None:
    """The reason, if an error may come of the version. `theirs` are the names that their code defines."""
    theirs = {*theirs, *JSON_TYPES}
    imports = re.findall(r"cannot import name '(\w+)' from '([\w.]+)'", error)
    attributes = [tuple(filter(None, groups)) for groups in re.findall(LACKING, error)]
    for owner, name in [*attributes, *(pair[::-1] for pair in imports)]:
        is_unknown_to_all = owner in SETTLED and name not in SETTLED[owner].split()
        if owner.rpartition(".")[2] not in theirs and not is_unknown_to_all:
            return f"It uses `{owner}.{name}`, which is not there under {runtime}"
    for name in map("".join, re.findall(OTHER_SIGNATURE, error)):
        if name not in theirs:
            return f"It calls `{name}` in a way that is not known under {runtime}"
    return None
