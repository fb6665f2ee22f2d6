"""The machine's memory, and settings of the allocator."""

import ctypes
import platform
from functools import cache
from pathlib import Path

import psutil

# Where a container finds its limit, under cgroups 2 and 1.
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def machine_bytes() -> int:
    """The machine's memory, or its container's limit if that is less."""
    limits = [file.read_text().strip() for file in CONTAINER_LIMITS if file.is_file()]
    return min([int(psutil.virtual_memory().total), *(int(limit) for limit in limits if limit.isdigit())])


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def keep_freed_memory() -> None:
    """glibc hands each large freed array back to the system, and faulting it in again costs a fifth or more."""
    if glibc := _glibc():
        trim_threshold, mmap_threshold = -1, -3
        glibc.mallopt(trim_threshold, 256 * 2**20)
        glibc.mallopt(mmap_threshold, 32 * 2**20)


def return_freed_memory() -> None:
    """Between runs, so that a sweep does not carry along what its largest run needed."""
    if glibc := _glibc():
        glibc.malloc_trim(0)
