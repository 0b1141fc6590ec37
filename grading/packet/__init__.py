"""A packet: one exercise as a folder of data."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from grading.errors import PacketError
from grading.packet.spec import Spec, mistakes_in
from grading.packet.strict import Strict
from grading.packet.writing import WritingSpec
from grading.text import decode, listed, suggestion

PACKAGE = Path(__file__).parents[1]
# A wheel holds the packets inside the package; a checkout holds them beside it.
BUNDLED = PACKAGE / "fixtures" if (PACKAGE / "fixtures").is_dir() else PACKAGE.parent / "fixtures"

SPEC_FILE = "packet.toml"
MAX_SPEC_BYTES = 256 * 1024
PROSE = {"brief.md": "what the candidate is asked to do", "private/guide.md": "what staff need to know"}

Table = TypeVar("Table", bound=Strict)


@dataclass(frozen=True)
class Packet:
    folder: Path
    spec: Spec

    @property
    def brief(self) -> str:
        return _read_text(self.folder, "brief.md")

    @property
    def guide(self) -> str:
        return _read_text(self.folder, "private/guide.md")

    @property
    def handout(self) -> Path:
        return self.folder / "handout"

    @property
    def private(self) -> Path:
        return self.folder / "private"

    def handed_out(self) -> dict[str, Path]:
        """Every file that a candidate receives, by its path in their copy."""
        files = [path for path in sorted(self.handout.rglob("*")) if path.is_file()]
        named = {str(path.relative_to(self.handout)): path for path in files if path.suffix != ".pyc"}
        return {"brief.md": self.folder / "brief.md", **named}

    def sample_folder(self, name: str) -> Path:
        return self.folder / "samples" / name


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob("*/packet.toml"))


def load(name_or_folder: str | Path) -> Packet:
    """A name is looked up among the bundled packets first; a `Path` never is."""
    folder = _find(name_or_folder)
    _refuse_links(folder)
    spec = _with_prose_rules(parse_spec(_read_text(folder, SPEC_FILE)), folder)
    for name, purpose in PROSE.items():
        if not (folder / name).is_file():
            raise PacketError(f"{name} is missing. Add it, and say in it {purpose}.")
    if (folder / "handout" / "brief.md").exists():
        raise PacketError("handout/brief.md would replace the brief in the candidate's copy. Rename it.")
    return Packet(folder, spec)


def parse_spec(text: str) -> Spec:
    spec = _parse(SPEC_FILE, text, Spec)
    if mistake := next(mistakes_in(spec), None):
        from grading.packet.toml_mistakes import explain

        raise PacketError(explain(SPEC_FILE, text, *mistake))
    return spec


def _with_prose_rules(spec: Spec, folder: Path) -> Spec:
    """Adds to the [writing] table the keys in its `rules_file`."""
    if not (spec.writing and (name := spec.writing.rules_file)):
        return spec
    if not (folder / name).is_file():
        raise PacketError(f"{name} is missing. Add it, or remove writing.rules_file from {SPEC_FILE}.")
    given = msgspec.to_builtins(spec.writing) | {"rules_file": None}
    return msgspec.structs.replace(spec, writing=_parse(name, _read_text(folder, name), WritingSpec, given))


def _parse(name: str, text: str, model: type[Table], given: dict[str, object] | None = None) -> Table:
    """A TOML file as `model`, together with the keys that packet.toml has `given`."""
    if len(text) > MAX_SPEC_BYTES:
        raise PacketError(f"{name} is over the limit of {MAX_SPEC_BYTES // 1024} KB. Shorten it.")
    try:
        table = tomllib.loads(text)
        if twice := table.keys() & (given or {}):
            raise PacketError(f"{name}: {min(twice)} is also given in {SPEC_FILE}. Remove one of the two.")
        return msgspec.convert(table | (given or {}), model)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise PacketError(_explained(name, text, model, error)) from error


def _explained(name: str, text: str, model: type, error: Exception) -> str:
    from grading.packet.toml_mistakes import (
        explain_syntax,
        explain_value,  # only a mistake needs it
    )

    if isinstance(error, tomllib.TOMLDecodeError):
        return explain_syntax(name, text, error)
    if isinstance(error, msgspec.ValidationError):
        return explain_value(name, text, model, error)
    return f"{name}: a value is too long or nested too deeply. Simplify it."


def _find(name_or_folder: str | Path) -> Path:
    names = bundled_names()
    folder = BUNDLED / name_or_folder if name_or_folder in names else Path(name_or_folder)
    if not folder.is_dir():
        hint = suggestion(str(name_or_folder), names) or f" The bundled packets are {listed(names)}."
        raise PacketError(f"{name_or_folder} is neither a bundled packet nor a folder.{hint}")
    if not (folder / SPEC_FILE).is_file():
        raise PacketError(f"{SPEC_FILE} is missing. `flagpanel new DIR` writes a packet to start from.")
    return folder


def _refuse_links(folder: Path) -> None:
    """A link could hand a candidate any file on this machine, the sealed answers included."""
    pending = [str(folder)]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                    name = os.path.relpath(entry, folder)
                    raise PacketError(f"{name} is a link or a special file. Put a plain copy in its place.")
                if entry.is_dir():
                    pending.append(entry.path)


def _read_text(folder: Path, name: str) -> str:
    text = decode((folder / name).read_bytes())
    if text is None:
        raise PacketError(f"{name} is not text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
