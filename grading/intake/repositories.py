"""Pins a repository's link to a commit, and fetches that commit as an archive that intake can open.

Both raise Refused for what the sender can put right, and GraderError when the host fails. No message
quotes the host or git, so none can hold a token.
"""

import os
import re
import shutil
import signal
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from urllib.parse import urljoin
from urllib.request import HTTPSHandler, OpenerDirector, ProxyHandler, Request

from grading.errors import GraderError, Refused
from grading.intake import git, limits
from grading.intake.addresses import SEND_FILES, Link
from grading.text import shortened

REFS = "/info/refs?service=git-upload-pack"
ADVERTISED = re.compile(r"([0-9a-f]{40}) (HEAD|refs/[^\s\0]+)")
MOST_REDIRECTS = 3
CLOSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
PROXY_VARIABLES = ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY")
SETTINGS = {
    "http.followRedirects": "false",
    # Ends a stalled transfer even if the worker that would have ended it was killed.
    "http.lowSpeedLimit": "1000",
    "http.lowSpeedTime": "30",
    "fetch.unpackLimit": "1",  # one pack, so that the limit on a file's size bounds the whole fetch
    "pack.threads": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


@dataclass(frozen=True)
class Pin:
    link: Link  # where the repository is now, if it was renamed
    commit: str
    path: str = ""  # the folder or file that the link leads to


@dataclass(frozen=True)
class Fetched:
    archive: Path  # a .tar.gz of the files and their .git, the same bytes each time for one commit
    name: str
    commit: str
    notices: list[str]


class TooLarge(Refused):
    def __init__(self) -> None:
        super().__init__(
            f"The repository is larger than {limits.megabytes(limits.MAX_UPLOAD_BYTES)}, which is the limit. "
            f"Remove dependencies, build output and large data files from it, or {SEND_FILES}."
        )


class Closed(Refused):
    """Hosts answer alike for a private repository and for one that does not exist."""

    def __init__(self, link: Link, token: str) -> None:
        share = "share it with the hiring team's account or " if token else ""
        super().__init__(
            f"{link.host}/{link.repository} is private or does not exist. "
            f"Check the link. If it is private, {share}{SEND_FILES}."
        )


def pin(link: Link, token: str = "") -> Pin:
    """Asks the host which commit the link means now. `token` must be that host's."""
    if not shutil.which("git"):
        raise Refused(f"This server cannot fetch repositories, so {SEND_FILES}.")
    link, refs, _ = _look_up(link, token)
    if not refs:
        raise Refused("The repository is empty. Push your commits, and send the link again.")
    if not link.place:
        branches = [name for name in refs if name.startswith("refs/heads/")]
        usual = ["HEAD", "refs/heads/main", "refs/heads/master", *(branches if len(branches) == 1 else [])]
        if commit := next(filter(None, map(refs.get, usual)), None):
            return Pin(link, commit)
        raise Refused("The repository has no default branch. Send the link of the branch that you mean.")
    parts = link.place.split("/")
    for end in range(len(parts), 0, -1):  # a branch's name may hold slashes
        if commit := _commit_of("/".join(parts[:end]), refs):
            return Pin(link, commit, "/".join(parts[end:]))
    raise Refused(
        f"The repository has no branch, tag or full commit id like “{shortened(link.place, 60)}”. "
        "Check that you pushed it."
    )


def _commit_of(name: str, refs: dict[str, str]) -> str | None:
    for ref in (f"refs/heads/{name}", f"refs/tags/{name}^{{}}", f"refs/tags/{name}", name):
        if ref in refs:
            return refs[ref]
    if not re.fullmatch(r"[0-9a-f]{7,40}", name):
        return None
    tips = [name] if len(name) == 40 else refs.values()
    return next((commit for commit in tips if commit.startswith(name)), None)


def _look_up(link: Link, token: str) -> tuple[Link, dict[str, str], dict[str, str]]:
    """The repository's present address, its refs, and the headers that opened it.

    The token is sent only if it is needed, so that one that has expired closes no public repository.
    """
    for headers in [{}, _authorization(link, token)] if token else [{}]:
        try:
            if found := _refs(link, headers):
                return *found, headers
        except (OSError, HTTPException):
            raise _host_failed(link) from None
    raise Closed(link, token)


def _authorization(link: Link, token: str) -> dict[str, str]:
    user = "x-token-auth" if link.host == "bitbucket.org" else "oauth2"
    login = token if ":" in token else f"{user}:{token}"
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _refs(link: Link, headers: dict[str, str]) -> tuple[Link, dict[str, str]] | None:
    """None if the repository is closed to these headers. Git can follow any redirect or none, so we ask."""
    opener = OpenerDirector()  # knows only https, and follows nothing
    opener.add_handler(ProxyHandler())
    opener.add_handler(HTTPSHandler())
    deadline = time.monotonic() + limits.MAX_LOOK_UP_SECONDS
    for _ in range(MOST_REDIRECTS + 1):
        request = Request(link.clone_url + REFS, headers={"User-Agent": "git/2 (flagpanel)", **headers})
        with opener.open(request, timeout=limits.MAX_LOOK_UP_SECONDS) as reply:
            if reply.status in CLOSED:
                return None
            if reply.status == HTTPStatus.OK:
                is_git = "x-git-upload-pack" in reply.headers.get("Content-Type", "")  # or a sign-in page
                return (link, _advertised(reply, deadline)) if is_git else None
            if not (location := reply.headers.get("Location")):
                break
        target = urljoin(request.full_url, location)
        if not target.startswith(root := f"https://{link.host}/"):
            raise Refused(
                f"{link.host} redirects this link elsewhere, and that is not followed. "
                f"Send the repository's new link, or {SEND_FILES}."
            )
        if not (
            moved := re.fullmatch(rf"([\w.~+/-]+?)(?:\.git)?{re.escape(REFS)}", target[len(root) :], re.A)
        ):
            return None
        link = replace(link, repository=moved[1])
    raise _host_failed(link)


def _advertised(reply: HTTPResponse, deadline: float) -> dict[str, str]:
    body = bytearray()
    while chunk := reply.read1(limits.MB):
        body += chunk
        if len(body) > limits.MAX_REFS_BYTES:
            raise Refused(f"The repository has too many branches and tags to read, so {SEND_FILES}.")
        if time.monotonic() > deadline:
            raise TimeoutError
    return {ref: commit for commit, ref in ADVERTISED.findall(body.decode(errors="replace"))}


def _host_failed(link: Link) -> GraderError:
    return GraderError(
        f"We could not get an answer from {link.host}. That is no fault of the repository's. "
        f"Try again in a minute, or {SEND_FILES}."
    )


def fetch(pinned: Pin, scratch: Path, token: str = "", *, lone_file: bool = False) -> Fetched:
    """Fetches the pinned commit into the empty folder `scratch`.

    A link to a file stands for the whole repository, or with `lone_file` for that file.
    """
    link, _, headers = _look_up(pinned.link, token)
    repository, archive = scratch / "repository", scratch / "fetched.tar.gz"
    try:
        _download(link, headers, pinned.commit, repository, depth=limits.MAX_COMMITS)
        history = _history(repository)
    except TooLarge:  # perhaps only because of something that was deleted long ago
        shutil.rmtree(repository)
        _download(link, headers, pinned.commit, repository, depth=1)
        history = []
    kind = git.read(repository, "cat-file", "-t", f"{pinned.commit}:{pinned.path}")
    if kind not in ("tree", "blob"):
        raise Refused(f"That branch has no folder “{shortened(pinned.path, 60)}”. Check that you pushed it.")
    path = pinned.path if kind == "tree" or lone_file else ""
    git.export_everything(repository)
    export = ["archive", "-1", f"--output={archive}", *history, "--prefix=", pinned.commit, "--", path or "."]
    if _run(repository, *export) is not None:
        if archive.exists() and archive.stat().st_size >= limits.MAX_UPLOAD_BYTES:
            raise TooLarge
        raise Refused(f"No files could be read from that commit. Check the link, or {SEND_FILES}.")
    notices = [] if history else ["The commit history was too large to read."]
    if git.read(repository, "cat-file", "-t", f"{pinned.commit}:.gitmodules"):
        notices.append("Submodules were not fetched.")
    name = "-".join(filter(None, [PurePosixPath(link.repository).name, PurePosixPath(link.place).name]))
    return Fetched(archive, name, pinned.commit, notices)


def _download(link: Link, headers: dict[str, str], commit: str, repository: Path, *, depth: int) -> None:
    for folder in ("objects", "refs"):
        (repository / folder).mkdir(parents=True)
    (repository / "HEAD").write_text("ref: refs/heads/main\n")
    settings = {
        f"http.https://{link.host}/.extraHeader": f"{name}: {value}" for name, value in headers.items()
    }
    options = ["--quiet", "--no-tags", "--no-recurse-submodules", f"--depth={depth}"]
    complaint = _run(repository, "fetch", *options, "--", link.clone_url, commit, settings=settings)
    if complaint is None and git.read(repository, "cat-file", "-t", commit) == "commit":
        (repository / "HEAD").write_text(f"{commit}\n")
    elif any(file.stat().st_size >= limits.MAX_UPLOAD_BYTES for file in repository.glob("objects/pack/*")):
        raise TooLarge
    elif complaint is None or re.search("not our ref|unadvertised object", complaint):
        raise Refused(f"The repository has no commit {commit[:7]}. Push it, and send the link again.")
    elif re.search("out of memory|died of signal", complaint, re.IGNORECASE):
        raise TooLarge
    else:
        raise _host_failed(link)


def _history(repository: Path) -> list[str]:
    """Options that add the history to an archive, or none if it is too large."""
    # Packed afresh, as a host packs the same commit differently from one day to the next.
    if _run(repository, "repack", "-a", "-d", "-F", "-n", "-q", "--no-write-bitmap-index") is not None:
        return []
    patterns = ("HEAD", "shallow", "objects/pack/*.idx", "objects/pack/*.pack")
    files = [file for pattern in patterns for file in repository.glob(pattern)]
    if sum(file.stat().st_size for file in files) > limits.MAX_HISTORY_BYTES:
        return []
    return [
        option
        for file in files
        for option in (f"--prefix={'.git' / file.parent.relative_to(repository)}/", f"--add-file={file}")
    ]


def _run(repository: Path, *arguments: str, settings: dict[str, str] | None = None) -> str | None:
    """Runs git within the limits. Returns None if it succeeds, and otherwise its complaint."""
    limited = f"ulimit -f {limits.MAX_UPLOAD_BYTES // 512}; {limits.LIMITED}"
    with (
        TemporaryFile() as complaint,
        subprocess.Popen(
            ["/bin/sh", "-c", limited, "sh", "git", "--bare", "--git-dir", repository, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaint,
            env=_environment(SETTINGS | (settings or {})),
            start_new_session=True,  # git starts helpers, which must end with it
        ) as process,
    ):
        try:
            if not process.wait(limits.MAX_FETCH_SECONDS):
                return None
        except subprocess.TimeoutExpired:
            raise GraderError(
                f"The repository took more than {limits.MAX_FETCH_SECONDS} seconds to fetch, which is the "
                f"limit. Try again, or {SEND_FILES}."
            ) from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        complaint.seek(0)
        return complaint.read(limits.MB).decode(errors="replace")


def _environment(settings: dict[str, str]) -> dict[str, str]:
    """Settings go here, as a command line is shown to every user of the machine and a file would stay."""
    environment = git.ENVIRONMENT | {name: os.environ[name] for name in PROXY_VARIABLES if name in os.environ}
    environment |= {"GIT_ALLOW_PROTOCOL": "https", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    if authorities := os.environ.get("SSL_CERT_FILE"):  # which Python reads, and git does not
        environment["GIT_SSL_CAINFO"] = authorities
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(len(settings))}
