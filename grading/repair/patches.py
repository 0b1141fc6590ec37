"""From edited texts to files as they were saved, a diff that `git apply` takes, and hunks for a page."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path

from grading.report.repair import Hunk
from grading.text import decode, encoding_of

Texts = Mapping[str, str]  # of the files that are edited, by path, with plain line ends
Change = tuple[int, int, int, int]  # these old lines become those new ones, as two half-open ranges

CONTEXT, SHOWN_CONTEXT = 3, 2
BOM = b"\xef\xbb\xbf"


def saved(original: bytes, text: str) -> bytes:
    """The text as the original was saved. A line that is unchanged keeps its very bytes."""
    mark = BOM if original.startswith(BOM) else b""
    lines = original.removeprefix(mark).split(b"\n")
    old = (decode(original) or "").removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    new, encoding = text.split("\n"), "utf-8" if _is_utf8(original) else encoding_of(original) or "utf-8"
    end = b"\r" if lines[0].endswith(b"\r") else b""
    lines[-1] += end  # it may not stay the last
    for start, stop, first, last in reversed(_changes(old, new)):
        lines[start:stop] = [line.encode(encoding, "replace") + end for line in new[first:last]]
    return mark + b"\n".join(lines).removesuffix(b"\r")


def diff(folder: Path, texts: Texts, mask: Callable[[str], str]) -> str:
    """The context stops short of any line that `mask` would change, or the diff would not apply."""
    return "".join(line for path in sorted(texts) for line in _file_diff(folder, path, texts[path], mask))


def hunks(path: str, original: str, before: str, after: str) -> list[Hunk]:
    """What turns `before` into `after`, at the lines of the `original`, which came before both."""
    sent, old, new = (text.split("\n") for text in (original, before, after))
    found = []
    for start, stop, first, last in _changes(old, new):
        at = line_in(original, before, start + 1) - 1
        below = sent[at + stop - start :][:SHOWN_CONTEXT]
        found.append(Hunk(path, at + 1, old[start:stop], new[first:last], sent[:at][-SHOWN_CONTEXT:], below))
    return found


def line_in(original: str, edited: str, line: int) -> int:
    """Where a line of the edited text stands in the original."""
    shift = 0
    for start, stop, first, last in _changes(original.split("\n"), edited.split("\n")):
        if line <= first:
            break
        if line <= last:
            return start + min(line - first, max(stop - start, 1))
        shift = stop - last
    return line + shift


def _changes(old: list[str] | list[bytes], new: list[str] | list[bytes]) -> list[Change]:
    opcodes = SequenceMatcher[str | bytes](None, old, new, autojunk=False).get_opcodes()
    return [(start, stop, first, last) for tag, start, stop, first, last in opcodes if tag != "equal"]


def _file_diff(folder: Path, path: str, text: str, mask: Callable[[str], str]) -> Iterator[str]:
    def is_plain(line: bytes) -> bool:
        return _is_utf8(line) and mask(line.decode()) == line.decode()

    original = (folder / path).read_bytes()
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (original, saved(original, text)))
    yield from (f"--- {_quoted(f'a/{path}')}\n", f"+++ {_quoted(f'b/{path}')}\n")
    for group in _grouped(old, _changes(old, new), is_plain):
        top, bottom = group[0][0], group[-1][1]
        while top > max(group[0][0] - CONTEXT, 0) and is_plain(old[top - 1]):
            top -= 1
        # Git takes a hunk with no context below it to be at the end of the file, so one line always stays.
        while bottom < min(group[-1][1] + CONTEXT, len(old)) and (
            bottom == group[-1][1] or is_plain(old[bottom])
        ):
            bottom += 1
        rows, at = list[tuple[str, bytes]](), top
        for start, stop, first, last in group:
            for sign, lines in ((" ", old[at:start]), ("-", old[start:stop]), ("+", new[first:last])):
                rows += ((sign, line) for line in lines)
            at = stop
        rows += ((" ", line) for line in old[at:bottom])
        length = sum(sign != "-" for sign, _ in rows)
        yield f"@@ -{top + 1},{bottom - top} +{top + 1 + group[0][2] - group[0][0]},{length} @@\n"
        for sign, line in rows:
            yield sign + line.decode(errors="replace")
            yield "" if line.endswith(b"\n") else "\n\\ No newline at end of file\n"


def _grouped(
    old: list[bytes], changes: list[Change], is_plain: Callable[[bytes], bool]
) -> list[list[Change]]:
    groups: list[list[Change]] = []
    for change in changes:
        between = old[groups[-1][-1][1] : change[0]] if groups else []
        if groups and len(between) <= 2 * CONTEXT and all(map(is_plain, between[1:])):
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data


def _quoted(path: str) -> str:
    if not re.search(r'["\\\x00-\x1f]', path):
        return f"{path}\t" if " " in path else path
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03o}", path) + '"'
