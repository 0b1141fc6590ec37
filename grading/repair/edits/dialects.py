"""How each language spells what the edits write. In a template, @ stands for an expression."""

from dataclasses import dataclass


def _groups(text: str) -> dict[str, list[str]]:
    """For each word, the others of every comma-separated group that has it."""
    others: dict[str, list[str]] = {}
    for group in map(str.split, text.split(",")):
        for word in group:
            others.setdefault(word, []).extend(other for other in group if other != word)
    return others


@dataclass(frozen=True)
class Dialect:
    true: str
    false: str
    null: str
    conjunction: str
    disjunction: str
    negation: str
    is_null: str
    is_not_null: str
    is_empty: str
    length: str
    field: str  # {1} of the object {0}
    ends: tuple[str, str]  # the first and the last {0} items
    choice: str  # {1} if {0} has items, and else {2}
    pair: str  # a key made of {0} and {1}
    guard: str  # runs the statement {1} if {0} holds
    attempt: str  # runs the statement {0}, or {1} if that raises
    end: str  # of a statement
    near_operators: dict[str, list[str]]  # those that are mistaken for each other
    operators: dict[str, list[str]]
    siblings: dict[str, list[str]]  # functions and methods that are mistaken for each other
    wrappers: tuple[str, ...]
    copies: tuple[str, ...]
    rewrites: dict[str, tuple[str, ...]]  # other ways to write a call, with its arguments as @
    arguments: dict[str, tuple[str, ...]]  # those that a call may lack
    printers: tuple[str, ...]


PYTHON = Dialect(
    true="True",
    false="False",
    null="None",
    conjunction="and",
    disjunction="or",
    negation="not @",
    is_null="@ is None",
    is_not_null="@ is not None",
    is_empty="not @",
    length="len(@)",
    field='{0}["{1}"]',
    ends=("@[:{0}]", "@[-{0}:]"),
    choice="{1} if {0} else {2}",
    pair="({0}, {1})",
    guard="if {0}:\n\t{1}",
    attempt="try:\n\t{0}\nexcept Exception:\n\t{1}",
    end="",
    near_operators=_groups("< <=, > >=, and or, / //, + -, += -=, & |") | {"is": ["=="], "is not": ["!="]},
    operators=_groups("< <= > >= == !=, + - * / // %, * **, += -= *= =, |= &= =, << >>")
    | {"in": ["not in", "=="], "not in": ["in", "!="], "is": ["is not"], "is not": ["is"]}
    | {"==": ["!=", "<=", ">=", "<", ">", "in"], "!=": ["==", "<", ">", "<=", ">=", "not in"]},
    siblings=_groups(
        "any all, min max, match search fullmatch, startswith endswith, lower upper, strip lstrip rstrip,"
        "append extend, append add, add update, pop get, get setdefault, pop remove, remove discard,"
        "pop popleft, append appendleft, find rfind index, index count, split rsplit, split splitlines,"
        "partition rpartition, keys values items, sort reverse, sorted reversed, list tuple set sorted,"
        "int float round, floor ceil round, len sum, md5 sha1 sha256 sha512, digest hexdigest, copy deepcopy,"
        "bisect_left bisect_right, isdigit isalpha isalnum, union intersection difference, str repr,"
        "issubset issuperset, weekday isoweekday, rstrip removesuffix, lstrip removeprefix, loads load"
    ),
    wrappers=(
        *("@.lower()", "@.strip()", "str(@)", "int(@)", "bool(@)", "abs(@)", "len(@)", "range(@)"),
        *("list(@)", "tuple(@)", "sorted(@)", "[@]", "(@,)", "@[0]", "@[1]", "@[1:]", "@[:-1]", "@[::-1]"),
        *("max(@, 0)", "max(@, 1)", "round(@)", "range(len(@))", "enumerate(@)", "@.items()", "@.values()"),
    ),
    copies=("list(@)", "dict(@)"),
    rewrites={"round": ("int(@ + 0.5)",), "set": ("dict.fromkeys(@)",), "len": ("len(set(@))",)},
    arguments={
        **dict.fromkeys(("sort", "sorted"), ("reverse=True",)),
        **dict.fromkeys(("split", "rsplit", "replace", "enumerate"), ("1",)),
        **dict.fromkeys(("min", "max"), ("default=0", "default=None")),
        "get": ("0", "100", '""', "[]", "True", "False"),
        "int": ("16", "2"),
        "pop": ("0", "None"),
        "range": ("-1", "2"),
        "round": ("2",),
    },
    printers=("print",),
)

JAVASCRIPT = Dialect(
    true="true",
    false="false",
    null="null",
    conjunction="&&",
    disjunction="||",
    negation="!@",
    is_null="@ == null",
    is_not_null="@ != null",
    is_empty="!@.length",
    length="@.length",
    field="{0}.{1}",
    ends=("@.slice(0, {0})", "@.slice(-{0})"),
    choice="{0}.length ? {1} : {2}",
    pair="`${{{0}}}:${{{1}}}`",
    guard="if ({0}) {1}",
    attempt="try {{\n\t{0}\n}} catch {{\n\t{1}\n}}",
    end=";",
    near_operators=_groups("< <=, > >=, && ||, || ??, + -, += -=, == ===, != !==, >> >>>, ++ --, in of")
    | {"|": [">>>", "&"], "var": ["let"]},
    operators=_groups("< <= > >= === !==, == !=, + - * / %, += -= *= =, ||= &&= ??= =, & |, ^ **, << >>"),
    siblings=_groups(
        "some every, min max, includes startsWith endsWith, toLowerCase toUpperCase, trim trimStart trimEnd,"
        "push unshift, pop shift, slice splice, slice substring substr, find filter findLast findIndex some,"
        "map forEach flatMap filter, forEach some every, indexOf lastIndexOf includes, keys values entries,"
        "floor ceil round trunc, parseInt parseFloat Number, replace replaceAll, sort reverse, has get,"
        "padStart padEnd, getDay getDate, push concat, match search, test exec,"
        "readUInt32BE readInt32BE readUInt32LE readUInt16BE, getUint32 getInt32"
    ),
    wrappers=(
        *("@.toLowerCase()", "@.trim()", "String(@)", "Number(@)", "Boolean(@)", "Math.abs(@)", "@.length"),
        *("[...@]", "@[0]", "@.slice(1)", "@.slice(0, -1)", "[...@].reverse()", "Math.floor(@)"),
        *("Math.round(@)", "Math.max(@, 0)", "Math.max(@, 1)", "(@ >>> 0)", "(@ ?? 0)", "(await @)"),
    ),
    copies=("[...@]", "{ ...@ }"),
    rewrites={"RegExp": ("new RegExp(`^(?:${@})`)",), "Number": ("parseInt(@, 16)",)},
    arguments={
        **dict.fromkeys(("sort", "toSorted"), ("(a, b) => a - b", "(a, b) => b - a")),
        "parseInt": ("16", "10"),
        "digest": ('"hex"',),
        "reduce": ("0",),
        "RegExp": ('"i"', '"g"', '"y"'),
        "join": ('""', '" "', '":"'),
    },
    printers=("console.log",),
)

DIALECTS = {"python": PYTHON, "javascript": JAVASCRIPT}
