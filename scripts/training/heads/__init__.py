"""Losses and training procedures of the heads that run on frozen backbones."""
