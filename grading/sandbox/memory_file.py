"""Files in memory, through libc: the Pythons of conda and uv may be built without `os.memfd_create`."""

import ctypes
import fcntl
import os
from typing import BinaryIO

# From linux/memfd.h and linux/fcntl.h, and the same on every architecture.
MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
F_ADD_SEALS, F_SEAL_GROW, F_SEAL_WRITE = 1033, 4, 8


def empty() -> BinaryIO:
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"flagpanel", MFD_CLOEXEC | MFD_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return os.fdopen(descriptor, "r+b")


def sealed(data: bytes) -> BinaryIO:
    """An open file that holds `data`, and that no process can change or make larger."""
    file = empty()
    file.write(data)
    file.seek(0)
    fcntl.fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW)
    return file
