"""Base classes of the networks: the interface for ONNX export, and the key mapping of shipped weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor, nn


class ExportableModule(nn.Module, ABC):
    """A module that can be exported to ONNX. Its `forward` returns a tuple of batched tensors."""

    dynamic_axes: ClassVar[tuple[int, ...]] = ()
    """The axes of every input whose length may differ between calls."""

    @abstractmethod
    def create_example_inputs(self) -> tuple[Tensor, ...]:
        """Return inputs with batch size 1 for tracing."""


class ShippedModule(ExportableModule):
    """A module whose weights ship in `models.weights`.

    The bytes of those files are fingerprinted, so their keys are fixed independently of attribute names.
    """

    stored_names: ClassVar[Mapping[str, str]]
    """The name in the weights file of each attribute, at any depth. Indices and torch's own names are stored as is."""

    def to_stored_tensors(self) -> dict[str, Tensor]:
        """Return the state dict with the keys of the weights file."""
        return {_rename_key(key, self.stored_names): tensor for key, tensor in self.state_dict().items()}

    def load_stored_tensors(self, tensors: Mapping[str, Tensor]) -> None:
        """Load the contents of a weights file. Raises `RuntimeError` on a missing or unexpected key."""
        attribute_names = {stored_name: name for name, stored_name in self.stored_names.items()}
        self.load_state_dict({_rename_key(key, attribute_names): tensor for key, tensor in tensors.items()})


def _rename_key(key: str, replacements: Mapping[str, str]) -> str:
    return ".".join(replacements.get(component, component) for component in key.split("."))
