"""Torch settings under which many tiny models run fastest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from runs.errors import UserError

# A oneDNN call costs about 15 µs more than an MKL call, and repays that from about here.
ONEDNN_FROM_MULTIPLICATIONS = 1_200_000
# oneDNN and torch each keep the kernels of 1024 shapes, so over a sweep a worker would gain 200 MB.
KERNELS_KEPT = 96


def device_named(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("device=cuda needs a GPU and a CUDA build of PyTorch, and there is none here.")
    return torch.device(name)


@contextmanager
def small_models() -> Iterator[None]:
    """One thread is fastest at this size, and makes results independent of the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # saturated gates give denormal gradients, which are very slow
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@contextmanager
def _through_onednn() -> Iterator[None]:
    # Permitting bfloat16 is torch's only switch that sends float32 products to oneDNN.
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


@cache
def _onednn_keeps_float32() -> bool:
    """oneDNN takes up the permission only on chips with bfloat16 tiles; there we do without it."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):  # read at first use, just below
        os.environ.setdefault(capacity, str(KERNELS_KEPT))
    fine = torch.full((2, 256, 256), 1 + 2**-20)
    with _through_onednn():
        return torch.equal(torch.bmm(fine, torch.eye(256).repeat(2, 1, 1)), fine)


@contextmanager
def fastest_products(multiplications: int) -> Iterator[None]:
    """MKL leaves AVX-512 unused on AMD processors, where oneDNN is twice as fast in float32."""
    if multiplications >= ONEDNN_FROM_MULTIPLICATIONS and _onednn_keeps_float32():
        with _through_onednn():
            yield
    else:
        yield
