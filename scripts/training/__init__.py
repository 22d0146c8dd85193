"""Trains the model weights and fits the index defaults that ship with the package."""
