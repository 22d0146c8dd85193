"""Dynamic int8 quantization of an exported network."""

from pathlib import Path


def quantize_network(source_path: Path, target_path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic  # Only the export's subprocess needs it.

    quantize_dynamic(
        source_path,
        target_path,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # Full-range products overflow on processors without VNNI.
    )
