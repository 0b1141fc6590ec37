"""Writes a packet like another, with new flags, users and hidden semantics.

The source is copied, and each passage that depends on the semantics is swapped for the variant's. So whatever
else a team has changed in the brief, the guide or the rubric carries over.
"""

import re
import shutil
from pathlib import Path

import msgspec

from grading.errors import PacketError
from grading.packet import Packet
from grading.packet.tables import FlagsSpec
from grading.stages.flags.buckets import Recipe
from grading.stages.flags.generator import generate, reseed, write_data
from grading.stages.flags.topics import MEANINGS

FLAGS_TABLE = re.compile(r"^\[flags\].*\n(?:(?!\[).*\n?)*", re.MULTILINE)
PYTHON_APPROX = {
    "contains": "wanted in actual",
    "prefix": "actual.startswith(wanted)",
    "suffix": "actual.endswith(wanted)",
    "word": 'wanted in re.split(r"[^a-z0-9]+", actual)',
}
JAVASCRIPT_APPROX = {
    "contains": "actual.includes(wanted)",
    "prefix": "actual.startsWith(wanted)",
    "suffix": "actual.endsWith(wanted)",
    "word": "actual.split(/[^a-z0-9]+/).includes(wanted)",
}


def write_variant(source: Packet, folder: Path, seed: int) -> None:
    if not source.spec.flags:
        raise PacketError(
            f"{source.spec.name} has no [flags] table, so it cannot be reseeded. Leave out the seed."
        )
    write_packet(source, folder, reseed(source.spec.flags, seed))


def require_reseedable(source: Packet) -> None:
    """Raises the PacketError that writing a variant would, without the work of generating one."""
    assert source.spec.flags
    _toml(source, source.spec.flags)
    _prose(source, source.spec.flags, source.spec.flags)


def write_packet(source: Packet, folder: Path, spec: FlagsSpec) -> None:
    assert source.spec.flags
    swaps = {"packet.toml": _toml(source, spec), **_prose(source, source.spec.flags, spec)}
    for path in sorted(source.folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            target = folder / path.relative_to(source.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    for name, text in swaps.items():
        (folder / name).write_bytes(text.encode())
    for path in (folder / "samples").rglob("*"):
        if path.suffix in (".py", ".js", ".mjs", ".cjs") and path.is_file():
            _rewrite_sample(path, source.spec.flags, spec)
    write_data(generate(spec), folder / "handout")


def _toml(source: Packet, spec: FlagsSpec) -> str:
    table = f"[flags]\n{msgspec.toml.encode(spec).decode()}\n"
    text, found = FLAGS_TABLE.subn(
        lambda _: table, (source.folder / "packet.toml").read_text(encoding="utf-8-sig")
    )
    if not found:
        raise PacketError("packet.toml: to be reseeded, the flags table must start with the line [flags].")
    return text


def _prose(source: Packet, old: FlagsSpec, new: FlagsSpec) -> dict[str, str]:
    passages = {
        "brief.md": (source.brief, _brief_passages),
        "private/guide.md": (source.guide, _guide_passages),
    }
    rewritten = {}
    for name, (text, of) in passages.items():
        for before, after in zip(of(old), of(new), strict=True):
            if before not in text:
                raise PacketError(f"{name}: to be reseeded, it must hold this passage as it was:\n{before}")
            text = text.replace(before, after)
        rewritten[name] = text
    return rewritten


def _brief_passages(spec: FlagsSpec) -> list[str]:
    return ["\n".join(f"- {Recipe.parse(recipe).in_words}" for recipe in spec.recipes)]


def _guide_passages(spec: FlagsSpec) -> list[str]:
    return [MEANINGS[spec.approx], Recipe.parse(spec.bucket).in_words]


def _rewrite_sample(path: Path, old: FlagsSpec, new: FlagsSpec) -> None:
    code = path.read_bytes()
    passages = _python_passages if path.suffix == ".py" else _javascript_passages
    for before, after in zip(passages(old), passages(new), strict=True):
        code = code.replace(before.encode(), after.encode())
    path.write_bytes(code)


def _python_passages(spec: FlagsSpec) -> list[str]:
    recipe = Recipe.parse(spec.bucket)
    text = recipe.text.replace("FLAG_KEY", "{flag_key}").replace("USER_ID", "{user_id}")
    digits = f'hashlib.{recipe.algorithm}(f"{text}".encode()).hexdigest()[{recipe.digits}]'
    return [PYTHON_APPROX[spec.approx], digits]


def _javascript_passages(spec: FlagsSpec) -> list[str]:
    recipe = Recipe.parse(spec.bucket)
    text = recipe.text.replace("FLAG_KEY", "${flagKey}").replace("USER_ID", "${userId}")
    digits = f'createHash("{recipe.algorithm}").update(`{text}`).digest("hex")'
    return [JAVASCRIPT_APPROX[spec.approx], f"{digits}.slice({'0, 8' if recipe.from_start else '-8'})"]
