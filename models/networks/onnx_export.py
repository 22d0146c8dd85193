"""Exports a network to ONNX, in float32."""

from pathlib import Path

import onnx
import torch

from models.networks.pretrained import PretrainedModule
from models.networks.specs import NetworkSpec

OPSET_VERSION = 23


def export_network(spec: NetworkSpec, path: Path) -> None:
    """Write the graph to `path`. The weights of a network that is to be quantized go in a second file beside it."""
    module = spec.build_module()
    if isinstance(module, PretrainedModule):
        # The default, fused implementation exports with a NaN check in every layer.
        module.model.set_attn_implementation("eager")
    inputs = module.create_example_inputs()
    dynamic_shapes = tuple(dict.fromkeys(module.dynamic_axes, torch.export.Dim.DYNAMIC) for _ in inputs)
    program = torch.onnx.export(
        module, inputs, dynamic_shapes=dynamic_shapes, opset_version=OPSET_VERSION, verbose=False
    )
    assert program is not None
    if not spec.architecture.reduced_precision:
        program.save(path, external_data=False)
        return
    # External data is written tensor by tensor, whereas one protobuf takes two more copies of the weights in memory.
    program.save(path, external_data=True)
    graph_only_model = onnx.load(path, load_external_data=False)
    # The quantizer runs its own shape inference, and fails where that differs from the exporter's.
    del graph_only_model.graph.value_info[:]
    onnx.save(graph_only_model, path)
