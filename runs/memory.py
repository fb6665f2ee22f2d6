"""Allocator settings for loops over short-lived arrays."""

import ctypes
import platform
from functools import cache


@cache
def keep_freed_memory() -> None:
    """glibc hands each large freed array back to the system, and faulting it in again costs a fifth or more."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
