"""Choosing the device and the fastest arithmetic that it does natively."""

from functools import cache

import torch

from thrombus.errors import InputError, one_line


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else CUDA when it is present."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name}: {one_line(error)}. Use cpu, or leave the device out.") from error


def device_of(network: torch.nn.Module) -> torch.device:
    return next(network.parameters()).device


@cache
def has_native_bfloat16(device_type: str) -> bool:
    """Emulated bfloat16 is many times slower than float32, so only hardware support counts."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device_type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """`precision` is "float32", "bfloat16", or "auto" for bfloat16 wherever it is native."""
    enabled = has_native_bfloat16(device.type) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


def store_channels_last(network: torch.nn.Module) -> None:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    for parameter in network.parameters():
        if parameter.ndim in formats:
            parameter.data = parameter.data.to(memory_format=formats[parameter.ndim])
