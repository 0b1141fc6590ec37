"""Version numbers, and the ranges in which projects ask for them."""

import re

Version = tuple[int, ...]


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def version_in(text: str) -> Version:
    found = re.search(r"\d{1,9}(?:\.\d{1,9}){0,2}", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def satisfies(version: Version, wanted: str) -> bool:
    """Reads a range as npm, pip and Poetry write it. A bare `22` is any 22.x."""
    wanted = re.sub(r"([\d.]+) +- +([\d.]+)", r">=\1 <=\2", wanted[:200])
    bounds = (re.findall(r"([<>=!~^]*) *v?(\d[\d.]*)", part) for part in wanted.split("||"))
    return any(all(_within(version, sign, version_in(bound)) for sign, bound in part) for part in bounds)


def _within(version: Version, sign: str, bound: Version) -> bool:
    ours = (*version, 0, 0)[: len(bound)]
    fixed = {"^": 1 if bound[0] else 2, "~": 2, "~=": len(bound) - 1}.get(sign)
    if fixed is not None:
        return ours >= bound and ours[:fixed] == bound[:fixed]
    holds = {">=": ours >= bound, ">": ours > bound, "<=": ours <= bound, "<": ours < bound}
    return holds.get(sign, (ours == bound) != (sign == "!="))
