"""What a sandbox holds: its files, mounts and variables."""

import os
import site
import sys
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import grading

SUBMISSION = "/submission"
TOOLS = "/tools"
HOME = "/home/candidate"
USER_ID = 1000
BIN = "/opt/runtime/bin"  # first on the PATH
SYSTEM_FOLDERS = ("usr", "bin", "sbin", "lib", "lib64")
SYSTEM_SETTINGS = ("alternatives", "ld.so.cache", "protocols", "services")
STATE_FOLDERS = (
    *(HOME, SUBMISSION, "/tmp", "/run", "/data", "/srv", "/mnt"),
    *(f"/var/{name}" for name in ("lib", "tmp", "log", "cache", "run")),
)
ETC = {
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n",
    "host.conf": "multi on\n",
    "nsswitch.conf": "hosts: files\npasswd: files\ngroup: files\n",
    "passwd": f"candidate:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
    "group": f"candidate:x:{USER_ID}:\n",
}
ENVIRONMENT = {
    "HOME": HOME,
    "USER": "candidate",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "NO_COLOR": "1",
}


@dataclass
class Contents:
    """Everything to put in a sandbox, by its path there."""

    mounts: dict[str, Path] = field(default_factory=dict)  # read-only
    hidden: list[Path] = field(default_factory=list)  # covered up, should a mount take them in
    files: dict[str, tuple[bytes, int]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=lambda: list(STATE_FOLDERS))
    links: dict[str, str] = field(default_factory=dict)
    # Writable copies of mounted folders: the original, and whether links to its files will do.
    copies: dict[str, tuple[str, bool]] = field(default_factory=dict)
    path: list[str] = field(default_factory=lambda: [BIN])
    environment: dict[str, str] = field(default_factory=ENVIRONMENT.copy)

    def add_file(self, path: str, data: bytes) -> None:
        self.files[path] = runnable(path, data)

    def add_text(self, path: str, text: str) -> None:
        self.add_file(path, text.encode())

    def fingerprint(self) -> str:
        """The same for two sandboxes only if they hold the same."""
        files = {path: (sha256(data).digest(), mode) for path, (data, mode) in self.files.items()}
        held = self.mounts, files, self.folders, self.links, self.copies, self.path, self.environment
        return sha256(ascii(held).encode()).hexdigest()

    def mount_in_place(self, *paths: Path) -> None:
        self.mounts |= {
            str(path): path for path in paths if path.exists() and not path.is_relative_to("/usr")
        }


def runnable(path: str, data: bytes) -> tuple[bytes, int]:
    """A file and its mode. A script runs even if Windows saved it, with CRLF, a BOM and no run bit."""
    if path.endswith(".sh") or data.startswith((b"#!", BOM_UTF8 + b"#!")):
        return data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n"), 0o755
    return data, 0o755 if data.startswith(b"\x7fELF") else 0o644


def interpreter() -> Path:
    return Path(sys.executable).resolve()


def base_contents() -> Contents:
    """The system's folders, and the interpreter that runs the init."""
    contents = Contents(hidden=_own_folders())
    for name in SYSTEM_FOLDERS:
        if (folder := Path("/", name)).is_dir():
            contents.mounts[str(folder)] = folder
    for pattern in SYSTEM_SETTINGS:
        contents.mount_in_place(*Path("/etc").glob(pattern))
    for name, text in ETC.items():
        contents.add_text(f"/etc/{name}", text)
    # At the same paths, since an interpreter finds its shared libraries by them.
    contents.mount_in_place(interpreter(), *(interpreter().parent.parent / name for name in ("lib", "lib64")))
    return contents


def _own_folders() -> list[Path]:
    """The places that may hold sealed answers or other candidates' work."""
    folders = [Path(grading.__file__).parent.parent, Path("/usr/src")]
    folders += map(Path, site.getsitepackages([sys.prefix, sys.base_prefix]))
    return folders + [Path(data) for data in [os.environ.get("FLAGPANEL_DATA_DIR")] if data]
