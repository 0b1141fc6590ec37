"""Writes a new packet: a starter, one made from cases or a generator, a copy, or a reseeded variant."""

import re
import shutil
from hashlib import sha256
from keyword import iskeyword
from pathlib import Path
from tempfile import TemporaryDirectory

from grading.authoring import generating
from grading.errors import PacketError
from grading.packet import BUNDLED, SPEC_FILE, Packet, load
from grading.packet.spec import Kind
from grading.packet.tables import FUNCTION_NAME, SEALED_CASES, OracleSpec
from grading.stages.oracle.cases import as_lines, read_cases
from grading.stages.oracle.reference import has_generator
from grading.text import decode, listed

STARTERS = BUNDLED / "starters"
NOT_COPIED = shutil.ignore_patterns(".git", "__pycache__")
VARIANT_NAME = re.compile(r".+-[0-9a-f]{6}")
NAME_LINE = re.compile(r"""^[ \t]*["']?name["']?[ \t]*=.*""", re.M)


def new(
    folder: Path,
    *,
    kind: Kind | None = None,
    cases: Path | None = None,
    call: str | None = None,
    command_line: bool = False,
    source: str | Path | None = None,
    seed: int | None = None,
    starter: Path | None = None,
    tests: Path | None = None,
    solution: Path | None = None,
    command: str | None = None,
    reference: Path | None = None,
    generator: Path | None = None,
    count: int | None = None,
) -> Packet:
    """Raises PacketError for any wrong call, and then leaves nothing behind."""
    is_generated = bool(generator and not cases)
    _refuse_wrong_programs(reference, generator, cases)
    _refuse_wrong_call(folder, kind, cases or generator, source)
    _refuse_wrong_seed(seed, count, source, is_generated=is_generated)
    _refuse_wrong_interface(cases or generator, call, command_line)
    if starter or tests or solution or command:
        _refuse_wrong_take_home(starter, tests, solution, kind, cases or generator or source)
        kind = "hidden-tests"
    with TemporaryDirectory(prefix="flagpanel-new-") as scratch:
        draft = Path(scratch) / "packet"
        if source is not None and seed is not None:
            _reseed(load(source), draft, seed, count)
        else:
            origin = (
                load(source).folder
                if source is not None
                else STARTERS / ("cases" if cases or generator else kind or "oracle")
            )
            shutil.copytree(origin, draft, ignore=NOT_COPIED, copy_function=shutil.copyfile)
            _rename(draft, folder.resolve().name)
        oracle = OracleSpec(call=call, command_line=command_line)
        if cases:
            (draft / SEALED_CASES).write_bytes(as_lines(read_cases(cases, cases.name, {}, oracle)))
        if call or command_line:
            _set_interface(draft, oracle)
        if reference:
            generating.add_programs(draft, reference, generator)
        if is_generated:
            generating.write_cases(load(draft), 1 if seed is None else seed, count)
        if starter and tests and solution:
            from grading.authoring.take_home import write_take_home  # only this needs a sandbox

            write_take_home(draft, starter, tests, solution, command)
        spec = load(draft).spec
        try:
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        except OSError as error:
            raise PacketError(
                f"{folder} cannot be written: {error.strerror or 'check its permissions'}."
            ) from error
    return Packet(folder, spec)


def _refuse_wrong_call(
    folder: Path, kind: Kind | None, cases: Path | None, source: str | Path | None
) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PacketError(f"{folder} already exists. Name a new or empty folder.")
    if source is not None and (kind or cases):
        raise PacketError(
            "--from copies a whole packet, so it does not go with --kind, --cases or --generator."
        )
    if cases and kind not in (None, "oracle"):
        raise PacketError("--cases and --generator make an oracle packet. Leave out --kind.")


def _refuse_wrong_programs(reference: Path | None, generator: Path | None, cases: Path | None) -> None:
    if generator and not reference:
        raise PacketError("--generator makes only inputs. Add --reference, the solution that answers them.")
    if reference and not (generator or cases):
        raise PacketError("--reference needs inputs to answer. Add --generator PATH or --cases FILE.")


def _refuse_wrong_seed(
    seed: int | None, count: int | None, source: str | Path | None, *, is_generated: bool
) -> None:
    if is_generated:
        return
    if seed is not None and source is None:
        raise PacketError("--seed makes a variant of a packet. Add --from flag-engine, or a packet of yours.")
    if count is not None and (seed is None or source is None or not has_generator(load(source))):
        raise PacketError(
            "--count says how many cases a generator makes, and none is run here. Leave it out."
        )


def _refuse_wrong_interface(cases: Path | None, call: str | None, command_line: bool) -> None:
    if call is not None and command_line:
        raise PacketError("--call and --command-line are two ways to ask a case. Give one of them.")
    if not cases and (call is not None or command_line):
        option = "--command-line" if command_line else "--call"
        raise PacketError(f"{option} says how cases are asked. Add --cases FILE, or --generator.")
    if call is not None and (iskeyword(call) or not re.match(FUNCTION_NAME, call)):
        raise PacketError(f"“{call}” is not a function's name. Give the bare name, such as split_bill.")


def _refuse_wrong_take_home(
    starter: Path | None, tests: Path | None, solution: Path | None, kind: Kind | None, other: object
) -> None:
    given = {"--starter": starter, "--tests": tests, "--solution": solution}
    if missing := [option for option, folder in given.items() if not folder]:
        raise PacketError(f"A hidden-tests packet is made from three folders. Add {listed(missing)}.")
    if other or kind not in (None, "hidden-tests"):
        raise PacketError("--starter makes a hidden-tests packet. Leave out --kind, --cases and --from.")


def _set_interface(draft: Path, spec: OracleSpec) -> None:
    """Replaces the brief and the handout, which are for the line protocol."""
    shutil.rmtree(draft / "handout")
    overlay = STARTERS / ("function" if spec.call else "command-line")
    shutil.copytree(overlay, draft, ignore=NOT_COPIED, copy_function=shutil.copyfile, dirs_exist_ok=True)
    key = f'call = "{spec.call}"' if spec.call else "command_line = true"
    _replace_in(draft / SPEC_FILE, "[oracle]\n", f"[oracle]\n{key}\n")
    for name in ("brief.md", "handout/solution.py") if spec.call else ():
        _replace_in(draft / name, "FUNCTION", str(spec.call))


def _replace_in(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def _reseed(source: Packet, folder: Path, seed: int, count: int | None) -> None:
    from grading.stages.flags.variant import write_variant  # only this needs flag-engine's generator

    if source.spec.flags:
        write_variant(source, folder, seed)
    elif has_generator(source):
        shutil.copytree(source.folder, folder, ignore=NOT_COPIED, copy_function=shutil.copyfile)
        generating.write_fresh_cases(load(folder), seed, count)
    else:
        raise PacketError(
            f"{source.spec.name} cannot be reseeded: it has no reference solution and generator."
        )
    # Not named for its folder, so that one seed always gives the same bytes.
    # Nor for the seed itself: the generator is public, so whoever learns the seed has the answers.
    family = source.spec.name
    if source.spec.flags.seed is not None if source.spec.flags else VARIANT_NAME.fullmatch(family):
        family = family.rpartition("-")[0]
    _rename(folder, f"{family[:50]}-{sha256(str(seed).encode()).hexdigest()[:6]}")


def _rename(folder: Path, name: str) -> None:
    """Edits the one line, since writing the TOML afresh would lose its comments."""
    if slug := re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]:
        text = (decode((folder / SPEC_FILE).read_bytes()) or "").replace("\r\n", "\n").replace("\r", "\n")
        (folder / SPEC_FILE).write_text(NAME_LINE.sub(f'name = "{slug}"', text, count=1), encoding="utf-8")


def write_handout(packet: Packet, folder: Path) -> None:
    """Writes exactly what a candidate receives."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in packet.handed_out().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.read_bytes())
