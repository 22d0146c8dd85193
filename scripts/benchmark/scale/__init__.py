"""Benchmarks on synthetic catalogues of up to millions of images."""
