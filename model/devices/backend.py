"""Torch taggers as a backend."""

from functools import partial

import torch

from tagmill.model.devices.taggers import TorchJointTagger, TorchTagger
from tagmill.model.runtime.taggers import Backend


def torch_backend(device: torch.device, dtype: torch.dtype) -> Backend:
    return Backend(
        device=f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device),
        precision=str(dtype).removeprefix("torch."),
        network=partial(TorchTagger, device, dtype),
        joint=partial(TorchJointTagger, device, dtype),
        out_of_memory=torch.OutOfMemoryError,
    )


def gpu_backend(index: int) -> Backend:
    return torch_backend(torch.device("cuda", index), torch.float16)


def gpu_count() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0
