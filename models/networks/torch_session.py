"""The GPU implementation of `InferenceSession`."""

import threading

import torch

from models.arrays import Array
from models.networks.specs import NetworkSpec


def find_device_error(device: str) -> str | None:
    """Run a convolution and a matrix product as the networks do, and return the cause if that fails.

    `torch.cuda.is_available()` is also true for a GPU that this build of torch has no kernels for.
    """
    try:
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
            ones = torch.ones(1, 1, 8, 8, device=device)
            (torch.conv2d(ones, ones, padding=1).sum() + ones @ ones).cpu()
    except Exception as error:  # torch raises several unrelated types, including AssertionError.
        return str(error).strip().partition("\n")[0]
    return None


class TorchSession:
    """Runs a network in torch, under bfloat16 autocast if its architecture allows reduced precision."""

    def __init__(self, spec: NetworkSpec, device: str) -> None:
        self._module = spec.build_module().to(device)
        self._device = device
        self._reduced_precision = spec.architecture.reduced_precision
        self._lock = threading.Lock()

    def run_batch(self, *inputs: Array) -> list[Array]:
        autocast = torch.autocast(self._device, torch.bfloat16, enabled=self._reduced_precision)
        with self._lock, torch.inference_mode(), autocast:
            outputs = self._module(*(torch.from_numpy(array).to(self._device) for array in inputs))
            return [output.float().cpu().numpy() for output in outputs]
