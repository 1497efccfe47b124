"""The device, precision, attention kernel and threads that suit this machine."""

import ctypes
import gc
import os
import platform
from contextlib import AbstractContextManager
from typing import Any

import joblib
import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def choose_precision(device: torch.device, asked: str = "auto") -> str:
    """bf16 only where the chip has instructions for it: emulated, it is several times slower than fp32."""
    if asked != "auto":
        return asked
    if (launched := os.environ.get("ACCELERATE_MIXED_PRECISION")) in DTYPES:
        return str(launched)
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def autocast(device: torch.device, precision: str) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32")


def suit_attention(model: Any, device: torch.device) -> None:
    """On a CPU the fused kernel's backward pass is slow for sentence-sized inputs."""
    if device.type == "cpu":
        model.set_attn_implementation("eager")


def use_whole_cpu(threads: int | None = None) -> None:
    """Give this process its share of the cores, and let it reuse memory and kernels from step to step.

    `accelerate launch` sets OMP_NUM_THREADS to 1 unless told otherwise, so that value is not a choice.
    """
    if threads is None and os.environ.get("OMP_NUM_THREADS", "1") == "1":
        processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        threads = max(1, joblib.cpu_count(only_physical_cores=True) // processes)
    if threads:
        torch.set_num_threads(threads)
    # oneDNN compiles a kernel for each shape. Batches of 40 lengths need more than its caches hold.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "4096")
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def release_memory() -> None:
    """Give freed memory back. Batches of changing shape leave holes in the heap that would add up to gigabytes."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
