"""The system calls that would escape the limits or reach parts of the kernel that no exercise needs."""

import ctypes
import errno
from functools import cache

from grading.errors import GraderError
from grading.sandbox import memory_file

ALLOW = 0x7FFF0000
# ENOSYS, since libraries take it as a reason to fall back on an older call.
DENY = 0x00050000 | errno.ENOSYS
NOT_EQUAL, MASKED_EQUAL = 1, 7
AF_VSOCK = 40

DENIED = (
    *("memfd_create", "memfd_secret", "shmget", "msgget", "semget", "mq_open"),  # memory that no limit counts
    *("add_key", "keyctl", "request_key", "syslog"),  # state that is shared with the host
    *("bpf", "perf_event_open", "userfaultfd", "io_uring_setup"),
    *("ptrace", "process_vm_readv", "process_vm_writev"),
)
DENIED_BY_FIRST_ARGUMENT = (
    ("prlimit64", NOT_EQUAL, 0, 0),  # another process's limits, such as the init's
    ("socket", MASKED_EQUAL, 0xFFFFFFFF, AF_VSOCK),  # reaches a hypervisor from any network namespace
)


class Comparison(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    ]


@cache
def program() -> bytes:
    """The filter, compiled by libseccomp for this machine's own system call numbers."""
    library = _load()
    context = ctypes.c_void_p(library.seccomp_init(ALLOW))
    rules: list[tuple[str, Comparison | None]] = [(name, None) for name in DENIED]
    rules += [(name, Comparison(0, *test)) for name, *test in DENIED_BY_FIRST_ARGUMENT]
    with memory_file.empty() as file:
        failures = [_deny(library, context, name, condition) for name, condition in rules]
        failures.append(library.seccomp_export_bpf(context, file.fileno()))
        library.seccomp_release(context)
        if any(failures):
            raise GraderError(
                "libseccomp could not build the sandbox's filter. Install version 2.5.2 or later."
            )
        file.seek(0)
        return file.read()


def _deny(library: ctypes.CDLL, context: ctypes.c_void_p, name: str, condition: Comparison | None) -> int:
    number = library.seccomp_syscall_resolve_name(name.encode())
    conditions = (1, ctypes.byref(condition)) if condition else (0, None)
    return int(library.seccomp_rule_add_array(context, DENY, number, *conditions))


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        raise GraderError("The sandbox needs libseccomp. Install the libseccomp2 package.") from error
    library.seccomp_init.restype = ctypes.c_void_p
    return library
