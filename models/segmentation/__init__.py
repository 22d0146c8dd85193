"""Garment instance segmentation with pose estimation. The networks run through `models.inference`, without torch."""
