"""The torch networks and their ONNX export. No other package of the product imports torch.

`specs`, `dimensions` and `model_config` don't import it either, and describe the networks to the rest of `models`.
"""
