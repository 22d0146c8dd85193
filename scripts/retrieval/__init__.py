"""Retrieval quality experiments."""
