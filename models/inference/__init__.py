"""Fetches checkpoints and runs networks on a CPU or a GPU, independently of what the networks compute."""
