"""The path from an upload to a folder. Nothing is written there until the whole upload is accepted."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp

from msgspec.structs import replace

from grading.errors import Refused
from grading.intake import documents, git, limits
from grading.intake.entries import folder_entries, tar_entries, zip_entries
from grading.intake.entry_filter import INSTALLED, JUNK, Drop, EntryFilter, Files, over_limit, write_files
from grading.intake.formats import Form, archive_form, form_of
from grading.intake.lone_file import PROSE_SUFFIXES, lone_file
from grading.intake.mistakes import refuse_mistakes
from grading.intake.names import Telling, unwrap
from grading.intake.received import HistorySearch, Received
from grading.packet import Packet
from grading.packet.spec import Kind
from grading.report import Commit
from grading.text import counted, decode, listed, shortened


@dataclass
class Opened:
    kept: EntryFilter
    history: list[Commit] = field(default_factory=list)
    search: HistorySearch = field(default_factory=HistorySearch)
    names: list[str] = field(default_factory=list)  # what the sender called it, and anything it was packed in
    repository: Path | None = None  # where the history was read from


def unpack(
    source: Path,
    into: Path,
    *,
    name: str | None = None,
    packet: Packet | None = None,
    takes_starter: bool = False,
) -> Received:
    """`name` is the file name that the sender gave. Pasted text is a file with no name, or a .txt.

    The unchanged handout is refused as a slip, unless `takes_starter`.
    """
    kind = packet.spec.kind if packet else None
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        opened = _open(source, name or source.name, kind, Path(scratch))
        files, wrappers = unwrap(opened.kept.files)
        problems = _convert_documents(files, packet, Path(scratch))
    telling = Telling([name or "", *opened.names, *wrappers], _public_words(packet))
    notices = [*_notices(opened.kept, telling), *problems]
    if not files and not problems:
        raise Refused(
            " ".join(["The submission is empty: it holds no files.", *notices, "Check it and send it again."])
        )
    files = {path: recoded(path, data) for path, data in files.items()}
    refuse_mistakes(files, packet, problems, takes_starter)
    write_files(telling.hide(files), into)
    _make_folders(opened.kept.folders, PurePosixPath(*wrappers), telling, into)
    secrets = [
        replace(each, place="") if telling.tells(each.place) else each for each in opened.search.secrets
    ]
    return Received(into, notices, opened.history, replace(opened.search, secrets=secrets))


def repository_in(source: Path, name: str, scratch: Path) -> Path:
    """Opens again an upload that came with a history, and returns its repository, which is in `scratch`."""
    repository = _open(source, name, None, scratch).repository
    assert repository
    return repository


def _make_folders(folders: set[PurePosixPath], wrapper: PurePosixPath, telling: Telling, into: Path) -> None:
    """A program may count on an empty folder, such as data/."""
    for folder in (path.relative_to(wrapper) for path in folders if path.is_relative_to(wrapper)):
        if not any(map(telling.tells, folder.parts)):
            with suppress(FileExistsError, NotADirectoryError):  # a file has the name
                (into / folder).mkdir(parents=True, exist_ok=True)


def refuse_oversize(size: int) -> None:
    if size > limits.MAX_UPLOAD_BYTES:
        raise Refused(
            f"The upload is larger than {limits.megabytes(limits.MAX_UPLOAD_BYTES)}, which is the limit. "
            "Remove installed dependencies and build output, and send it again."
        )


def _open(source: Path, name: str, kind: Kind | None, scratch: Path) -> Opened:
    outer = _open_layer(source, name, kind, scratch)
    if len(outer.kept.files) != 1:
        return outer
    # People zip an archive to get it past a mail filter. One such layer is opened, and no more.
    [(path, data)] = outer.kept.files.items()
    if archive_form(data) is Form.FILE or path.suffix.lower() in (".docx", ".jar"):
        return outer
    (scratch / "inner").write_bytes(data)
    inner = _open_layer(scratch / "inner", path.name, kind, scratch)
    inner.names += path.parts
    if ".git" in outer.kept.left_out:  # an archive that was committed and then zipped has two histories
        is_whole = inner.search.is_whole and outer.search.is_whole
        inner.search = HistorySearch([*inner.search.secrets, *outer.search.secrets], is_whole)
    return inner


def _open_layer(source: Path, name: str, kind: Kind | None, scratch: Path) -> Opened:
    if not source.is_dir():
        if not source.is_file():
            raise Refused("There is no such file or folder.")
        refuse_oversize(source.stat().st_size)
    repository = Path(mkdtemp(dir=scratch))
    match form_of(source):
        case Form.FILE:
            if source.stat().st_size > limits.MAX_KEPT_BYTES:
                raise over_limit(limits.megabytes(limits.MAX_KEPT_BYTES))
            files = lone_file(source.read_bytes(), name, prose=kind == "review", pictures=kind == "project")
            return Opened(EntryFilter(files))
        case Form.BUNDLE:
            commit = git.clone_bundle(source, repository)
            kept = EntryFilter().take(git.exported_entries(repository, commit))
            return Opened(kept, git.history(repository, commit), git.search(repository, kept), [], repository)
        case Form.FOLDER:
            entries = folder_entries(source, unopened=INSTALLED | JUNK)
        case Form.ZIP:
            entries = zip_entries(source)
        case Form.TAR:
            entries = tar_entries(source)
    kept = EntryFilter().take(entries)
    commits = git.history_in(kept.git_files, repository)
    return Opened(kept, commits, git.search(repository, kept), [], repository)


def _convert_documents(files: Files, packet: Packet | None, scratch: Path) -> list[str]:
    found = documents.documents_among(files)
    if packet.spec.kind == "review" if packet else len(found) == len(files):
        return documents.convert(files, found, "review", scratch)
    readmes = [path for path in files if path.stem.lower() == "readme" and len(path.parts) == 1]
    return documents.convert(files, readmes, "README", scratch) if set(readmes) <= set(found) else []


def _public_words(packet: Packet | None) -> str:
    if not packet:
        return ""
    # Hidden tests find a starter's files by their names, so those must never be changed.
    starter = packet.handed_out() if packet.spec.hidden_tests else ()
    return " ".join([packet.spec.name, packet.spec.title, *starter])


def _notices(kept: EntryFilter, telling: Telling) -> list[str]:
    notices = [_dropped(reason, paths, telling) for reason, paths in sorted(kept.dropped.items()) if paths]
    if kept.left_out:
        notices.append(f"Left out, as not part of the work itself: {listed(sorted(kept.left_out))}.")
    if kept.history_too_large:
        notices.append("The commit history was too large to read.")
    return notices


def _dropped(reason: Drop, paths: list[PurePosixPath], telling: Telling) -> str:
    names = sorted({path.name for path in paths[:3]})
    shown = ", ".join(shortened(name, 40) for name in names if name and not telling.tells(name))
    return f"Left out {counted(len(paths), 'entry', 'entries')}{f' ({shown})' if shown else ''}: {reason}."


BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Other files are left as they are: a test may depend on their exact bytes.
READ_BY_TOOLS = re.compile(
    r".*\.(py|[cm]?[jt]sx?|sh|bash|pl|rb|java|go|rs|gradle|kts|toml|ini|cfg)"
    r"|package\.json|go\.(mod|sum|work)|Procfile|\.env.*"
)


def recoded(path: PurePosixPath, data: bytes) -> bytes:
    is_prose = path.suffix.lower() in PROSE_SUFFIXES or path.name.lower() == "readme"
    is_marked = data.startswith(BYTE_ORDER_MARKS) and READ_BY_TOOLS.fullmatch(path.name)
    text = decode(data) if is_prose or is_marked else None
    return data if text is None else text.encode()
