"""The `flagpanel` command. Commands on packets need no Django, and start quicker for not loading it."""

import argparse
import os
import signal
import sys
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import msgspec

from flagpanel import terminal
from grading import engine
from grading.errors import GraderError, PacketError, Refused
from grading.intake import unpack
from grading.packet import load
from grading.packet.spec import Kind
from grading.report import Verdict
from grading.report.checks import Status

WRONG_CALL, OUR_FAULT = 2, 3
SERVER_COMMANDS = {
    "serve": "run the web server, the workers and a private Redis",
    "worker": "run workers alone, on a second machine",
    "doctor": "check this machine and name the fix for each failure",
    "backup": "write the database and every stored file to one archive",
    "restore": "fill an empty installation from a backup",
    "changepassword": "set a member of staff's password",
    "token": "print a new API token for a member of staff",
}
PACKET_HELP = "a bundled name, such as flag-engine, or a packet's folder"

EXIT_CODES = {Verdict.PASS: 0, Verdict.NEEDS_READING: 0, Verdict.ERROR: 3}


def main() -> int:
    if sys.argv[1:] and sys.argv[1] in SERVER_COMMANDS:
        return _hand_to_django()
    options = vars(_parser().parse_args())
    if isinstance(sys.stdout, TextIOWrapper):  # a candidate's text need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="replace")
    try:
        return int(options.pop("run")(**options))
    except (Refused, PacketError, GraderError) as problem:
        print(f"flagpanel: {problem}", file=sys.stderr)
        return OUR_FAULT if isinstance(problem, GraderError) else WRONG_CALL
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit raises it again
        return 128 + signal.SIGPIPE


def _hand_to_django() -> int:
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flagpanel.settings")
    execute_from_command_line(["flagpanel", *sys.argv[1:]])
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("flagpanel", description="Re-checks engineering interview submissions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in SERVER_COMMANDS.items():
        commands.add_parser(name, help=purpose)

    grade = commands.add_parser("grade", help="grade one submission")
    grade.set_defaults(run=_grade)
    grade.add_argument("packet", metavar="PACKET", help=PACKET_HELP)
    grade.add_argument("path", metavar="PATH", type=Path, help="a folder, an archive or one file")
    grade.add_argument("--json", dest="as_json", action="store_true", help="print the report as JSON")
    grade.add_argument("--repair", action="store_true", help="also search for the line and a small repair")

    similar = commands.add_parser("similar", help="list submissions that are unusually alike")
    similar.set_defaults(run=_similar)
    similar.add_argument("packet", metavar="PACKET", help=PACKET_HELP)
    similar.add_argument("paths", metavar="PATH", nargs="+", help="folders, archives or files")
    similar.add_argument("--json", dest="as_json", action="store_true", help="print the pairs as JSON")

    handout = commands.add_parser("handout", help="write exactly what a candidate receives")
    handout.set_defaults(run=_handout)
    handout.add_argument("packet", metavar="PACKET", help=PACKET_HELP)
    handout.add_argument("folder", metavar="DIR", type=Path)

    verify = commands.add_parser("verify", help="prove a packet with its samples and fairness checks")
    verify.set_defaults(run=_verify)
    verify.add_argument("packet", metavar="PACKET", help=PACKET_HELP)

    new = commands.add_parser("new", help="write a packet that is ready to use")
    new.set_defaults(run=_new)
    new.add_argument("folder", metavar="DIR", type=Path)
    new.add_argument("--kind", choices=get_args(Kind))
    new.add_argument("--cases", metavar="FILE", type=Path, help="an oracle's cases, as JSON Lines")
    new.add_argument("--reference", metavar="PATH", type=Path, help="a solution that is right on any input")
    new.add_argument("--generator", metavar="PATH", type=Path, help="with --reference: it prints inputs")
    new.add_argument("--count", metavar="N", type=int, help="how many cases the generator makes")
    new.add_argument("--call", metavar="NAME", help="call this function with each case's input")
    new.add_argument("--command-line", action="store_true", help="run a program for each case")
    new.add_argument("--starter", metavar="FOLDER", type=Path, help="the repository that candidates get")
    new.add_argument(
        "--tests", metavar="FOLDER", type=Path, help="only the hidden files, at their paths in it"
    )
    new.add_argument("--solution", metavar="FOLDER", type=Path, help="the repository, finished")
    new.add_argument("--command", help="with --starter: what runs the tests, if that is not found by itself")
    new.add_argument("--from", metavar="PACKET", dest="source", help="a packet to copy")
    new.add_argument("--seed", metavar="N", type=int, help="with --from: make a fresh variant")

    conversation = commands.add_parser("conversation", help="read an assistant's log")
    conversation.set_defaults(run=_conversation)
    conversation.add_argument("path", metavar="FILE", type=Path, help="a log, or a zip of an export")
    conversation.add_argument("--json", dest="as_json", action="store_true", help="print every turn as JSON")

    runtimes = commands.add_parser("runtimes", help="list the toolchains, or install some ahead of need")
    runtimes.set_defaults(run=_runtimes)
    runtimes.add_argument("action", nargs="?", choices=["install"])
    runtimes.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        default=[],
        help="such as go or node@22; by default, each usual one",
    )
    return parser


def _conversation(path: Path, as_json: bool) -> int:
    from grading import conversations

    if not path.is_file():
        raise Refused(f"{path} is not a file.")
    with path.open("rb") as file:
        found = conversations.read(file)
        if as_json:
            sys.stdout.buffer.writelines(conversations.as_json(found))
        else:
            terminal.show_conversations(found)
    return 0


def _runtimes(action: str | None, names: list[str]) -> int:
    from grading import runtimes

    if not action:
        terminal.show_runtimes([runtimes.offered(name) for name in runtimes.TOOLS])
        return 0
    for runtime in [runtimes.named(name) for name in names or runtimes.TOOLS]:
        if not runtime.is_installed:
            print(f"Fetching {runtime.label}", flush=True)
        runtime.install()
        print(f"{runtime.label} is installed.")
    return 0


def _grade(packet: str, path: Path, as_json: bool, repair: bool) -> int:
    loaded = load(packet)
    with TemporaryDirectory(prefix="flagpanel-") as scratch:
        into, takes_starter = Path(scratch, "submission"), bool(loaded.spec.hidden_tests)
        received = unpack(path, into, packet=loaded, takes_starter=takes_starter)
        report = engine.grade(loaded, received)
        try:
            report = engine.repair(loaded, received, report) if repair else report
        except GraderError as problem:  # the verdict stands without it
            report.notices.append(f"No repair was searched for, by our fault. {problem}")
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    else:
        terminal.show_report(report)
    return EXIT_CODES.get(report.verdict, 1)


def _similar(packet: str, paths: list[str], as_json: bool) -> int:
    from grading.code import copies

    loaded, works = load(packet), {}
    for path in paths:
        with TemporaryDirectory(prefix="flagpanel-") as scratch:
            try:
                received = unpack(Path(path), Path(scratch, "submission"), packet=loaded, takes_starter=True)
            except Refused as problem:
                raise Refused(f"{path}: {problem}") from problem
            works[path] = frozenset(copies.read(loaded, received.folder))
    pairs = copies.pairs(loaded, works)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(pairs)) + b"\n")
    else:
        terminal.show_pairs(pairs)
    return 0


def _handout(packet: str, folder: Path) -> int:
    from grading.authoring import write_handout

    write_handout(load(packet), folder)
    print(f"Wrote the handout to {folder}.")
    return 0


def _verify(packet: str) -> int:
    from grading.authoring.mutants import planted_bugs
    from grading.authoring.verify import status_of, verify

    checks = verify(loaded := load(packet))
    if status_of(checks) is Status.PASS:
        checks += planted_bugs(loaded)
    terminal.show_checks(checks)
    return {Status.PASS: 0, Status.FAIL: 1, Status.INCONCLUSIVE: OUR_FAULT}[status_of(checks)]


def _new(folder: Path, **options: Any) -> int:
    from grading.authoring import new

    new(folder, **options)
    print(f"Wrote a packet to {folder}. Prove it with: flagpanel verify {folder}")
    return 0
