"""The search index. It is derived from the catalogue and can always be rebuilt."""
