"""Reads the address of a git repository, in the forms that people paste. Nothing here uses the network."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote, unquote

from grading.errors import Refused
from grading.text import listed, shortened

# Here a repository is always OWNER/NAME. Elsewhere, as on GitLab, it may lie in nested groups.
FLAT_HOSTS = ("github.com", "codeberg.org", "bitbucket.org")
LONGEST = 500

ADDRESS = re.compile(
    r"(?:(?P<scheme>https?|ssh|git|git\+https|git\+ssh)://)?(?:[^/@\s]+@)?(?:www\.)?(?P<host>[a-z0-9.-]+)"
    r"(?::(?P<port>\d{1,5})(?=/))?[:/](?P<path>[^?#\s]*)(?:[?#]\S*)?",
    re.IGNORECASE | re.ASCII,
)
NAME = re.compile(r"(?!\.+$)[\w.~+-]+", re.ASCII)
# What follows a repository's address on one of its pages. The group is a ref, perhaps with a path after it.
PAGES = {
    r"(?:tree|blob|raw|src|commits?)/(?:(?:branch|tag|commit)/)?(.+)": "{}",
    r"(?:releases/tag|tags|branch)/(.+)": "{}",
    r"archive/(?:refs/(?:heads|tags)/)?([^.].*?)(?:\.zip|\.tar\.gz)": "{}",
    r"pulls?/(\d+)(?:/.*)?": "refs/pull/{}/head",
    r"merge_requests/(\d+)(?:/.*)?": "refs/merge-requests/{}/head",
}
PAGE_WORDS = {"-", "tree", "blob", "src", "commit", "commits", "pull", "pulls", "releases", "archive"}
SEND_FILES = "send the files as a zip"


@dataclass(frozen=True)
class Link:
    host: str  # with its port, unless that is 443
    repository: str  # OWNER/NAME
    place: str = ""  # a ref and then perhaps a path. Only the repository can say where the ref ends

    def __str__(self) -> str:
        tree = "tree" if self.host in FLAT_HOSTS else "-/tree"
        page = f"/{tree}/{quote(self.place)}" if self.place else ""
        return f"https://{self.host}/{self.repository}{page}"

    @property
    def clone_url(self) -> str:
        return f"https://{self.host}/{self.repository}.git"


def parse(text: str, hosts: Collection[str]) -> Link:
    """The link in `text`, without any user name or password. Raises Refused unless its host is listed.

    An ssh or http address stands for the https one, which is the only kind that is ever fetched.
    """
    if not hosts:
        raise Refused(f"This server fetches no repositories, so {SEND_FILES}.")
    bare = re.sub(r"^git clone\s+", "", text.strip()).strip("<>\"'`()\u200b").rstrip(".,;")
    if len(bare) > LONGEST or not (found := ADDRESS.fullmatch(bare)):
        raise Refused(f"This is not a repository's link. One looks like https://{min(hosts)}/owner/name.")
    host, port, path = found["host"].lower(), found["port"], found["path"]
    if port and not found["scheme"] and "@" in bare:  # git@host:123/name
        path = f"{port}/{path}"
    elif port and port != "443" and "ssh" not in (found["scheme"] or "").lower():
        host = f"{host}:{port}"
    if host not in hosts:
        raise Refused(
            f"Repositories are fetched only from {listed(sorted(hosts))}, and not from "
            f"{shortened(host, 60)}. Push it to one of those, or {SEND_FILES}."
        )
    names, page = _split(host, [unquote(part) for part in path.split("/") if part])
    link = Link(host, "/".join(names).removesuffix(".git"), _place("/".join(page)))
    if len(names) < 2 or not all(map(NAME.fullmatch, link.repository.split("/"))):
        raise Refused(f"This link names no repository. One looks like https://{host}/owner/name.")
    if not link.place.isprintable() or {".", ".."} & set(link.place.split("/")) or len(str(link)) > LONGEST:
        raise Refused("The branch or folder in this link cannot be read. Copy it from the address bar.")
    return link


def _split(host: str, parts: list[str]) -> tuple[list[str], list[str]]:
    """The parts that name the repository, and those that name one of its pages."""
    if host in FLAT_HOSTS:
        return parts[:2], parts[2:]
    if "-" in parts:
        return parts[: parts.index("-")], parts[parts.index("-") + 1 :]
    end = next((at for at in range(2, len(parts) - 1) if parts[at] in PAGE_WORDS), len(parts))
    return parts[:end], parts[end:]


def _place(page: str) -> str:
    for pattern, place in PAGES.items():
        if found := re.fullmatch(pattern, page, re.DOTALL):
            return place.format(found[1])
    if page.startswith(
        ("pull-requests/", "compare/", "archive/")
    ):  # the default branch is not what they mean
        raise Refused("This page does not say which commit is meant. Send the link of the branch itself.")
    return ""
