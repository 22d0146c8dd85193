"""Device selection. This module imports no numerical library until it has to, so that settings can use it."""

import logging
import shutil
from functools import cache
from importlib.metadata import version
from typing import Literal

from models.errors import ModelError

logger = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]


@cache
def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    """Return the device for the networks, the index scan and k-means. Raise `ModelError` if "cuda" is unusable."""
    if device == "cpu" or (device == "auto" and not _is_gpu_expected()):
        return "cpu"
    from models.networks.torch_session import find_device_error

    cause = find_device_error("cuda")
    if cause is None:
        return "cuda"
    if device == "cuda":
        raise ModelError(f"NEARWEAR_DEVICE is cuda, but torch can't use a GPU ({cause}). Set it to auto or cpu.")
    logger.warning("Using the CPU, because torch can't use a GPU (%s).", cause)
    return "cpu"


def _is_gpu_expected() -> bool:
    """Rule out a GPU where possible without importing torch, which takes seconds."""
    return bool(shutil.which("nvidia-smi")) and "+cpu" not in version("torch")
