"""Tensor dimensions shared by the networks and by their NumPy pre- and post-processing."""

PATCH_SIZE = 14
"""The side of a DINOv2 patch, in pixels."""
CLASS_TOKEN_DIM = 384
PATCH_TOKEN_DIM = 3 * CLASS_TOKEN_DIM
"""A patch token concatenates the outputs of three layers."""
CELLS_PER_PATCH = 4
"""The segmentation head predicts this many cells along each side of a patch."""
POOLED_GRID_SIZE = 6
"""The side of the grid that an instance's tokens are pooled to for the garment classifier."""
