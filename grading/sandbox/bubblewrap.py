"""Builds a bubblewrap sandbox around the init."""

import ctypes
import marshal
import os
import shutil
import socket
import stat
import subprocess
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from queue import SimpleQueue
from types import CodeType

from msgspec.structs import asdict

from grading.errors import GraderError
from grading.sandbox import cgroup, memory_file, seccomp
from grading.sandbox.contents import TOOLS, USER_ID, Contents, interpreter
from grading.sandbox.outcome import MB, Limits

# The kernel exempts root from the process limit, so root hands its sandboxes to an id that Debian reserves.
UNPRIVILEGED_ID = 65533
ISOLATION = (
    "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session --as-pid-1 "
    f"--cap-drop ALL --clearenv --hostname sandbox --uid {USER_ID} --gid {USER_ID} --chdir /"
).split()
INIT_MODULES = ("wire", "disk", "tree", "command", "init")
# The init arrives compiled, so the sandbox needs no view of flagpanel's own files.
BOOTSTRAP = """import marshal, sys
modules, limits = marshal.loads(open(int(sys.argv[1]), "rb").read())
for name, code in modules:
    module = sys.modules[name] = type(sys)(name)
    exec(code, vars(module))
module.main(limits)"""
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000

FIXES = {
    "Unknown option": "Install bubblewrap 0.8 or later.",
    "mount proc": "In Docker, run with --security-opt systempaths=unconfined.",
}
NAMESPACE_FIX = (
    "It needs unprivileged user namespaces. "
    "On Ubuntu 24.04, load the bwrap-userns-restrict AppArmor profile. "
    "In Docker, run with --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined. Elsewhere, see that sysctl user.max_user_namespaces is not 0."
)


class Launch:
    """A started sandbox: the two sockets to its init, and the means to end it."""

    def __init__(self, contents: Contents, tools: Mapping[str, bytes], limits: Limits) -> None:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise GraderError(
                "The sandbox is missing, so nothing was run. Install bubblewrap: apt-get install bubblewrap. "
                "It needs Linux; on macOS or Windows, use a virtual machine."
            )
        started: SimpleQueue[subprocess.Popen[bytes] | Exception] = SimpleQueue()
        self._keeper = threading.Thread(
            target=self._keep, args=(bwrap, contents, tools, limits, started), daemon=True
        )
        self._keeper.start()
        process = started.get()
        if isinstance(process, Exception):
            raise _cannot_build(str(process)) if isinstance(process, OSError) else process
        self._process = process
        self.cgroup = cgroup.confine(process.pid, limits)

    def _keep(
        self,
        bwrap: str,
        contents: Contents,
        tools: Mapping[str, bytes],
        limits: Limits,
        started: "SimpleQueue[subprocess.Popen[bytes] | Exception]",
    ) -> None:
        """Runs in a thread that lasts as long as the sandbox, which dies with the thread that started it."""
        try:
            process = self._spawn(bwrap, contents, tools, limits)
        except Exception as error:
            started.put(error)
        else:
            started.put(process)
            process.wait()

    def _spawn(
        self, bwrap: str, contents: Contents, tools: Mapping[str, bytes], limits: Limits
    ) -> subprocess.Popen[bytes]:
        with ExitStack() as passed:
            descriptors: list[int] = []

            def hand_over(data: bytes) -> str:
                descriptors.append(passed.enter_context(memory_file.sealed(data)).fileno())
                return str(descriptors[-1])

            user = UNPRIVILEGED_ID if os.geteuid() == 0 else None
            argv = [bwrap, *ISOLATION, "--seccomp", hand_over(seccomp.program())]
            argv += _file_system(
                contents, limits, _within_reach(contents.mounts) if user else contents.mounts
            )
            argv += ["--tmpfs", TOOLS]
            for name, data in tools.items():
                argv += ["--perms", "0555", "--file", hand_over(data), f"{TOOLS}/{name}"]
            init = hand_over(marshal.dumps((_init_code(), asdict(limits))))
            argv += [
                "--remount-ro",
                TOOLS,
                str(interpreter()),
                "-I",
                "-S",
                "-X",
                "utf8",
                "-c",
                BOOTSTRAP,
                init,
            ]
            (self.channel, their_channel), (self.parcels, their_parcels) = (
                socket.socketpair(),
                socket.socketpair(),
            )
            return subprocess.Popen(
                argv,
                stdin=passed.enter_context(their_channel).fileno(),
                stdout=passed.enter_context(their_parcels).fileno(),
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                env={},  # --clearenv alone would leave ours in /proc/1/environ
                cwd="/",
                start_new_session=True,  # Ctrl-C in the worker's terminal is for the worker to act on
                user=user,
                group=user,
                extra_groups=[] if user else None,
            )

    def close(self) -> str:
        """Ends the init, and with it every process. Returns whatever it or bubblewrap complained of."""
        self.channel.close()
        self.parcels.close()
        self._keeper.join(timeout=2)
        self._process.kill()
        self._keeper.join()
        if self.cgroup:
            self.cgroup.remove()
        assert self._process.stderr
        with self._process.stderr as stderr:
            return stderr.read().decode(errors="replace").strip()


def failure(complaint: str) -> GraderError:
    if complaint.startswith("bwrap:"):
        return _cannot_build(complaint)
    detail = complaint.splitlines()[-1] if complaint else "it gave no reason"
    return GraderError(f"The sandbox stopped answering ({detail}). Run `flagpanel doctor`, then grade again.")


def _cannot_build(complaint: str) -> GraderError:
    fix = next((fix for symptom, fix in FIXES.items() if symptom in complaint), NAMESPACE_FIX)
    return GraderError(f"The sandbox could not be built, so nothing was run ({complaint}). {fix}")


def _file_system(contents: Contents, limits: Limits, sources: Mapping[str, Path]) -> list[str]:
    # One writable file system, so that state may go anywhere and a rename from /tmp works.
    argv = ["--size", str(limits.disk), "--tmpfs", "/", "--proc", "/proc", "--dev", "/dev"]
    argv += ["--size", str(16 * MB), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
    for inside, source in sources.items():
        if source.is_symlink() and source.parent == Path("/"):
            argv += ["--symlink", str(source.readlink()), inside]
        else:
            argv += ["--ro-bind", str(source), inside]
    for folder in _exposed(contents):
        argv += ["--tmpfs", folder, "--remount-ro", folder]
    return argv


def _exposed(contents: Contents) -> list[str]:
    """Where the hidden folders would show inside, leaving out those that another one covers."""
    folders = {folder.resolve() for folder in contents.hidden if folder.is_dir()}
    sources = {inside: source.resolve() for inside, source in contents.mounts.items()}
    places = {
        Path(inside, folder.relative_to(source))
        for folder in folders
        for inside, source in sources.items()
        if source in folder.parents and not Path(inside).is_symlink()
    }
    return sorted(str(place) for place in places if places.isdisjoint(place.parents))


def _within_reach(mounts: Mapping[str, Path]) -> dict[str, Path]:
    """Binds what lies under a private folder to where an unprivileged user can see it.

    The binds go in a mount namespace of the calling thread's own, which nothing but its children shares.
    """
    private = {inside: source for inside, source in mounts.items() if not _is_public(source)}
    if not private:
        return dict(mounts)
    _libc("unshare", CLONE_NEWNS)
    _libc("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
    os.umask(0o022)  # unshare has made this the thread's own too
    _libc("mount", b"tmpfs", b"/sys", b"tmpfs", 0, b"mode=755")  # covers nothing that a sandbox is given
    staged = {inside: Path("/sys", str(number)) for number, inside in enumerate(private)}
    for inside, source in private.items():
        staged[inside].mkdir() if source.is_dir() else staged[inside].touch()
        _libc("mount", bytes(source), bytes(staged[inside]), None, MS_BIND | MS_REC, None)
    return {**mounts, **staged}


def _is_public(path: Path) -> bool:
    return all(parent.stat().st_mode & stat.S_IXOTH for parent in {*path.parents, *path.resolve().parents})


def _libc(name: str, *arguments: bytes | int | None) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise GraderError(
            f"The sandbox cannot reach a runtime or cache under a private folder ({name}: "
            f"{os.strerror(ctypes.get_errno())}). Run flagpanel as an ordinary user."
        )


@cache
def _init_code() -> list[tuple[str, CodeType | None]]:
    folder = Path(__file__).with_name("inside")
    names = {f"{__package__}.inside.{name}": str(folder / f"{name}.py") for name in INIT_MODULES}
    return [(name, SourceFileLoader(name, path).get_code(name)) for name, path in names.items()]
