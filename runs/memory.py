"""Settings of the allocator and the garbage collector."""

import atexit
import ctypes
import gc
import platform
from functools import cache


def collect_garbage_rarely() -> None:
    """Only in our own processes. Going over the libraries' objects as they load, and at exit, costs a second."""
    gc.set_threshold(50_000, 5, 5)
    atexit.register(gc.freeze)


@cache
def keep_freed_memory() -> None:
    """glibc hands each large freed array back to the system, and faulting it in again costs a fifth or more."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
