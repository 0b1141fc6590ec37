"""A candidate's git remote. It is made afresh for each request, from the handout and one bundle."""

import json
import os
import stat
import subprocess
from collections.abc import Iterable, Mapping
from email.parser import BytesHeaderParser
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from grading.errors import GraderError
from grading.intake import git, limits
from grading.packet import Packet

CLONE, PUSH = "git-upload-pack", "git-receive-pack"
BRANCHES, TAGS = "refs/heads/", "refs/tags/"
FIRST_BRANCH = "main"
HANDOUT, HANDOUT_SUBJECT = "refs/handout/main", "The handout"
# Fixed, so that every machine makes the same commit of the same handout.
HANDOUT_COMMITTER = "flagpanel <flagpanel@localhost> 946684800 +0000"
SETTINGS = """
[core]
    bare = true
    compression = 1
[http]
    getanyfile = false
    receivepack = true
[receive]
    fsckObjects = true
    autogc = false
[transfer]
    unpackLimit = 1
[fastimport]
    unpackLimit = 0
[uploadpack]
    hideRefs = refs/handout
[pack]
    threads = 1
[maintenance]
    auto = false
"""
FAILED = "The git remote failed on our side. Try again, or drop your folder on the page."


class Call(NamedTuple):
    """A request in git's smart HTTP protocol."""

    service: str  # CLONE, which also serves a fetch, or PUSH
    body: Path | None = None  # with none, it asks which refs there are
    protocol: str = ""
    encoding: str = ""


class Answer(NamedTuple):
    status: int
    content_type: str
    body: IO[bytes]  # the caller closes it


class Remote:
    """A bare repository in a new folder. Its methods raise GraderError if git fails."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for needed in ("objects", "refs"):
            (folder / needed).mkdir(parents=True)
        (folder / "config").write_text(SETTINGS)
        self.check_out(FIRST_BRANCH)

    def check_out(self, branch: str) -> None:
        (self.folder / "HEAD").write_text(f"ref: {BRANCHES}{branch}\n", encoding="utf-8")

    def add_handout(self, packet: Packet) -> None:
        """It is on no branch, so a first push may bring any history and needs no force."""
        files = packet.handed_out()
        programs = {name for name, path in files.items() if path.stat().st_mode & stat.S_IXUSR}
        contents = {name: path.read_bytes() for name, path in files.items()}
        self.commit(HANDOUT, contents, HANDOUT_SUBJECT, HANDOUT_COMMITTER, programs)

    def offer_handout(self) -> None:
        """For a clone: the handout is the first branch, until they have pushed one of that name."""
        if not any(f"{ref}/".startswith(f"{BRANCHES}{FIRST_BRANCH}/") for ref in self.refs()):
            self._git("update-ref", BRANCHES + FIRST_BRANCH, HANDOUT)

    def commit(
        self, ref: str, files: Mapping[str, bytes], subject: str, committer: str, programs: Iterable[str] = ()
    ) -> None:
        """Adds a commit that holds exactly these files."""
        stream = [f"commit {ref}\ncommitter {committer}\n".encode(), _data(subject.encode())]
        if ref != HANDOUT and ref in self.refs():
            stream.append(f"from {ref}^0\ndeleteall\n".encode())
        for name, data in files.items():
            mode, quoted = 755 if name in programs else 644, json.dumps(name, ensure_ascii=False)
            stream += [os.fsencode(f"M {mode} inline {quoted}\n"), _data(data)]
        self._git("fast-import", "--quiet", given=b"".join(stream))

    def restore(self, bundle: Path, branch: str) -> None:
        self._git("fetch", "--quiet", "--no-tags", str(bundle), "+refs/*:refs/*")
        self.check_out(branch or FIRST_BRANCH)

    def bundle(self, into: Path) -> None:
        """Every branch and tag. Intake takes the branch that is checked out for the work."""
        head = ["HEAD"] if git.read(self.folder, "rev-parse", "--verify", "--quiet", "HEAD") else []
        self._git("bundle", "create", "--quiet", str(into), *head, "--branches", "--tags")

    def refs(self) -> dict[str, str]:
        """What each branch and tag points to."""
        lines = self._git("for-each-ref", "--format=%(refname) %(objectname)", BRANCHES, TAGS).split("\n")
        return {ref: commit for ref, _, commit in (line.partition(" ") for line in lines if line)}

    def newest(self, commits: Iterable[str]) -> str:
        """By its date, but never one that another of them descends from."""
        return self._git("rev-list", "--date-order", "--max-count=1", *commits)

    def has_same_files(self, commit: str, other: str) -> bool:
        return len(set(self._git("rev-parse", f"{commit}^{{tree}}", f"{other}^{{tree}}").split())) == 1

    def descends(self, commit: str, ancestor: str) -> bool:
        return git.read(self.folder, "merge-base", commit, ancestor) == ancestor

    def answer(self, call: Call) -> Answer:
        """Has `git http-backend` answer. It is told nothing of the real address, which holds a secret."""
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": call.protocol,
            "HTTP_CONTENT_ENCODING": call.encoding,
            "REQUEST_METHOD": "POST" if call.body else "GET",
            "PATH_INFO": f"/{call.service}" if call.body else "/info/refs",
            "QUERY_STRING": "" if call.body else f"service={call.service}",
            "CONTENT_TYPE": f"application/x-{call.service}-request",
        }
        output = TemporaryFile()  # noqa: SIM115
        with (call.body or Path(os.devnull)).open("rb") as body:
            # Its exit code is of no use: a push that git refuses is still answered.
            self._run(["http-backend"], variables, stdin=body, stdout=output)
        output.seek(0)
        head = BytesHeaderParser().parsebytes(b"".join(iter(lambda: output.readline().lstrip(), b"")))
        if "Content-Type" not in head:
            output.close()
            raise GraderError(FAILED)
        return Answer(int(head.get("Status", "200")[:3]), head["Content-Type"], output)

    def _git(self, *arguments: str, given: bytes = b"") -> str:
        done = self._run(["--git-dir", str(self.folder), *arguments], {}, input=given, stdout=subprocess.PIPE)
        if done.returncode:
            raise GraderError(FAILED)
        return done.stdout.decode(errors="replace").strip("\n")

    def _run(
        self, arguments: list[str], variables: dict[str, str], **streams: Any
    ) -> subprocess.CompletedProcess[bytes]:
        command = ["/bin/sh", "-c", limits.LIMITED, "sh", "git", *arguments]
        return subprocess.run(
            command, env=git.ENVIRONMENT | variables, stderr=subprocess.DEVNULL, check=False, **streams
        )


def _data(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)
