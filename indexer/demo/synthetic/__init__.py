"""Procedurally generated garment images, for the demo catalogue, for tests and for training the segmenter.

An image is a deterministic function of its design, so the order of random draws is part of the output.
"""
